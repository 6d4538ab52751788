#pragma once

#include "ubench/compile/nvcc.hpp"
#include "ubench/kernel/job.hpp"

namespace ubench {

/// The job's .cu file as nvcc gets it, with the job's macros in force and its block macros set to `block`.
CompileRequest compile_request(const KernelJob& job, Shape block);

/// The job's file, and every header that the compiler reads for it.
std::vector<std::filesystem::path> source_files(const KernelJob& job, int architecture, Shape block);

/// The text of the job's file and of the headers that it finds beside it or through `-I`.
std::string users_code(const KernelJob& job);

}  // namespace ubench
