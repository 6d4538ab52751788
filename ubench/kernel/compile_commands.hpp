#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "ubench/kernel/job.hpp"

namespace ubench {

/// Adds the include folders, macros and code-changing options that a compile_commands.json gives the job's
/// source. What the job already says wins, and no command is run. `database` is the file or its folder; with
/// none, it is looked for in the source's folder, its parents and their build/ folders. `notes` say which
/// file was used. Throws InputError, but only for a database that was named.
void apply_compile_commands(KernelJob& job, const std::optional<std::filesystem::path>& database,
                            std::vector<std::string>& notes);

}  // namespace ubench
