#include "ubench/compare/card_check.hpp"

#include <fmt/core.h>

#include <numeric>
#include <thread>
#include <utility>

#include "ubench/base/statistics.hpp"
#include "ubench/compare/round_block.hpp"
#include "ubench/sweep/registry.hpp"
#include "ubench/sweep/repeat_probe.hpp"

namespace ubench {
namespace {

/// The best times of two H200s differ by 6.9% at most. Transfers depend on the host too.
constexpr double kLeastCardSpeed = 0.9;
constexpr double kLeastLinkSpeed = 0.75;
constexpr double kLeastOwnShare = 0.8;
constexpr unsigned kBusyPercent = 20;
/// Each probe runs for this long, which is many time slices.
constexpr double kProbeRunUs = 200'000;
constexpr double kMostProbeLaunches = 4000;

constexpr auto kCheckedCeilings = std::to_array<std::string_view>(
    {"sm_clock_mhz", "fp32_gflop_s", "fp64_gflop_s", "dram_read_gb_s", "dram_write_gb_s", "dram_copy_gb_s",
     "l2_read_gb_s", "h2d_pinned_gb_s", "d2h_pinned_gb_s"});
constexpr auto kCheckedProbes =
    std::to_array<std::string_view>({"copy:bytes=4", "stencil3d", "chain", "barrier", "fp64"});

bool is_transfer(const CheckedFigure& figure) { return figure.name.ends_with("_pinned_gb_s"); }

void require_fitting_model(const Model& model, const DeviceInfo& device) {
  if (model.provenance != Provenance::measured)
    throw InputError(fmt::format(
        "the model of the {} is an estimate; a check needs one from `ubench profile`", model.device.name));
  if (model.device.name != device.name)
    throw InputError(
        fmt::format("the model is of the {}, and this GPU is the {}", model.device.name, device.name));
}

void check_ceilings(Device& device, const Model& model, CardCheck& check) {
  const Ceilings measured = device.measure_ceilings(kCheckedCeilings);
  for (const std::string_view name : kCheckedCeilings) {
    const std::optional<double> expected = model.ceilings.find(name);
    const auto found = std::ranges::find(measured.figures, name, &Ceiling::name);
    if (!(expected > 0.0) || found == measured.figures.end()) continue;
    CheckedFigure& figure = check.figures.emplace_back(
        CheckedFigure{found->name, false, *expected, kLeastCardSpeed, found->value, found->missing_reason});
    if (is_transfer(figure)) figure.least_speed = kLeastLinkSpeed;
  }
}

void check_probes(Device& device, const Model& model, CardCheck& check) {
  double own_us = 0;
  double all_us = 0;
  for (const ProbeSummary& probe : model.probes) {
    if (!probe.timed() || std::ranges::count(kCheckedProbes, probe.id) == 0) continue;
    const ShapeTime launch = round_best(probe);
    CheckedFigure& figure =
        check.figures.emplace_back(CheckedFigure{probe.id, true, launch.time_us, kLeastCardSpeed});
    const std::vector<double> times_us = repeat_probe(
        device,
        {probe.id, machine_of(model.device), probe.extent, probe.buffer_sets, model.run.value().options.cache,
         launch.block},
        static_cast<std::size_t>(std::clamp(kProbeRunUs / launch.time_us, 7.0, kMostProbeLaunches)));
    if (times_us.empty()) {
      figure.missing_reason = "its data could not be allocated";
      continue;
    }
    figure.measured = median(times_us);
    own_us += *figure.measured * static_cast<double>(times_us.size());
    all_us += std::accumulate(times_us.begin(), times_us.end(), 0.0);
  }
  if (all_us > 0) check.own_share = std::min(own_us / all_us, 1.0);
}

/// The reasons for a low clock last only as long as the load, so any that is seen is kept.
void watch_status(Device& device, const std::stop_token& stop, CardStatus& seen) {
  constexpr std::chrono::milliseconds kInterval(50);
  do {
    const CardStatus before = std::exchange(seen, device.status());
    seen.is_held_by_setting |= before.is_held_by_setting;
    seen.is_held_by_power |= before.is_held_by_power;
    seen.is_held_by_heat |= before.is_held_by_heat;
    std::this_thread::sleep_for(kInterval);
  } while (!stop.stop_requested());
}

bool is_below(std::optional<unsigned> figure, std::optional<unsigned> most) {
  return figure && figure < most;
}

}  // namespace

std::optional<double> CheckedFigure::speed() const {
  if (!(measured > 0.0)) return std::nullopt;
  return is_probe ? expected / *measured : *measured / expected;
}

bool CardCheck::is_shared() const { return own_share.value_or(1) < kLeastOwnShare; }

bool CardCheck::is_normal() const {
  return !is_shared() && std::ranges::none_of(figures, &CheckedFigure::falls_short);
}

std::vector<ShortfallCause> CardCheck::causes() const {
  const auto any_short = [&](const auto& is_meant) {
    return std::ranges::any_of(figures,
                               [&](const CheckedFigure& one) { return one.falls_short() && is_meant(one); });
  };
  const bool is_card_slow = any_short(std::not_fn(is_transfer));
  const bool is_clock_low = any_short([](const CheckedFigure& one) { return one.name == "sm_clock_mhz"; });
  const bool lacks_memory = any_short([](const CheckedFigure& one) { return !one.measured; });
  std::vector<ShortfallCause> found;
  const auto add = [&](ShortfallCause cause, bool holds) {
    if (holds) found.push_back(cause);
  };
  using enum ShortfallCause;
  add(other_load, is_shared() || lacks_memory || (!is_normal() && at_rest.busy_percent >= kBusyPercent));
  add(sm_count, is_card_slow && device.limits.sm_count < expected_device.limits.sm_count);
  add(power, is_card_slow && (under_load.is_held_by_power ||
                              is_below(under_load.power_limit_mw, under_load.default_power_limit_mw)));
  add(heat, is_card_slow && under_load.is_held_by_heat);
  add(clock, is_clock_low);
  add(memory_clock,
      is_card_slow && device.memory_clock_mhz < kLeastCardSpeed * expected_device.memory_clock_mhz);
  add(link, any_short([](const CheckedFigure& one) { return is_transfer(one) && one.measured; }));
  return found;
}

CardCheck check_card(Device& device, const Model& model) {
  CardCheck check{device.info(), model.device, device.status()};
  require_fitting_model(model, check.device);
  {
    const std::jthread watcher(
        [&](const std::stop_token& stop) { watch_status(device, stop, check.under_load); });
    check_ceilings(device, model, check);
    check_probes(device, model, check);
  }
  if (check.figures.empty())
    throw InputError(
        "the model has no ceiling or probe that a check uses; make one with a plain `ubench profile`");
  return check;
}

}  // namespace ubench
