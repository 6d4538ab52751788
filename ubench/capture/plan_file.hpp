#pragma once

// What `ubench apply` changes. docs/formats.md describes the file.

#include <filesystem>

#include "ubench/capture/conditions.hpp"

namespace ubench {

struct PlanEntry {
  LaunchKey key;
  Conditions conditions;  ///< A launch must meet them all.
  LaunchShape launch;
  std::vector<std::uint32_t> extra_arguments{};  ///< They follow the kernel's own.
  std::optional<int> carveout_percent{};
  std::string cubin{};  ///< Rewritten code, with the kernel's symbol. Empty for the program's own.
  std::string ptx{};    ///< What that was made from. It is saved for people, and not read.
  double gain = 1;      ///< As a replay measured it.
};

struct Plan {
  std::vector<PlanEntry> entries;
  /// False for a program that reads or edits its graphs' kernel nodes, which would find another launch there.
  bool changes_graphs = true;
  /// It is of version 1, whose changes were sampled and not proved. None of them is made.
  bool is_outdated = false;
};

inline constexpr std::string_view kPlanFormat = "ubench-plan";
inline constexpr std::string_view kCodeFolder = "code";

/// The keys that `load_plan` reads. A plan's file may have others.
Json launch_plan_json(const Plan& plan);
/// Writes the entries' code where a plan in this folder names it.
void save_plan_code(const Plan& plan, const std::filesystem::path& folder);
/// With its code. Throws InputError.
Plan load_plan(const std::filesystem::path& path);

}  // namespace ubench
