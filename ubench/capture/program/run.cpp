#include "ubench/capture/program/run.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "ubench/base/scratch.hpp"
#include "ubench/base/stopwatch.hpp"
#include "ubench/capture/program/folder.hpp"
#include "ubench/capture/room.hpp"

namespace ubench {

/// The build generates its definition, from inject/.
std::string_view injection_library();

namespace {

constexpr const char* kInjectionVariable = "CUDA_INJECTION64_PATH";

ProgramProfile run_timed(const ProgramCall& call, const std::vector<std::string>& variables) {
  const Stopwatch watch;
  const ProgramExit exit = run_in_foreground(call.command, variables, call.prints_to_stderr);
  return {.command = call.command, .exit = exit, .wall_s = watch.seconds()};
}

/// The library lies in the output's folder, which the ranks on other machines can reach too.
ProgramProfile run_with_library(const ProgramCall& call, const InjectionSettings& settings) {
  if (std::getenv(kInjectionVariable) != nullptr || std::getenv(kSettingsVariable) != nullptr)
    throw InputError(fmt::format(
        "{} is set, and a program can load only one tool; run ubench outside the other", kInjectionVariable));
  const Scratch tools(settings.folder);
  const std::vector<std::string> variables{
      fmt::format("{}={}", kInjectionVariable,
                  tools.write("libubench_inject.so", injection_library()).string()),
      fmt::format("{}={}", kSettingsVariable, tools.write("settings", settings_text(settings)).string())};
  return run_timed(call, variables);
}

FileDescriptor locked_folder(const std::filesystem::path& folder) {
  if (std::filesystem::exists(folder.parent_path())) mkdir(folder.c_str(), 0700);
  require_writable_folder(folder);
  FileDescriptor lock(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw InputError(fmt::format(
        "another ubench is using {}. Name another folder with -o; for MPI, put ubench before mpirun",
        folder.string()));
  return lock;
}

/// A kernel may have had a larger share early in the run.
void delete_minor_captures(ProgramProfile& profile) {
  for (KernelShare& kernel : profile.kernels) {
    for (const CapturedLaunch& launch : std::vector(kernel.group.captures)) {
      if (kernel.share < kLeastShare && kernel.group.time_us > 0) delete_capture(kernel.group, launch.file);
    }
  }
}

}  // namespace

ProgramProfile capture_program(const ProgramCall& call, const CaptureOptions& options,
                               const std::filesystem::path& folder) {
  const std::filesystem::path whole_path = std::filesystem::absolute(folder);
  const FileDescriptor lock = locked_folder(whole_path);
  require_own_run_file(folder);
  const std::vector<std::filesystem::path> earlier = process_folders(folder);
  ProgramProfile run = run_with_library(call, {whole_path, options});
  run.folder = folder;
  std::vector<std::filesystem::path> own;
  std::ranges::set_difference(process_folders(folder), earlier, std::back_inserter(own));
  if (own.empty()) return run;
  for (const std::filesystem::path& process : earlier) remove_process_files(process);
  for (const std::filesystem::path& process : own) remove_unfinished_files(process);
  if (!options.has_filter()) {
    ProgramProfile early = run;
    add_logs(early, own);
    delete_minor_captures(early);
  }
  add_logs(run, own);
  try {
    save_run(run);
  } catch (const Error& failure) {
    run.warnings.emplace_back(failure.what());
  }
  return run;
}

ProgramProfile run_alone(const ProgramCall& call) { return run_timed(call, {}); }

ProgramProfile apply_plan(const ProgramCall& call, const std::filesystem::path& plan,
                          const ApplyOptions& options) {
  const Scratch logs;
  ProgramProfile run =
      run_with_library(call, {std::filesystem::absolute(logs.path()),
                              options.is_timed ? std::optional(CaptureOptions{.max_bytes = 0}) : std::nullopt,
                              std::filesystem::absolute(plan), options.changes_graphs});
  add_logs(run, process_folders(logs.path()));
  return run;
}

}  // namespace ubench
