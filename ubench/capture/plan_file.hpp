#pragma once

// What `ubench apply` changes. docs/reference.md describes the file.

#include <filesystem>

#include "geometry/variant.hpp"
#include "ubench/capture/conditions.hpp"

namespace ubench {

/// A replay's L2 is not the program's, nor are the carve-outs around it. That can undo a smaller gain.
inline constexpr double kSureGain = 1.15;

/// How an entry's launch follows from the program's, at any grid.
struct LaunchChange {
  Shape block;  ///< The one that the kernel's code sees. The grid for it covers the program's threads.
  std::optional<Extent> largest_extent{};  ///< In threads, if its proof has a limit.
  bool is_persistent = false;  ///< The launched grid stays as it was tuned, and the factor follows the size.
};

/// A specialised entry's code for one set of values.
struct SizedCode {
  Specialisation sizes;
  std::string cubin;
};

/// What a specialised entry's code is made from, so that it can be made for other values.
struct Recipe {
  std::string ptx;  ///< As it is written, with its fusion pinned.
  std::string target;
  std::vector<std::string> options;
};

struct PlanEntry {
  LaunchKey key;                                 ///< With the launch that was tuned.
  Conditions conditions;                         ///< A launch must meet them all.
  LaunchShape launch;                            ///< For the one that was tuned.
  std::vector<std::uint32_t> extra_arguments{};  ///< They follow the kernel's own.
  std::optional<int> carveout_percent{};
  std::string cubin{};  ///< Rewritten code, with the kernel's symbol. Empty for the program's own.
  std::string ptx{};    ///< What that was made from. It is saved for people, and not read.
  double gain = 1;      ///< As a replay measured it.
  std::optional<LaunchChange> rule{};  ///< Nothing if it holds only for the launch that was tuned.
  std::string symbol{};      ///< In place of `cubin`, that of rewritten code in one of the plan's modules.
  bool needs_trial = false;  ///< Even at the size that was tuned, `apply` times it before it keeps it.
  /// For the launch that was tuned. The values that it is specialised to are not among the `conditions`.
  Variant variant{};
  std::vector<SizedCode> other_sizes{};
  std::optional<Recipe> recipe{};

  /// Then it cannot be slower, and suits any grid as it is.
  bool only_overlaps() const { return variant == Variant{.overlaps = true} && launch == key.shape; }
};

/// Loaded in place of one of the program's. It has the same kernels and variables, and also variants that use
/// them.
struct PlanModule {
  std::string code_hash;
  std::int64_t image_bytes = 0;  ///< Of the program's, so that no other need be hashed.
  int capability = 0;
  std::string cubin;
  std::string ptx{};
};

struct Plan {
  std::vector<PlanEntry> entries;  ///< A launch gets the first that serves it.
  std::vector<PlanModule> modules{};
  /// It is of version 1, whose changes were sampled and not proved. None of them is made.
  bool is_outdated = false;
};

struct ChangedShape {
  LaunchShape shape;
  std::vector<std::uint32_t> extra_arguments;
  Conditions conditions;
  Grid kernel_grid;  ///< The one that the code sees, if the entry is specialised to its grid.
};

Variant variant_at(const PlanEntry& entry, const Grid& kernel_grid);
/// What the entry makes of a launch of its kernel. Nothing if it does not serve that shape.
std::optional<ChangedShape> changed_shape(const PlanEntry& entry, const LaunchShape& asked);

inline constexpr std::string_view kPlanFormat = "ubench-plan";
inline constexpr std::string_view kCodeFolder = "code";

/// The keys that `load_plan` reads. A plan's file may have others.
Json launch_plan_json(const Plan& plan);
/// Writes the entries' code where a plan in this folder names it.
void save_plan_code(const Plan& plan, const std::filesystem::path& folder);
/// With its code. Throws InputError.
Plan load_plan(const std::filesystem::path& path);

}  // namespace ubench
