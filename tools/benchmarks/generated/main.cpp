// Compares the launches and variants that ubench offers for generated kernels with their shipped launches, on
// fresh data and scalars. It exits with 1 if any differs, and with 3 if the GPU or nvcc cannot be used.
//   ubench_generated FIRST_SEED COUNT [FLAG...]
//     --gpu          runs them on the GPU, and not in the interpreter
//     --ptx          has the driver compile them
//     --unfused      for a driver that interprets PTX, as the mock does
//     --seconds S    ends early, with the counts so far
//     --launches N   at most so many of each kernel as it is written
//     --same-sizes   keeps the sizes and the aliasing that a kernel was judged with
//     --missed       also prints the kernels that some other block suits, and that were offered none
//     --json         prints only the totals
//   ubench_generated --remap JOB.json|FILE.capture
// says whether a kernel of your own can be remapped, which `recommend` shows only where that is faster.

#include <fmt/format.h>
#include <oneapi/tbb/global_control.h>
#include <unistd.h>

#include <atomic>
#include <mutex>
#include <nlohmann/json.hpp>

#include "tools/benchmarks/generated/offers.hpp"
#include "tools/benchmarks/generated/trials.hpp"
#include "ubench/base/error.hpp"
#include "ubench/base/parallel.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/base/process.hpp"
#include "ubench/base/stopwatch.hpp"
#include "ubench/passes/transform.hpp"

namespace ubench::generated {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Outcome, seed, is_offered, refusal, launches, variants, remapped,
                                   never_run, comparisons, at_other_sizes, at_other_extents, aliased,
                                   differences, unscored, failure, judging_s, by_transform)

namespace {

/// Enough that starting nvcc and CUDA is a small part of a worker's time.
constexpr std::uint64_t kLargestBatch = 100;
/// A kernel that takes longer has hung.
constexpr unsigned kPatienceS = 40;
constexpr int kCannotRun = 3;

struct Request {
  std::uint64_t first = 0;
  std::uint64_t end = 0;
  double seconds = 1e9;
  TrialOptions trials;
  bool uses_gpu = false;
  bool prints_missed = false;
  bool prints_json = false;
  std::optional<std::uint64_t> worker_from;  ///< Set in a worker: where in its batch it starts.
  std::vector<std::string> flags;
};

Request parse_request(const std::vector<std::string>& words) {
  if (words.size() < 2) throw InputError("give the first seed and the count of kernels");
  Request request{.flags = {words.begin() + 2, words.end()}};
  request.first = parse_integer(words[0], "the first seed", 0, INT32_MAX);
  request.end = request.first + parse_integer(words[1], "the count", 1, INT32_MAX);
  const std::map<std::string, bool*> switches{{"--gpu", &request.uses_gpu},
                                              {"--ptx", &request.trials.loads_ptx},
                                              {"--unfused", &request.trials.runs_unfused},
                                              {"--same-sizes", &request.trials.keeps_sizes},
                                              {"--missed", &request.prints_missed},
                                              {"--json", &request.prints_json}};
  for (std::size_t at = 2; at < words.size(); ++at) {
    const std::string& flag = words[at];
    const bool has_value = at + 1 < words.size();
    if (switches.contains(flag)) {
      *switches.at(flag) = true;
    } else if (flag == "--seconds" && has_value) {
      request.seconds = parse_number(words[++at], flag);
    } else if (flag == "--launches" && has_value) {
      request.trials.most_launches = parse_integer(words[++at], flag, 1, 32);
    } else if (flag == "--worker-from" && has_value) {
      request.worker_from = parse_integer(words[++at], flag, 0, INT64_MAX);
    } else {
      throw InputError(flag + " is no flag, or lacks its value");
    }
  }
  request.trials.runs_unfused = request.trials.runs_unfused || !request.uses_gpu;
  return request;
}

/// Prints a line of JSON for each kernel. A crash, of a launch or of the library, ends only this process.
void work(const Request& request) {
  const Stopwatch stopwatch;
  const tbb::global_control one_thread(tbb::global_control::max_allowed_parallelism, 1);
  const std::unique_ptr<Runner> runner = request.uses_gpu ? make_gpu_runner() : make_interpreter_runner();
  const Batch batch(request.first, request.end, runner->limits(),
                    request.uses_gpu && !request.trials.loads_ptx);
  for (std::uint64_t seed = *request.worker_from;
       seed < request.end && stopwatch.seconds() < request.seconds && !runner->is_lost(); ++seed) {
    alarm(kPatienceS);
    fmt::print("{}\n", nlohmann::json(try_kernel(batch, seed, *runner, request.trials)).dump());
    std::fflush(stdout);
  }
}

/// With as many workers, one after another, as it takes.
std::vector<Outcome> run_batch(const Request& request, std::uint64_t first, std::uint64_t end,
                               const Stopwatch& stopwatch) {
  std::vector<Outcome> outcomes;
  while (first + outcomes.size() < end && stopwatch.seconds() < request.seconds) {
    std::vector<std::string> command{std::filesystem::read_symlink("/proc/self/exe"), std::to_string(first),
                                     std::to_string(end - first)};
    command.insert(command.end(), request.flags.begin(), request.flags.end());
    command.insert(command.end(), {"--worker-from", std::to_string(first + outcomes.size()), "--seconds",
                                   std::to_string(request.seconds - stopwatch.seconds())});
    const ProcessResult worker = run_process(command);
    if (worker.status == kCannotRun) throw Error(std::string(trim(worker.err)));
    for (const std::string_view line : split(worker.out, "\n")) {
      if (line.ends_with('}')) outcomes.push_back(nlohmann::json::parse(line).get<Outcome>());
    }
    if (worker.status != 0 && first + outcomes.size() < end) {
      outcomes.push_back(
          {.seed = first + outcomes.size(),
           .failure = fmt::format("its worker ended with status {}. {}", worker.status, trim(worker.err))});
    }
  }
  return outcomes;
}

using Counts = std::map<std::string, int>;

void add_outcome(Counts& counts, const Outcome& outcome, const GeneratedKernel& kernel) {
  const std::initializer_list<std::pair<const char*, int>> numbers{
      {"kernels", true},
      {"offered", outcome.is_offered},
      {"free", kernel.is_free},
      {"missed", kernel.is_free && !outcome.is_offered},
      {"differing", !outcome.differences.empty()},
      {"unscored", !outcome.unscored.empty()},
      {"failed", !outcome.failure.empty()},
      {"launches", outcome.launches},
      {"variants", outcome.variants},
      {"remapped", outcome.remapped},
      {"never_run", outcome.never_run},
      {"comparisons", outcome.comparisons},
      {"at_other_sizes", outcome.at_other_sizes},
      {"at_other_extents", outcome.at_other_extents},
      {"aliased", outcome.aliased},
      {"judging_ms", static_cast<int>(outcome.judging_s * 1000)}};
  for (const auto& [name, number] : numbers) counts[name] += number;
  for (const auto& [name, number] : outcome.by_transform) counts["with_" + name] += number;
}

/// By name, as `--json` prints them.
Counts totals_of(std::span<const Outcome> outcomes) {
  Counts totals;
  for (const Outcome& outcome : outcomes) add_outcome(totals, outcome, generate_kernel(outcome.seed));
  return totals;
}

/// Each kernel that differs, failed or is not scored, with its source. `with_missed` adds those that some
/// other block suits, and that were offered none.
void print_findings(std::span<const Outcome> outcomes, bool with_missed) {
  for (const Outcome& outcome : outcomes) {
    const GeneratedKernel kernel = generate_kernel(outcome.seed);
    std::vector<std::string> lines;
    lines.reserve(outcome.differences.size() + 1);
    for (const std::string& difference : outcome.differences) lines.push_back("differs: " + difference);
    if (!outcome.failure.empty()) lines.push_back("failed: " + outcome.failure);
    if (!outcome.unscored.empty())
      lines.push_back("not scored, since the shipped launch is unsound " + outcome.unscored);
    if (with_missed && kernel.is_free && !outcome.is_offered) lines.push_back("missed: " + outcome.refusal);
    if (lines.empty()) continue;
    fmt::print(
        "// seed {}: shipped as block {} in a grid of {}, judged with nx={} ny={} nz={} pitch={}\n// "
        "{}\n{}\n",
        outcome.seed, to_string(kernel.block, 1), to_string(kernel.grid), kernel.sizes[0], kernel.sizes[1],
        kernel.sizes[2], kernel.pitch, join(lines, "\n// "), kernel.source);
  }
}

/// By feature, and in all.
void print_counts(std::span<const Outcome> outcomes) {
  std::map<std::string, Counts> by_feature;
  for (const Outcome& outcome : outcomes) {
    const GeneratedKernel kernel = generate_kernel(outcome.seed);
    for (const std::string& feature : kernel.features) add_outcome(by_feature[feature], outcome, kernel);
  }
  constexpr std::array kColumns{"kernels",  "offered",  "free",     "missed",
                                "launches", "variants", "remapped", "differing"};
  fmt::print("{:40}", "feature");
  for (const char* column : kColumns) fmt::print("{:>10}", column);
  for (auto& [feature, counts] : by_feature) {
    fmt::print("\n{:40}", feature);
    for (const char* column : kColumns) fmt::print("{:10}", counts[column]);
  }
  Counts all = totals_of(outcomes);
  fmt::print(
      "\n\n{} kernels, judged in {} ms. {} were offered another block as written; {} of the {} free ones "
      "were not.\n",
      all["kernels"], all["judging_ms"], all["offered"], all["missed"], all["free"]);
  fmt::print(
      "Run: {} launches as written, {} variants and {} remapped launches. No trial met the assumptions of {} "
      "more.\n",
      all["launches"], all["variants"], all["remapped"], all["never_run"]);
  std::vector<std::string> changes;
  changes.reserve(kTransforms.size());
  for (const Transform* transform : kTransforms)
    changes.push_back(fmt::format("{} {}", transform->name, all[fmt::format("with_{}", transform->name)]));
  fmt::print("Variants by transform: {}.\n", join(changes));
  fmt::print("{} comparisons: {} at other sizes, {} at other extents, and {} with aliased buffers.\n",
             all["comparisons"], all["at_other_sizes"], all["at_other_extents"], all["aliased"]);
  fmt::print("{} kernels differ, {} failed, and {} are not scored.\n", all["differing"], all["failed"],
             all["unscored"]);
}

int run_all(const Request& request) {
  const Stopwatch stopwatch;
  const std::uint64_t count = request.end - request.first;
  const std::uint64_t workers =
      tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism);
  const std::uint64_t rounds = ceil_div(count, workers * kLargestBatch);
  const std::uint64_t size = ceil_div(count, workers * rounds);
  std::atomic<std::uint64_t> next = request.first;
  std::mutex mutex;
  std::vector<Outcome> outcomes;
  std::string trouble;
  parallel_for(workers, [&](std::size_t) {
    try {
      for (std::uint64_t first = 0; (first = next.fetch_add(size)) < request.end;) {
        const std::vector<Outcome> more =
            run_batch(request, first, std::min(first + size, request.end), stopwatch);
        const std::scoped_lock lock(mutex);
        outcomes.insert(outcomes.end(), more.begin(), more.end());
      }
    } catch (const Error& failure) {
      const std::scoped_lock lock(mutex);
      trouble = failure.what();
    }
  });
  std::ranges::sort(outcomes, {}, &Outcome::seed);
  Counts totals = totals_of(outcomes);
  if (request.prints_json) {
    fmt::print("{}\n", nlohmann::json(totals).dump());
  } else if (!outcomes.empty()) {
    print_findings(outcomes, request.prints_missed);
    print_counts(outcomes);
  }
  fmt::print(stderr, "{} of {} kernels in {:.0f} s. {}\n", outcomes.size(), count, stopwatch.seconds(),
             trouble);
  if (totals["differing"] + totals["failed"] > 0) return 1;
  return trouble.empty() ? 0 : kCannotRun;
}

int print_remap(const char* job_file) {
  const std::variant<Config, std::string> found = find_remap(job_file);
  const Config* config = std::get_if<Config>(&found);
  fmt::print("{}\n", config != nullptr ? to_string(*config, 1) : std::get<std::string>(found));
  return config != nullptr ? 0 : 1;
}

}  // namespace
}  // namespace ubench::generated

int main(int argc, char** argv) {
  using namespace ubench::generated;
  std::optional<Request> request;
  try {
    if (argc == 3 && std::string_view(argv[1]) == "--remap") return print_remap(argv[2]);
    request = parse_request({argv + 1, argv + argc});
    if (!request->worker_from) return run_all(*request);
    work(*request);
    return 0;
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "%s\n", failure.what());
    return request ? kCannotRun : 2;
  }
}
