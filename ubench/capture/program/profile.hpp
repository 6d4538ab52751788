#pragma once

// program/: a whole program, from outside: running it with the library, and tuning what that captured.

#include "ubench/base/process.hpp"
#include "ubench/capture/process_log.hpp"

namespace ubench {

/// One kernel at one block, over all the program's processes.
struct KernelShare {
  std::string name;
  LaunchGroup group;  ///< Its `obstacle` is set just if it has no capture.
  double share = 0;   ///< Of the GPU's time.
};

struct ProgramProfile {
  std::filesystem::path folder;
  std::vector<std::string> command{};
  ProgramExit exit{};
  double wall_s = 0;     ///< Of the run, with `capture_s`.
  double capture_s = 0;  ///< The most that a process spent on captures.
  double gpu_time_us = 0;
  std::size_t processes = 0;           ///< That used CUDA.
  std::vector<KernelShare> kernels{};  ///< By falling share.
  std::vector<EntryUse> entries{};
  std::vector<std::string> warnings{};
  /// Between the first launch and the last, the time in which no kernel ran. Older logs have none.
  std::optional<double> idle_s{};
  bool was_cut_short = false;  ///< By `--duration`.

  /// The run's time, less what capturing added.
  double own_s() const { return std::max(wall_s - capture_s, 0.0); }
};

/// Adds up the logs in these folders.
void add_logs(ProgramProfile& profile, std::span<const std::filesystem::path> folders);

/// The command, its exit and its time. The rest is in the logs.
void save_run(const ProgramProfile& profile);
/// Of a run that left this folder. Throws InputError.
ProgramProfile load_profile(const std::filesystem::path& folder);

}  // namespace ubench
