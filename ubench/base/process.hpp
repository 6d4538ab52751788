#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace ubench {

struct ProcessResult {
  int status = 0;  ///< The exit status, or 128 plus the signal that ended it.
  std::string out;
  std::string err;
};

/// Runs `command[0]`, found on PATH, with the rest as its arguments and no input. No shell sees them.
/// It starts in `folder` if one is given, with `variables` ("NAME=VALUE") set. Throws Error if it cannot be
/// started.
ProcessResult run_process(std::vector<std::string> command, const std::filesystem::path& folder = {},
                          std::vector<std::string> variables = {});

/// "NAME=VALUE" for an environment variable that holds a list, with this item after the user's own.
std::string with_last(const char* variable, const std::string& item);

/// What `exec` takes as an environment: `variables` ("NAME=VALUE"), to which this process's others are added.
std::vector<char*> environment_with(std::vector<std::string>& variables);

struct ProgramExit {
  int status = 0;  ///< As in a ProcessResult.
  int signal = 0;
};

/// Runs a user's program as their shell would, with this process's input and output and with `variables`
/// ("NAME=VALUE") added to its environment. Signals that another process sends to this one are passed on.
/// Throws InputError if it cannot be started.
ProgramExit run_in_foreground(std::vector<std::string> command, std::vector<std::string> variables,
                              bool prints_to_stderr);

/// Ends this process by the signal that ended the program, if one did. Otherwise it returns the program's
/// status.
int exit_as(const ProgramExit& exit);

}  // namespace ubench
