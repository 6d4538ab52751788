#pragma once

// What ubench tells the library in a program, and what each of the program's processes leaves in return.

#include <filesystem>

#include "ubench/capture/capture_file.hpp"

namespace ubench {

/// A kernel with less of the GPU's time is neither captured nor tuned.
inline constexpr double kLeastShare = 0.005;

struct CaptureOptions {
  std::int64_t max_bytes = std::int64_t{8} << 30;  ///< For each process.
  std::vector<std::string> kernels{};              ///< If there are any, a name must contain one.
  std::vector<std::int64_t> launches{};            ///< If there are any, just these of each kernel, from 1.
  std::optional<double>
      duration_s{};  ///< From a process's first launch, without the time that captures take.

  bool has_filter() const { return !kernels.empty() || !launches.empty(); }
};

/// The variable that names the file of the InjectionSettings.
inline constexpr const char* kSettingsVariable = "UBENCH_INJECTION";

struct InjectionSettings {
  std::filesystem::path folder;             ///< Each process makes its own in it.
  std::filesystem::path scratch{};          ///< All processes share it, and it goes when the run ends.
  std::optional<CaptureOptions> capture{};  ///< Nothing if launches are not even timed.
  std::filesystem::path plan{};             ///< Empty if none is changed.
  std::filesystem::path size_cache{};       ///< See size_cache.hpp. Empty if there is none.
};

std::string settings_text(const InjectionSettings& settings);
InjectionSettings load_settings(const std::filesystem::path& path);

struct CapturedLaunch {
  std::filesystem::path file;
  std::int64_t number = 0;
  std::int64_t bytes = 0;  ///< With its arrays, as they are on disk.
  SharedArrays arrays{};
  LaunchShape shape{};
  std::int64_t loaded_bytes = 0;  ///< Once they are unpacked.
};

struct LaunchTotal {
  std::int64_t launches = 0;
  double time_us = 0;
};

struct SampledLaunch {
  LaunchShape shape;
  std::vector<Bytes> parameters;
};

/// How a kernel's launches on streams follow one another. Older logs have none.
struct LaunchHistory {
  std::int64_t launches = 0;
  std::int64_t chained = 0;   ///< Those that follow a kernel on their stream, with nothing in between.
  std::int64_t repeated = 0;  ///< Those for which the last kernel was this one.
  double host_us = 0;         ///< What the program takes to make a chained one.
  /// How often the grid, and each four bytes of each parameter, differed from those of the launch before.
  std::int64_t grid_changes = 0;
  std::vector<std::vector<std::int64_t>> word_changes{};
  /// The first launch, and those at which something changed that seldom does.
  std::vector<SampledLaunch> turns{};

  void add(const LaunchHistory& more);
};

/// The most sizes that one kernel's code is specialised to.
inline constexpr std::size_t kMostSpecialisations = 48;
/// What changes more often than once in this many launches is a counter, and not a size.
inline constexpr std::int64_t kLeastLaunchesAtSize = 16;

/// The launches of one kernel at one block.
struct LaunchGroup {
  /// Its shape is the one that took the most time. Its entry is empty for graphs whose kernels were not seen.
  LaunchKey key;
  std::int64_t launches = 0;
  double time_us = 0;
  bool is_estimated = false;               ///< Some of the time is a share of a graph's.
  std::vector<CapturedLaunch> captures{};  ///< Earliest first.
  std::string obstacle{};                  ///< Why a launch was not captured.
  /// Some launches, drawn evenly. They tell how often a proof's assumptions hold.
  std::vector<SampledLaunch> samples{};
  std::optional<KernelResources> resources{};  ///< As the driver gives them. Older logs have none.
  std::map<LaunchShape, LaunchTotal> sizes{};  ///< Together they are all its launches.
  LaunchHistory history{};
};

/// What became of one of a plan's entries.
struct EntryUse {
  /// Why a launch did not match, from the widest miss to the nearest.
  enum class Mismatch : std::uint8_t {
    none,
    code,
    device,
    shape,
    attributes,
    graph,
    constant,
    arguments,
    values,
    slower
  };

  std::int64_t changed = 0;
  std::int64_t unmatched = 0;  ///< Launches of its kernel that no entry matched.
  Mismatch mismatch = Mismatch::none;
  std::string failure{};
  std::size_t condition = 0;  ///< For `constant` and `arguments`, one that was not met.
  std::int64_t compared = 0;  ///< Launches that were left alone to be timed against the change.

  /// The nearer miss is kept.
  void add(const EntryUse& more);
  friend bool operator==(const EntryUse&, const EntryUse&) = default;
};

inline constexpr std::array<std::string_view, 10> kMismatchNames{
    "none", "code", "device", "shape", "attributes", "graph", "constant", "arguments", "values", "slower"};

struct ProcessLog {
  std::vector<LaunchGroup> groups{};
  std::vector<EntryUse> entries{};  ///< In the plan's order.
  double capture_s = 0;             ///< What the process spent on saving captures.
  std::optional<double> span_s{};   ///< From its first launch to the end of its last, without `capture_s`.
  bool was_cut_short = false;       ///< By `duration_s`.
  bool is_complete = false;         ///< The process ended by `exit`.
  std::string failure{};            ///< Why launches went untimed, or the library stopped.
};

inline constexpr std::string_view kLogFormat = "ubench-launches";
inline constexpr std::string_view kLogName = "launches.json";

/// The captures' files lie in the same folder. Reading throws InputError.
void save_log(const ProcessLog& log, const std::filesystem::path& folder);
ProcessLog load_log(const std::filesystem::path& folder);

}  // namespace ubench
