#pragma once

#include "ubench/capture/program/tune_program.hpp"

namespace ubench {

/// `ubench tune` for a whole program.
struct ProgramTuneRequest {
  std::function<ProgramProfile()> capture;  ///< Called once all else has been checked.
  ProgramTuneOptions options;               ///< Without its device, runners, model and progress.
  std::optional<Model> model;
  std::optional<int> device;
  std::optional<std::string> html;
  bool json = false;
};

/// Prints the answer, and saves the plan and the page in the profile's folder. Returns the exit status.
int run_program_tuning(ProgramTuneRequest request);

}  // namespace ubench
