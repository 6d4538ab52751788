#include "tools/cli/sweep_flags.hpp"

#include <fmt/core.h>

#include "ubench/base/parse.hpp"
#include "ubench/kernel/shape_filter.hpp"

namespace ubench {
namespace {

CounterScope parse_counter_scope(const std::string& text) {
  const std::string name = lower_case(trim(text));
  if (name == "none") return CounterScope::none;
  if (name == "sample") return CounterScope::sample;
  if (name == "all") return CounterScope::all;
  throw InputError(fmt::format("--counters '{}': write none, sample or all", text));
}

}  // namespace

std::vector<Option> SweepFlags::after(std::vector<Option> own) {
  own.insert(
      own.end(),
      {
          {"--shapes", "SET", &shapes,
           "all, warps (whole warps), pow2, spread (a sample), or a list such as 32x8,16x16"},
          {"--counters", "SCOPE", &counters, "Which shapes get hardware counters: none, sample or all"},
          {"--metric", "NAME", &metrics, "One more CUPTI metric, such as sm__inst_executed_pipe_fma.sum"},
          {"--cold", "", &cold, "Flush L2 before each timed launch, in place of launching back to back"},
          {"--samples", "N", &samples, "Time every shape at least this often (default 1; leaders get 15)"},
          {"--seed", "N", &seed, "Seed of the order in which shapes are timed (default 1)"},
          {"--device", "N", &device, "CUDA ordinal of the GPU (default 0)"},
      });
  return own;
}

SweepOptions SweepFlags::applied_to(SweepOptions options) const {
  options.shapes = shapes.value_or(options.shapes);
  select_shapes(options.shapes, {}, 1);  // Bad text is reported even where there is no GPU.
  if (!metrics.empty()) options.counters = CounterScope::sample;
  if (counters) options.counters = parse_counter_scope(*counters);
  if (!metrics.empty() && options.counters == CounterScope::none)
    throw InputError("--metric needs --counters sample or all");
  options.extra_metrics = metrics;
  options.cache = cold ? CacheState::cold : CacheState::back_to_back;
  options.seed = static_cast<std::uint32_t>(parse_integer(seed, "--seed", 0, UINT32_MAX));
  options.least_samples = parse_int_flag(samples, "--samples", 1, kMostLeastSamples);
  return options;
}

int SweepFlags::device_ordinal() const { return parse_device_flag(device.value_or("0")); }

}  // namespace ubench
