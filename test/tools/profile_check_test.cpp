#include "test/support/catch.hpp"
#include "test/support/run.hpp"
#include "test/support/sample_sweep.hpp"
#include "ubench/base/scratch.hpp"
#include "ubench/sweep/sweep_file.hpp"

namespace ubench::test {
namespace {

ProcessResult profile_check(const std::vector<Sweep>& sweeps) {
  const Scratch scratch;
  std::vector<std::string> command{"python3", source_dir() / "tools/benchmarks/profile_check.py"};
  for (const Sweep& sweep : sweeps)
    command.push_back(scratch.write(std::to_string(command.size()), sweep_to_text(sweep)));
  return run_process(command);
}

TEST_CASE("profile_check prints one run's costs and two runs' agreement") {
  Sweep first = small_sweep();
  first.run.options.cache = CacheState::back_to_back;
  first.ceilings.figures = {{"dram_copy_gb_s", 970.0, {}}, {"memcpy_gb_s", 1000.0, {}}};
  KernelSweep& probe = first.kernels.at(0);
  probe.timings = {{{8, 1, 1}, {16, 10, 9}}, {{16, 1, 1}, {12}}, {{32, 1, 1}, {20}}};
  probe.timing_wall_s = 2.1;
  probe.kernel_time_s = 2;
  probe.counters = {{{"key", "name"}}, {{{8, 1, 1}, {1}}, {{16, 1, 1}, {1}}}, 4, 0.012, {}};
  probe.stability.flags = {"it drifted"};
  Sweep second = first;
  second.kernels[0].timings = {{{8, 1, 1}, {11}}, {{16, 1, 1}, {10}}, {{32, 1, 1}, {20}}};

  CHECK_THAT(profile_check({first}).out, contains("1.050x") && contains("1.500 ms") && contains("97.0%") &&
                                             contains("it drifted") && !contains("median"));
  CHECK_THAT(profile_check({first, second}).out,
             contains("10.00% (worst 10.00%") && contains("8x1x1      10.00%      16x1x1      20.00%"));

  second.run.options.cache = CacheState::cold;
  const ProcessResult refused = profile_check({first, second});
  CHECK(refused.status == 2);
  CHECK_THAT(refused.err, contains("cache state differs"));
}

}  // namespace
}  // namespace ubench::test
