#pragma once

#include "ubench/kernel/job.hpp"
#include "ubench/search/recommend.hpp"

namespace ubench {

/// The launch in a .capture file, as `recommend` and `tune` take it. Throws InputError.
KernelJob load_capture_job(const std::filesystem::path& path);

/// If the question is about a capture, on the product that ran it: sets its `anchor` from the launches.json
/// beside the capture, or adds a note on why that time cannot serve.
void anchor_on_capture(Question& question);

}  // namespace ubench
