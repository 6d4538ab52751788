#pragma once

// A program's folder may be any of the user's. These tell the files that ubench wrote from all others.

#include <filesystem>
#include <vector>

namespace ubench {

inline constexpr std::string_view kRunName = "run.json";
inline constexpr std::string_view kPlanName = "plan.json";
inline constexpr std::string_view kReportName = "report.html";
/// In the page of a program, and in no other.
inline constexpr std::string_view kReportMark = R"(<body id="program">)";

/// These throw InputError if a file that `capture`, or that `tune` after it, would replace is not ubench's.
void require_own_run_file(const std::filesystem::path& folder);
void require_own_tuning_files(const std::filesystem::path& folder, bool has_report = true);

/// Those in which a process left its log, by name.
std::vector<std::filesystem::path> process_folders(const std::filesystem::path& folder);

/// What the process wrote there, and the folder if that was all.
void remove_process_files(const std::filesystem::path& folder);
/// Only what it did not finish.
void remove_unfinished_files(const std::filesystem::path& folder);

}  // namespace ubench
