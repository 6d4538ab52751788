// The figures in a cause must be the quantities that its words name.

#include "ubench/search/causes.hpp"

#include <random>
#include <set>

#include "test/support/catch.hpp"
#include "test/support/jobs.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/kernel/job_launch.hpp"
#include "ubench/messages/cause.hpp"
#include "ubench/model/bundled.hpp"
#include "ubench/search/launch_predictor.hpp"
#include "ubench/search/recommend.hpp"

namespace ubench::test {
namespace {

constexpr int kRowLength = 600;
constexpr int kRowCount = 200;

/// One launch's cause for being slower than another.
struct Explained {
  Diagnostic cause;
  Launch slow;
  Launch fast;

  double figure(std::size_t at) const {
    const Diagnostic::Datum& datum = cause.data.at(at);
    return std::holds_alternative<double>(datum) ? std::get<double>(datum)
                                                 : static_cast<double>(std::get<std::int64_t>(datum));
  }
  /// For a sentence with the slower launch's figure, the other's name and its figure.
  void check_both(const auto& truth, double tolerance) const {
    CHECK(figure(0) == Approx(truth(slow)).epsilon(tolerance).margin(0.05));
    CHECK(figure(2) == Approx(truth(fast)).epsilon(tolerance).margin(0.05));
  }
  void check_percents(const auto& share) const {
    CHECK(figure(0) == Approx(100 * share(slow)).margin(0.501));
    CHECK(figure(2) == Approx(100 * share(fast)).margin(0.501));
    CHECK((0 < figure(0) && figure(0) < figure(2) && figure(2) <= 100));
  }
};

const Model& explaining_model() {
  static const Model model = load_model("h100");
  return model;
}

double launched_blocks(const Launch& launch) { return static_cast<double>(launch.grid.blocks()); }
double launched_warps(const Launch& launch) { return launched_blocks(launch) * launch.block.warps(); }

/// Those that follow from the launches alone.
void check_launch_figures(const Explained& one) {
  const DeviceLimits& limits = explaining_model().device.limits;
  const auto on_busiest_sm = [&](const Launch& launch) {
    return std::ceil(launched_blocks(launch) / limits.sm_count);
  };
  const auto resident_warps = [&](const Launch& launch) {
    return launch.block.warps() *
           std::min<double>(on_busiest_sm(launch),
                            occupancy(limits, launch.resources(), launch.block).blocks_per_sm);
  };
  switch (one.cause.code.as<Cause>()) {
    case Cause::more_blocks:
      CHECK(one.figure(0) == Approx(launched_blocks(one.slow) / launched_blocks(one.fast)).epsilon(0.03));
      CHECK(one.figure(0) > 1);
      break;
    case Cause::fewer_warps:
      CHECK(one.figure(1) == resident_warps(one.slow));
      CHECK(one.figure(3) == resident_warps(one.fast));
      CHECK(one.figure(1) < one.figure(3));
      break;
    case Cause::slowest_warp:
      one.check_both([](const Launch& launch) { return launch.block.warps(); }, 0);
      CHECK(one.figure(0) > one.figure(2));
      break;
    case Cause::uneven_blocks:
      CHECK(one.figure(3) == launched_blocks(one.slow));
      one.check_percents([&](const Launch& launch) {
        return launched_blocks(launch) / on_busiest_sm(launch) / limits.sm_count;
      });
      break;
    case Cause::partial_warps:
      one.check_percents(
          [](const Launch& launch) { return launch.block.threads() / (32.0 * launch.block.warps()); });
      break;
    case Cause::idle_threads:
      one.check_percents([](const Launch& launch) {
        return static_cast<double>(launch.kernel->extent.size()) /
               static_cast<double>(launch.threads().size());
      });
      break;
    case Cause::more_pages:
    case Cause::divergence:
    case Cause::less_l1_reuse:
    case Cause::less_l2_reuse:
      CHECK(one.figure(0) > one.figure(2));
      break;
    case Cause::more_instructions:
    case Cause::more_bank_passes:
    case Cause::more_atomics:
    case Cause::limiter_takes_longer:
      CHECK((one.figure(0) > 1 && std::isfinite(one.figure(0))));
      break;
    default:
      break;
  }
}

/// Explains each pair of these blocks and of some random launches. Returns the causes that came up.
std::set<Code> explain_pairs(KernelJob job, const std::vector<Shape>& blocks,
                             const std::function<void(const Explained&)>& check) {
  complete_launch(job);
  const Question question = question_for(explaining_model(), job);
  const Problem& problem = *question.problem;
  const LaunchPredictor predictor(explaining_model(), problem);
  const std::vector<Config> legal = split_launchable(predictor.limits(), problem, problem.space).legal;
  std::vector<Config> configs = map_to_vector(blocks, [&](Shape block) { return problem.config_for(block); });
  std::mt19937 random(26);  // NOLINT(cert-msc32-c, cert-msc51-cpp): the test must repeat.
  for (int count = 0; count < 12; ++count) configs.push_back(legal.at(random() % legal.size()));
  std::set<Code> seen;
  for (const Config& slow : configs) {
    for (const Config& fast : configs) {
      const Explained one{
          why_slower({predictor.traced_at(slow).get(), slow}, {predictor.traced_at(fast).get(), fast}),
          resolve(problem, slow), resolve(problem, fast)};
      INFO(to_string(slow, 2) << " against " << to_string(fast, 2) << ": " << to_string(one.cause));
      check_launch_figures(one);
      check(one);
      seen.insert(one.cause.code);
    }
  }
  return seen;
}

KernelJob job_over_rows(const std::string& kernel, const Specs& arguments) {
  KernelJob job = job_of("explained.cu", kernel, arguments);
  job.extent = {kRowLength, kRowCount, 1, 2};
  job.reference = Shape{16, 16};
  return job;
}

/// The mean over a launch's warps of `count`, which is given the distinct keys of one's threads in the
/// extent.
double mean_over_warps(const Launch& launch, int (*key)(int x, int y),
                       double (*count)(const std::set<int>&)) {
  const Shape block = launch.block;
  std::map<std::int64_t, std::set<int>> warps;
  for (int y = 0; y < kRowCount; ++y) {
    for (int x = 0; x < kRowLength; ++x)
      warps[(y / block.y * launch.grid.x + x / block.x) * block.warps() +
            (y % block.y * block.x + x % block.x) / 32]
          .insert(key(x, y));
  }
  double sum = 0;
  for (const auto& [warp, keys] : warps) sum += count(keys);
  return sum / static_cast<double>(warps.size());
}

const std::vector<Shape> kOddBlocks{{1, 1}, {3, 5}, {1, 1024}, {33, 1}, {1024, 1}, {32, 4}, {16, 8}, {4, 32}};

TEST_CASE("A cause gives the instructions that a divergent warp runs") {
  std::map<Shape, double> known;
  const auto instructions = [&](const Launch& launch) {
    constexpr double kAroundTheSteps = 25;
    if (!known.contains(launch.block))
      known[launch.block] = mean_over_warps(
          launch, [](int /*x*/, int y) { return y % 2; },
          [](const std::set<int>& paths) {
            return kAroundTheSteps + (paths.contains(0) ? 400 : 0) + (paths.contains(1) ? 200 : 0);
          });
    return known[launch.block];
  };
  const std::set<Code> seen = explain_pairs(
      job_over_rows("forked_rows", {"f32[600*200]", "f32=0.1", "f32=0.2", "i32=600", "i32=200"}), kOddBlocks,
      [&](const Explained& one) {
        if (one.cause.code == Cause::divergence) one.check_both(instructions, 0.15);
      });
  for (const Cause cause : {Cause::divergence, Cause::partial_warps, Cause::idle_threads})
    CHECK(seen.contains(cause));
}

TEST_CASE("A cause gives the sectors or lines that a warp's store touches") {
  std::map<std::pair<Shape, bool>, double> known;
  const std::set<Code> seen =
      explain_pairs(job_over_rows("column_store", {"f32[600*200]", "i32=600", "i32=200"}), kOddBlocks,
                    [&](const Explained& one) {
                      CHECK(one.cause.code != Cause::divergence);
                      if (one.cause.code != Cause::warp_touches_more) return;
                      const bool by_line = std::get<std::string>(one.cause.data.at(2)) == "lines";
                      const auto touched = [&](const Launch& launch) {
                        const auto [place, is_new] = known.try_emplace({launch.block, by_line});
                        if (is_new)
                          place->second = mean_over_warps(
                              launch,
                              by_line ? +[](int x, int y) { return (x * kRowCount + y) / 32; }
                                      : +[](int x, int y) { return (x * kRowCount + y) / 8; },
                              [](const std::set<int>& units) { return static_cast<double>(units.size()); });
                        return place->second;
                      };
                      CHECK(one.figure(1) == Approx(touched(one.slow)).epsilon(0.04));
                      CHECK(one.figure(4) == Approx(touched(one.fast)).epsilon(0.04));
                      CHECK(one.figure(1) > one.figure(4));
                    });
  for (const Cause cause : {Cause::warp_touches_more, Cause::more_blocks}) CHECK(seen.contains(cause));
}

TEST_CASE("A cause sees no divergence and no idle threads in launches that stride by their grid") {
  KernelJob job = job_of("explained.cu", "strided_steps", {"f32[1<<22]", "f32=0.1", "i32=4194304"});
  job.extent = {1 << 22, 1, 1, 1};
  job.reference = Shape{256};
  job.reference_grid = Grid{1056};
  const std::set<Code> seen =
      explain_pairs(job, {{1}, {15}, {33}, {96}, {100}, {768}}, [](const Explained& one) {
        CHECK(one.cause.code != Cause::divergence);
        CHECK(one.cause.code != Cause::idle_threads);
      });
  CHECK(seen.contains(Cause::partial_warps));
}

TEST_CASE("A cause compares all the instructions of blocks that share a row among more or fewer warps") {
  KernelJob job = job_of("explained.cu", "block_per_row", {"f32[4096*1024]", "f32=0.1", "i32=1024"});
  job.extent = {4096, 1, 1, 1};
  job.reference = Shape{256};
  job.rule.grid = {"X"};
  const std::set<Code> seen =
      explain_pairs(job, {{1}, {33}, {64}, {100}, {256}, {1024}}, [](const Explained& one) {
        CHECK(one.cause.code != Cause::divergence);
        const auto instructions = [](const Launch& launch) {
          constexpr double kInEachTrip = 6;
          return launched_warps(launch) * (415 + kInEachTrip * 1024 / launch.block.threads());
        };
        if (one.cause.code == Cause::more_instructions)
          CHECK(one.figure(0) == Approx(instructions(one.slow) / instructions(one.fast)).epsilon(0.1));
      });
  CHECK(seen.contains(Cause::more_instructions));
}

TEST_CASE("What the model says of a limit gives way to the counters") {
  const auto kept = [](Cause cause, std::string_view unit, double share) {
    std::vector<Diagnostic> sentences{cause};
    drop_contradicted(sentences, unit, share);
    return !sentences.empty();
  };
  CHECK_FALSE(kept(Cause::limited_in_model, "l2", 0.54));
  CHECK(kept(Cause::more_work_per_thread, "dispatch", 0.9));
  CHECK_FALSE(kept(Cause::more_work_per_thread, "dispatch", 0.3));
  CHECK_FALSE(kept(Cause::more_work_per_thread, "dram", 0.9));
  CHECK(kept(Cause::sum_in_block, "dram", 0.2));
  CHECK_FALSE(kept(Cause::sum_in_block, "dram", 0.9));
  CHECK(kept(Cause::yours_is_slower, "dram", 0.9));
}

}  // namespace
}  // namespace ubench::test
