#include "ubench/sweep/probe.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <deque>

#include "ubench/sweep/registry.hpp"

namespace ubench {
namespace {

/// A deque, so that a builder's pointer stays valid.
std::deque<Probe>& probe_store() {
  static std::deque<Probe> probes;
  return probes;
}

}  // namespace

int ProbeContext::operator[](std::string_view parameter) const {
  for (const auto& [name, value] : parameters) {
    if (name == parameter) return value;
  }
  throw Error(fmt::format("a probe reads the parameter '{}', which it does not declare", parameter));
}

std::int64_t ProbeContext::threads_per_sm(std::int64_t threads) const { return threads * machine.sm_count; }

std::int64_t ProbeContext::threads_beyond_l2(int bytes_per_thread) const {
  const auto beyond = std::bit_ceil(static_cast<std::uint64_t>(2 * machine.l2_bytes / bytes_per_thread));
  // With a small L2, the floor keeps launches long beside the timer's overhead and the overhang small.
  constexpr std::int64_t kFewestPerSm = 8192;
  return threads_in_time(std::max(static_cast<std::int64_t>(beyond), threads_per_sm(kFewestPerSm)),
                         bytes_per_thread, machine.dram_gb_s);
}

std::int64_t ProbeContext::threads_in_time(std::int64_t threads, double each, double peak) const {
  // An H100 takes 40 to 60 µs. At 64, the 25,670 shapes of a probe take a few seconds.
  constexpr double kLongestNs = 64'000;
  constexpr std::int64_t kWavePerSm = 2048;
  while (peak > 0 && static_cast<double>(threads) * each / peak > kLongestNs &&
         threads / 2 >= threads_per_sm(kWavePerSm))
    threads /= 2;
  return threads;
}

ProbeBuilder::ProbeBuilder(const char* name) noexcept : probe_(&probe_store().emplace_back()) {
  probe_->name = name;
  probe_->isolates = "an effect that it does not name";  // An empty one would mark a user's kernel.
  probe_->threads = [](const ProbeContext& context) { return context.threads_per_sm(65536); };
}

ProbeBuilder& ProbeBuilder::isolates(std::string effect) {
  probe_->isolates = std::move(effect);
  return *this;
}

ProbeBuilder& ProbeBuilder::parameter(std::string name, std::vector<int> defaults, int low, int high) {
  probe_->parameters.push_back({std::move(name), std::move(defaults), low, high, {}});
  return *this;
}

ProbeBuilder& ProbeBuilder::choice(std::string name, std::vector<int> defaults, std::vector<int> choices) {
  const auto [low, high] = std::ranges::minmax(choices);
  probe_->parameters.push_back({std::move(name), std::move(defaults), low, high, std::move(choices)});
  return *this;
}

ProbeBuilder& ProbeBuilder::also(std::string settings) {
  probe_->extra_instances.push_back(std::move(settings));
  return *this;
}

ProbeBuilder& ProbeBuilder::threads(decltype(Probe::threads) count) {
  probe_->threads = std::move(count);
  return *this;
}

ProbeBuilder& ProbeBuilder::generated(decltype(Probe::generated_extent) extent) {
  probe_->generated_extent = std::move(extent);
  return *this;
}

ProbeBuilder& ProbeBuilder::launch(decltype(Probe::launch) describe) {
  probe_->launch = std::move(describe);
  return *this;
}

ProbeBuilder& ProbeBuilder::reference(decltype(Probe::reference) compute, double tolerance) {
  probe_->reference = std::move(compute);
  probe_->tolerance = tolerance;
  return *this;
}

std::vector<const Probe*> registered_probes() {
  std::vector<const Probe*> probes;
  for (const Probe& probe : probe_store()) {
    if (!probe.launch || !probe.reference)
      throw Error(fmt::format("the probe '{}' needs both .launch and .reference", probe.name));
    if (!probe.generated_extent) probes.push_back(&probe);
  }
  std::ranges::sort(probes, {}, &Probe::name);
  if (const auto twin = std::ranges::adjacent_find(probes, {}, &Probe::name); twin != probes.end()) {
    throw Error(fmt::format("two probes are named '{}'; rename one", (*twin)->name));
  }
  return probes;
}

std::vector<ProbeInstance> generated_instances(int seeds) {
  std::vector<ProbeInstance> instances;
  for (const Probe& probe : probe_store()) {
    for (int seed = 0; probe.generated_extent && seed < seeds; ++seed)
      instances.push_back({&probe, {{"seed", seed}}, {}});
  }
  return instances;
}

}  // namespace ubench
