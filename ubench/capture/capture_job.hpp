#pragma once

#include "ubench/kernel/job.hpp"

namespace ubench {

/// The launch in a .capture file, as `recommend` and `tune` take it. Throws InputError.
KernelJob load_capture_job(const std::filesystem::path& path);

}  // namespace ubench
