// Scores `recommend` and `tune` against the recorded exhaustive sweeps of the validation kernels, and exits
// with 1 if a target is missed. It needs a GPU only with --live, where tune_16 is the choice of `ubench tune`
// itself.
//   ubench_validate h100 test/validation/h100.tar.xz [--jobs FOLDER] [--json | --live | --leaders | --stages]
// --stages prints, at each kernel's best launch, the predicted over the counted demands, and both limiters.
// --leaders prints each kernel's job and its three fastest blocks, as flags for record_variants.
// With --jobs, kernels are compiled from FOLDER/NAME.json, and their launch rules inferred. So are those of
// an archive named *_rules.tar.xz, from rules/. The others are traced as they were recorded.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "geometry/baselines.hpp"
#include "reports/table.hpp"
#include "tools/benchmarks/archive.hpp"
#include "ubench/base/json.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/kernel/load_kernel.hpp"
#include "ubench/model/bundled.hpp"
#include "ubench/predict/traced_kernel.hpp"
#include "ubench/search/predicted_times.hpp"
#include "ubench/search/stages.hpp"
#include "ubench/sweep/kernel_json.hpp"

namespace ubench {
namespace {

/// Fractions of the best shape's speed, and then relative errors. `time_ratio` is the choice's measured over
/// its predicted time. Last come the shares of all shapes, and of the choices, whose time lies in their
/// interval; of choices that are off by 1.5 times; and of best launches whose limiter is the counters'.
constexpr std::array kColumns{"recommend",  "tune_32",      "tune_16",    "tune_12",       "author",
                              "textbook",   "256",          "32x8",       "occupancy_api", "random",
                              "time_error", "sector_error", "time_ratio", "in_interval",   "best_in_interval",
                              "far_off",    "limiter"};
constexpr std::size_t kFirstError = 10;
constexpr std::size_t kFirstShare = 13;

struct Score {
  std::string kernel;
  std::string choice;
  std::string best;
  std::array<std::optional<double>, kColumns.size()> values;
};

class Recording {
 public:
  Recording(const Model& model, const KernelSweep& sweep, std::filesystem::path job, bool has_rule)
      : model_(&model),
        sweep_(&sweep),
        job_(std::move(job)),
        best_(rank_timings(sweep.timings).front()),
        question_(has_rule ? question_for(model, load_job(job_, notes_))
                           : question_about(model, with_machine_code(sweep.kernel, model.device.limits))),
        times_(question_) {}

  std::optional<StageCheck> stages() const {
    return check_stages(*model_, *times_.predictor().traced_at(config_of(best_)), *sweep_, config_of(best_));
  }

  Score score(bool is_live) {
    const Problem& problem = times_.predictor().problem();
    const Kernel& kernel = problem.kernel();
    const int rank = kernel.block_rank();
    std::vector<Prediction> ranking;
    const Answer answer = times_.answer();
    for (const LaunchResult& launch : answer.devices.front().ranking)
      ranking.push_back(launch.prediction.value());
    const std::vector<Prediction> tunable =
        times_.predictor().predict(split_launchable(model_->device.limits, problem, problem.space).legal);
    const Config author = problem.reference.value_or(sweep_->stability.reference);
    std::vector<Config> first{author};
    for (const Baseline& baseline : baselines_for(model_->device.limits, kernel.resources, rank))
      first.push_back(problem.config_for(baseline.block));
    std::vector<double> speeds = map_to_vector(
        sweep_->timings, [&](const Timing& timing) { return best_.time_us / timing.time_us(); });
    // As `tune` does, it spends its first few timings on the author's block and the baselines.
    const auto replay_tune = [&](std::size_t most) {
      return best_.time_us / fastest_of(replay_guide(Guide(kernel, tunable), first, most,
                                                     std::bind_front(&Recording::time_us, this)))
                                 .second;
    };
    const std::optional<double> ratio = time_ratio(ranking.front());
    const std::optional<StageCheck> check = stages();
    // A choice that the GPU refused, or that gave a wrong result, is worth nothing.
    return {job_.stem(),
            to_string(config_of(ranking.front()), rank),
            to_string(config_of(best_), rank),
            {speed(config_of(ranking.front())).value_or(0), replay_tune(32),
             is_live ? live_tune() : replay_tune(16), replay_tune(12), speed(author), speed(first.at(1)),
             speed(problem.config_for({256, 1, 1})), speed(problem.config_for({32, 8, 1})),
             speed(first.back()), geometric_mean(speeds), time_error(ranking), sector_error(), ratio,
             share_in_interval(ranking), share_in_interval(std::span(ranking).first(1)),
             ratio ? std::optional<double>(std::max(*ratio, 1 / *ratio) > 1.5) : std::nullopt,
             check ? std::optional<double>(check->limiters_agree()) : std::nullopt}};
  }

 private:
  std::optional<double> time_us(const Config& config) const {
    const Timing* timing = sweep_->find(config);
    return timing != nullptr ? std::optional(timing->time_us()) : std::nullopt;
  }

  std::optional<double> speed(const Config& config) const {
    const Timing* timing = sweep_->find(config);
    return timing != nullptr ? std::optional(best_.time_us / timing->time_us()) : std::nullopt;
  }

  double live_tune() const {
    const ProcessResult run =
        run_process({std::filesystem::canonical("/proc/self/exe").replace_filename("ubench"), "tune", job_,
                     "--variants", "none", "--max-shapes", "16", "--json"});
    if (run.status != 0) throw Error(run.err);
    const Json result = parse_json(run.out, "tune's result");
    const Field best = Field(result, "tune's result")["best"];
    Config config(best["block"].shape(), read_settings(best));
    // Only the launch that is shipped is recorded with its grid.
    if (sweep_->find(config) == nullptr) config.settings.grid.reset();
    return speed(config).value_or(0);
  }

  double time_error(std::span<const Prediction> predictions) const {
    std::vector<double> errors;
    for (const Prediction& prediction : predictions) {
      if (const Timing* timing = sweep_->find(config_of(prediction)))
        errors.push_back(std::abs(prediction.time_us / timing->time_us() - 1));
    }
    return median(errors);
  }

  std::optional<double> time_ratio(const Prediction& prediction) const {
    const Timing* timing = sweep_->find(config_of(prediction));
    return timing != nullptr ? std::optional(timing->time_us() / prediction.time_us) : std::nullopt;
  }

  std::optional<double> share_in_interval(std::span<const Prediction> predictions) const {
    double inside = 0;
    double all = 0;
    for (const Prediction& prediction : predictions) {
      const std::optional<double> ratio = time_ratio(prediction);
      if (!ratio || !prediction.time_ratios) continue;
      ++all;
      inside += prediction.time_ratios->low <= *ratio && *ratio <= prediction.time_ratios->high ? 1 : 0;
    }
    return all > 0 ? std::optional(inside / all) : std::nullopt;
  }

  /// Of loads and stores together, at the shapes that have counters.
  std::optional<double> sector_error() const {
    std::vector<double> errors;
    for (const CounterRow& row : sweep_->counters.rows) {
      const auto loads = sweep_->counters.find(config_of(row), "l1_load_sectors");
      const auto stores = sweep_->counters.find(config_of(row), "l1_store_sectors");
      if (!loads || !stores || times_.predictor().problem().kernel_at(config_of(row)) == nullptr) continue;
      const Demands demands = times_.predictor().traced_at(config_of(row))->demands(config_of(row));
      const double predicted = demands.loads().sectors + demands.of(AccessKind::store).sectors;
      errors.push_back(std::abs(predicted / (*loads + *stores) - 1));
    }
    return errors.empty() ? std::nullopt : std::optional(median(errors));
  }

  const Model* model_;
  const KernelSweep* sweep_;
  std::filesystem::path job_;
  RankedShape best_;
  std::vector<std::string> notes_;
  Question question_;
  PredictedTimes times_;
};

/// Speeds have their geometric mean, errors their median and shares their mean. Each is over the kernels that
/// have a value.
std::array<Score, 2> summarise(std::span<const Score> scores) {
  std::array<Score, 2> summary{Score{fmt::format("typical of {}", scores.size())}, Score{"worst"}};
  for (std::size_t column = 0; column < kColumns.size(); ++column) {
    std::vector<double> values;
    for (const Score& score : scores) {
      if (score.values[column]) values.push_back(*score.values[column]);
    }
    if (values.empty()) continue;
    if (column >= kFirstShare) {
      summary[0].values[column] = std::accumulate(values.begin(), values.end(), 0.0) / std::ssize(values);
      continue;
    }
    summary[0].values[column] = column < kFirstError ? geometric_mean(values) : median(values);
    summary[1].values[column] = column < kFirstError ? std::ranges::min(values) : std::ranges::max(values);
  }
  return summary;
}

std::string as_table(std::span<const Score> scores) {
  std::vector<Column> columns{{"kernel", Align::left}, {"choice", Align::left}, {"best", Align::left}};
  for (const char* name : kColumns) columns.push_back({name, Align::right});
  Table table{columns};
  for (const Score& score : scores) {
    std::vector<std::string> cells{score.kernel, score.choice, score.best};
    std::ranges::transform(score.values, std::back_inserter(cells), score_cell);
    table.rows.push_back(cells);
  }
  return to_text(table);
}

std::string as_json(std::span<const Score> scores) {
  Json rows = Json::object();
  for (const Score& score : scores) {
    for (std::size_t column = 0; column < kColumns.size(); ++column)
      rows[score.kernel][kColumns[column]] = score.values[column] ? Json(*score.values[column]) : Json();
  }
  return to_text(rows);
}

bool meets_targets(const Score& typical, const Score& worst, bool has_rules) {
  if (has_rules) return typical.values[0] >= 0.96 && typical.values[1] >= 0.99;
  return typical.values[0] >= 0.96 && worst.values[0] >= 0.80 && typical.values[1] >= 0.99 &&
         worst.values[1] >= 0.95 && typical.values[kFirstError].value_or(1) <= 0.15;
}

bool print_leaders(const std::filesystem::path& archive, const std::filesystem::path& jobs) {
  for (const auto& [name, sweep] : load_archive(archive)) {
    const std::vector<RankedShape> ranking = rank_timings(sweep.timings);
    fmt::print("{}/{}.json", jobs.filename().string(), name);
    for (const RankedShape& shape : std::span(ranking).first(std::min<std::size_t>(3, ranking.size())))
      fmt::print(" --block {}", to_string(shape.block, 1));
    fmt::print("\n");
  }
  return true;
}

bool print_stages(const std::vector<std::pair<std::string, std::optional<StageCheck>>>& checks) {
  Table table;
  int agreeing = 0;
  for (const auto& [name, check] : checks) {
    if (!check) continue;
    table.columns = {{"kernel"}, {"time", Align::right}};
    std::vector<std::string> row{name, fmt::format("{:.2f}", check->predicted_us / check->measured_us)};
    for (const auto& [key, predicted, measured] : check->counts) {
      table.columns.push_back({key, Align::right});
      row.push_back(measured > 0 ? fmt::format("{:.2f}", predicted / measured) : "-");
    }
    table.columns.insert(table.columns.end(), {{"limiter"}, {"busiest", Align::right}});
    row.emplace_back(to_string(check->predicted_limiter));
    row.push_back(
        fmt::format("{} {:.0f}%", to_string(check->loads.at(0).unit), 100 * check->loads.at(0).share));
    table.rows.push_back(row);
    agreeing += check->limiters_agree() ? 1 : 0;
  }
  fmt::print("{}The limiter agrees with the counters on {} of {}.\n", to_text(table), agreeing,
             table.rows.size());
  return true;
}

bool validate(std::vector<std::string> arguments) {
  std::filesystem::path jobs;
  if (arguments.size() >= 4 && arguments[2] == "--jobs") {
    jobs = arguments[3];
    arguments.erase(arguments.begin() + 2, arguments.begin() + 4);
  }
  const auto has = [&](std::string_view flag) { return arguments.size() == 3 && arguments[2] == flag; };
  const bool json = has("--json");
  if (arguments.size() != (json || has("--live") || has("--leaders") || has("--stages") ? 3 : 2))
    throw InputError(
        "usage: ubench_validate MODEL ARCHIVE [--jobs FOLDER] [--json | --live | --leaders | --stages]");
  const std::filesystem::path archive = std::filesystem::absolute(arguments[1]);
  const bool has_rules = !jobs.empty() || archive.string().ends_with("_rules.tar.xz");
  if (jobs.empty()) jobs = archive.parent_path() / (has_rules ? "rules" : "kernels");
  if (has("--leaders")) return print_leaders(archive, jobs);
  const Model model = load_model(arguments[0]);
  std::vector<Score> scores;
  std::vector<std::pair<std::string, std::optional<StageCheck>>> checks;
  for (const auto& [name, sweep] : load_archive(archive)) {
    Recording recording(model, sweep, jobs / (name + ".json"), has_rules);
    if (has("--stages")) {
      checks.emplace_back(name, recording.stages());
    } else {
      scores.push_back(recording.score(has("--live")));
    }
  }
  if (has("--stages")) return print_stages(checks);
  const auto [typical, worst] = summarise(scores);
  if (!json) scores.insert(scores.end(), {typical, worst});
  fmt::print("{}", json ? as_json(scores) : as_table(scores));
  return meets_targets(typical, worst, has_rules);
}

}  // namespace
}  // namespace ubench

int main(int argc, char** argv) try {
  return ubench::validate({argv + 1, argv + argc}) ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "ubench_validate: %s\n", failure.what());
  return 2;
}
