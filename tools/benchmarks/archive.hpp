#pragma once

#include <fmt/format.h>

#include <map>

#include "ubench/base/error.hpp"
#include "ubench/base/process.hpp"
#include "ubench/base/scratch.hpp"
#include "ubench/sweep/sweep_file.hpp"
#include "ubench/tune/guide.hpp"

namespace ubench {

/// The NAME.sweep.json files of a tar archive, by NAME.
inline std::map<std::string, KernelSweep> load_archive(const std::filesystem::path& archive) {
  const Scratch folder;
  const ProcessResult tar = run_process({"tar", "-xf", std::filesystem::absolute(archive)}, folder.path());
  if (tar.status != 0) throw InputError(tar.err);
  std::map<std::string, KernelSweep> sweeps;
  for (const auto& entry : std::filesystem::directory_iterator(folder.path()))
    sweeps[entry.path().stem().stem()] = std::move(load_sweep(entry.path()).kernels.at(0));
  if (sweeps.empty()) throw InputError(archive.string() + " holds no sweep");
  return sweeps;
}

/// The times that `tune` would take from a recording: those of `first`, and then of the guide's choices until
/// there are `most`. `time_us` gives nothing for a launch that was not recorded.
inline std::map<Config, double> replay_guide(
    Guide guide, std::span<const Config> first, std::size_t most,
    const std::function<std::optional<double>(const Config&)>& time_us) {
  std::map<Config, double> timed;
  const auto time = [&](const Config& config) {
    const std::optional<double> recorded = time_us(config);
    recorded ? guide.learn(config, timed[config] = *recorded) : guide.drop(config);
  };
  std::ranges::for_each(first, time);
  for (auto next = guide.next(); next && timed.size() < most; next = guide.next()) time(*next);
  return timed;
}

inline std::pair<Config, double> fastest_of(const std::map<Config, double>& times_us) {
  return *std::ranges::min_element(times_us, {}, [](const auto& entry) { return entry.second; });
}

inline std::string score_cell(std::optional<double> value) {
  return value ? fmt::format("{:.3f}", *value) : "-";
}

}  // namespace ubench
