#pragma once

#include "ubench/capture/plan_file.hpp"
#include "ubench/capture/program/profile.hpp"

namespace ubench {

struct ProgramCall {
  std::vector<std::string> command;
  bool prints_to_stderr = false;  ///< In place of stdout.
};

/// Runs the program once, and leaves its captures in `folder`. Those of an earlier run there are deleted,
/// once this one has used CUDA. Throws InputError if the program or the folder will not do.
ProgramProfile capture_program(const ProgramCall& call, const CaptureOptions& options,
                               const std::filesystem::path& folder);

/// Runs it with the plan's launches. Its kernels are counted only if it `is_timed`.
ProgramProfile apply_plan(const ProgramCall& call, const Plan& plan, const std::filesystem::path& path,
                          bool is_timed);

/// With nothing loaded into it, so only its exit and its wall time are known.
ProgramProfile run_alone(const ProgramCall& call);

}  // namespace ubench
