#pragma once

// A launch as people write it.

#include "ubench/base/json.hpp"
#include "ubench/kernel/job.hpp"
#include "ubench/kernel/launch.hpp"

namespace ubench {

/// "TILE=16", for each of the job's block macros and of the parameters that are macros.
std::vector<std::string> definitions_at(const KernelJob& job, const Config& config);

/// An expression for each axis of the grid.
std::vector<std::string> grid_rule(const Kernel& kernel);
/// "Launch rule: grid = cdiv(4096, 4*x)", as a line.
std::string rule_text(const Kernel& kernel);
/// `block`, `grid`, `shared_bytes` and `parameters`.
Json launch_json(const Config& config, const Grid& grid, std::int64_t shared_bytes);

/// "blur<<<dim3(128, 512), dim3(32, 8)>>>(...);"
std::string launch_line(const Launch& launch);
/// The lines that follow it: macros, and arguments that follow the block.
std::string launch_needs(const KernelJob& job, const Kernel& kernel, const Config& config);

}  // namespace ubench
