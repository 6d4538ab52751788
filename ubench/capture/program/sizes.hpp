#pragma once

// The sizes that a program's kernel is specialised to, and the code for each.

#include <thread>

#include "ubench/capture/plan_file.hpp"
#include "ubench/capture/process_log.hpp"
#include "ubench/kernel/job.hpp"

namespace ubench {

/// The group and the captures must outlive it. The last capture is the one that is tuned.
ProgramContext context_of(const LaunchGroup& group, std::span<const Capture> captures);

/// For an entry that has a recipe. Throws Error.
SizedCode code_for(const PlanEntry& entry, const Specialisation& sizes);
/// For each size that the program was seen to keep for a while. `main` has the values of its constants.
void add_other_sizes(PlanEntry& entry, const LaunchGroup& group, const Capture& main);

/// Assembles what a program asks for in the size cache, for as long as this lives. The plan must outlive it.
std::jthread serve_sizes(const Plan& plan, const std::filesystem::path& cache);

}  // namespace ubench
