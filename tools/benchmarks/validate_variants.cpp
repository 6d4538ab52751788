// Scores `recommend` and `tune` against a broad search of the validation kernels' variants, as
// record_variants saved it, and exits with 1 if a target is missed. It needs no GPU.
//   ubench_validate_variants h100 test/validation/h100_variants.tar.xz [FOLDER]
// FOLDER holds a NAME.json from `ubench tune --json` for each kernel, which is then scored in place of a
// replay. A choice that the broad search did not time counts as the same launch without its variant.

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "geometry/baselines.hpp"
#include "reports/table.hpp"
#include "tools/benchmarks/archive.hpp"
#include "ubench/base/files.hpp"
#include "ubench/base/json.hpp"
#include "ubench/model/bundled.hpp"
#include "ubench/search/predicted_times.hpp"
#include "ubench/sweep/kernel_json.hpp"
#include "ubench/sweep/ranking.hpp"
#include "ubench/tune/variant_guide.hpp"

namespace ubench {
namespace {

namespace fs = std::filesystem;

/// Of shapes, and again of variants, as in the default `tune`.
constexpr std::size_t kTimings = 32;

struct VariantScore {
  std::string kernel;
  std::string best;
  double gain = 0;  ///< Of the broad search over the best shape.
  double tune = 0;  ///< These two are fractions of the broad search's speed.
  double recommend = 0;
  std::string choice;
  std::optional<double> promised{};  ///< The gain that `recommend` predicts over its own best shape,
  std::optional<double> shown{};     ///< and the one that was measured.
};

class VariantRecording {
 public:
  /// The exhaustive sweep gives the shapes that the broad search left out. It is from another run, so it is
  /// scaled by the shapes that are in both.
  VariantRecording(const KernelSweep& broad, const KernelSweep& exhaustive) {
    std::vector<double> ratios;
    for (const Timing& timing : broad.timings) {
      times_us_[config_of(timing)] = timing.time_us();
      if (const Timing* other = exhaustive.find(config_of(timing)))
        ratios.push_back(timing.time_us() / other->time_us());
    }
    best_shape_us_ = rank_timings(broad.timings).front().time_us;
    const double scale = median(ratios);
    for (const Timing& timing : exhaustive.timings)
      times_us_.try_emplace(config_of(timing), std::max(scale * timing.time_us(), best_shape_us_));
    for (const Timing& timing : broad.variants) times_us_[config_of(timing)] = timing.time_us();
  }

  VariantScore score(const Model& model, const fs::path& file, const std::optional<fs::path>& tuned) const {
    std::vector<std::string> notes;
    const KernelJob job = load_job(file, notes);
    const Question question = question_for(model, job);
    PredictedTimes times(question, &job);
    const Answer answer = times.answer();
    const int rank = answer.kernel().block_rank();
    const auto [best, best_us] = fastest_of(times_us_);
    const std::optional<VariantOffer>& offer = answer.variant;
    const Config choice = offer ? offer->config : config_of(answer.best);
    const double choice_us = time_us(time_us(choice) ? choice : choice.as_written()).value();
    VariantScore score{file.stem(),
                       to_string(best, rank),
                       best_shape_us_ / best_us,
                       std::min(best_us / (tuned ? live_tune(*tuned / file.filename())
                                                 : replay_tune(times.predictor(), job)),
                                1.0),
                       best_us / choice_us,
                       to_string(choice, rank) + (time_us(choice) ? "" : " (not timed)")};
    if (offer) {
      score.promised = offer->gain;
      score.shown = time_us(config_of(answer.best)).value() / choice_us;
    }
    return score;
  }

 private:
  std::optional<double> time_us(const Config& config) const {
    const auto found = times_us_.find(config);
    return found == times_us_.end() ? std::nullopt : std::optional(found->second);
  }

  /// A variant that was not recorded counts by the gain that its own run measured.
  double live_tune(const fs::path& file) const {
    const Json document = parse_json(read_file(file), file.string());
    const Field result(document, file.string());
    const auto config_in = [&](const Field& launch) {
      return Config(launch["block"].shape(), {read_settings(launch).parameters});
    };
    // Only the launch that is shipped is recorded with its grid.
    const Config shipped(result["best"]["block"].shape(), read_settings(result["best"]));
    const double best_us = time_us(time_us(shipped) ? shipped : config_in(result["best"])).value();
    const std::optional<Field> variant = result.find("variant");
    if (!variant) return best_us;
    return time_us(config_in(*variant).with(read_variant((*variant)["changes"])))
        .value_or(best_us / (*variant)["gain"].number(1));
  }

  std::map<Config, double> replay_shapes(const LaunchPredictor& predictor,
                                         std::span<const Config> legal) const {
    const Problem& problem = predictor.problem();
    const Kernel& kernel = problem.kernel();
    std::vector<Config> first;
    if (problem.reference) first.push_back(*problem.reference);
    for (const Baseline& usual : baselines_for(predictor.limits(), kernel.resources, kernel.block_rank()))
      first.push_back(problem.config_for(usual.block));
    return replay_guide(Guide(kernel, predictor.predict(legal)), first, kTimings,
                        std::bind_front(&VariantRecording::time_us, this));
  }

  double replay_tune(const LaunchPredictor& predictor, const KernelJob& job) const {
    const Problem& problem = predictor.problem();
    const std::vector<Config> legal = split_launchable(predictor.limits(), problem, problem.space).legal;
    VariantSpace space(problem, predictor.limits(), &job);
    VariantBench bench{.as_written_us = replay_shapes(predictor, legal),
                       .load = [&](std::span<const Config> configs) { return space.build(configs); }};
    const auto [best, shape_us] = fastest_of(bench.as_written_us);
    std::ranges::copy_if(legal, std::back_inserter(bench.starting_points),
                         [&, &leader = best](const Config& config) {
                           return config == leader || config == problem.reference ||
                                  (is_round(config.block) && !problem.why_unproven(config));
                         });
    double best_us = shape_us;
    bench.time_us = [&](const Config& config) {
      best_us = std::min(best_us, time_us(config).value_or(best_us));
      return time_us(config);
    };
    guide_variants(predictor, space, bench, kTimings);
    return best_us;
  }

  std::map<Config, double> times_us_;
  double best_shape_us_ = 0;
};

bool report(std::span<const VariantScore> scores) {
  Table table{{{"kernel"},
               {"best"},
               {"gain", Align::right},
               {"tune", Align::right},
               {"recommend", Align::right},
               {"choice"},
               {"promised", Align::right},
               {"shown", Align::right}}};
  int promises = 0;
  int kept = 0;
  for (const VariantScore& score : scores) {
    table.rows.push_back({score.kernel, score.best, score_cell(score.gain), score_cell(score.tune),
                          score_cell(score.recommend), score.choice, score_cell(score.promised),
                          score_cell(score.shown)});
    promises += score.promised >= 1.10 ? 1 : 0;
    kept += score.promised >= 1.10 && score.shown >= 1.05 ? 1 : 0;
  }
  const auto mean = [&](double VariantScore::*column) {
    std::vector<double> values;
    for (const VariantScore& score : scores) values.push_back(score.*column);
    return geometric_mean(values);
  };
  table.rows.push_back({fmt::format("geometric mean of {}", scores.size()), "",
                        score_cell(mean(&VariantScore::gain)), score_cell(mean(&VariantScore::tune)),
                        score_cell(mean(&VariantScore::recommend))});
  fmt::print("{}Of {} promises of 10% or more, {} show at least 5%.\n", to_text(table), promises, kept);
  return mean(&VariantScore::gain) >= 1.08 && mean(&VariantScore::tune) >= 0.98 &&
         mean(&VariantScore::recommend) >= 0.94 && 10 * kept >= 9 * promises;
}

bool validate_variants(const std::vector<std::string>& arguments) {
  if (arguments.size() < 2 || arguments.size() > 3)
    throw InputError("usage: ubench_validate_variants MODEL ARCHIVE [FOLDER]");
  const std::optional<fs::path> tuned = arguments.size() == 3 ? std::optional(arguments[2]) : std::nullopt;
  const Model model = load_model(arguments[0]);
  const fs::path folder = fs::absolute(arguments[1]).parent_path();
  const std::map<std::string, KernelSweep> broad = load_archive(arguments[1]);
  std::vector<VariantScore> scores;
  for (const auto& [archive, jobs] :
       {std::pair("h100.tar.xz", "kernels"), std::pair("h100_rules.tar.xz", "rules")}) {
    for (const auto& [name, exhaustive] : load_archive(folder / archive)) {
      if (!broad.contains(name)) throw InputError(fmt::format("{} lacks {}", arguments[1], name));
      scores.push_back(
          VariantRecording(broad.at(name), exhaustive).score(model, folder / jobs / (name + ".json"), tuned));
    }
  }
  return report(scores);
}

}  // namespace
}  // namespace ubench

int main(int argc, char** argv) try {
  return ubench::validate_variants({argv + 1, argv + argc}) ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "ubench_validate_variants: %s\n", failure.what());
  return 2;
}
