#include "ubench/capture/program/run.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <csignal>

#include "ubench/base/package.hpp"
#include "ubench/base/scratch.hpp"
#include "ubench/base/stopwatch.hpp"
#include "ubench/capture/preload/hooked_functions.hpp"
#include "ubench/capture/private_file.hpp"
#include "ubench/capture/program/folder.hpp"
#include "ubench/capture/program/sizes.hpp"
#include "ubench/capture/room.hpp"

namespace ubench {

/// The build generates their definitions, from inject/ and preload/.
std::string_view inject_library();
std::string_view preload_library();

namespace {

/// LD_PRELOAD cannot name a file whose path has a space or a colon.
std::filesystem::path folder_for_libraries(const std::filesystem::path& wanted) {
  for (const std::filesystem::path& folder :
       {wanted, std::filesystem::absolute(temporary_folder()), std::filesystem::path("/tmp")}) {
    if (folder.string().find_first_of(" :$") == std::string::npos) return folder;
  }
  return wanted;
}

ProgramProfile run_timed(const ProgramCall& call, const std::vector<std::string>& variables) {
  const Stopwatch watch;
  const ProgramExit exit = run_in_foreground(call.command, variables, call.prints_to_stderr);
  return {.command = call.command, .exit = exit, .wall_s = watch.seconds()};
}

/// The library lies in the output's folder, which the ranks on other machines can reach too.
ProgramProfile run_with_library(const ProgramCall& call, InjectionSettings settings) {
  if (std::getenv(kSettingsVariable) != nullptr)
    throw InputError("this is running under another ubench; start the program with one alone");
  const Scratch tools(folder_for_libraries(settings.folder));
  settings.scratch = tools.path();
  // They are not synced, which would take longer than all the rest of the start.
  const auto write = [&](const std::string& name, std::string_view contents) {
    PrivateFile file(tools.path() / name);
    file.append(contents);
    file.finish();
    return (tools.path() / name).string();
  };
  write(kInjectedLibrary, inject_library());
  // The injected library's run path leads there.
  if (!package_libraries().empty())
    create_directory_symlink(package_libraries(), tools.path() / kPackageLibraries);
  std::vector<std::string> variables{
      // Last, so that the user's own libraries see the program's calls first.
      with_last("LD_PRELOAD", write("libubench_preload.so", preload_library())),
      fmt::format("{}={}", kSettingsVariable, write("settings", settings_text(settings))),
      // AddressSanitizer would refuse to come second.
      with_last("ASAN_OPTIONS", "verify_asan_link_order=0")};
  // A kernel that CuPy finds in its cache is not compiled, so its PTX would not be seen.
  if (settings.capture && settings.capture->max_bytes > 0)
    variables.push_back("CUPY_CACHE_DIR=" + (tools.path() / "cupy").string());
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

/// A shell gives the signal that ended its command in its own status.
bool was_told_to_end(const ProgramExit& exit) {
  return exit.status == 128 + SIGTERM || exit.status == 128 + SIGKILL;
}

/// A kernel may have had a larger share early in the run.
void delete_minor_captures(const ProgramProfile& profile) {
  std::vector<CapturedLaunch> unwanted;
  std::vector<CapturedLaunch> kept;
  for (const KernelShare& kernel : profile.kernels) {
    const bool is_minor = kernel.share < kLeastShare && kernel.group.time_us > 0;
    std::ranges::copy(kernel.group.captures, std::back_inserter(is_minor ? unwanted : kept));
  }
  delete_captures(unwanted, kept);
}

}  // namespace

ProgramProfile capture_program(const ProgramCall& call, const CaptureOptions& options,
                               const std::filesystem::path& folder) {
  const std::filesystem::path whole_path = std::filesystem::absolute(folder);
  const bool is_new = !std::filesystem::exists(whole_path);
  const FileDescriptor lock = locked_folder(whole_path);
  const std::shared_ptr<void> leave_no_empty_folder(nullptr, [&](void*) {
    if (is_new) rmdir(whole_path.c_str());
  });
  require_own_run_file(folder);
  const std::vector<std::filesystem::path> earlier = process_folders(folder);
  ProgramProfile run = run_with_library(call, {.folder = whole_path, .capture = options});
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
  if (run.was_cut_short && was_told_to_end(run.exit)) run.exit = {};
  try {
    save_run(run);
  } catch (const Error& failure) {
    run.warnings.emplace_back(failure.what());
  }
  return run;
}

ProgramProfile run_alone(const ProgramCall& call) { return run_timed(call, {}); }

ProgramProfile apply_plan(const ProgramCall& call, const Plan& plan, const std::filesystem::path& path,
                          bool is_timed) {
  const Scratch logs;
  std::filesystem::path cache = user_folder("XDG_CACHE_HOME", ".cache");
  if (!cache.empty()) cache /= "sizes";
  const std::jthread assembler = serve_sizes(plan, cache);
  ProgramProfile run = run_with_library(
      call, {.folder = std::filesystem::absolute(logs.path()),
             .capture = is_timed ? std::optional(CaptureOptions{.max_bytes = 0}) : std::nullopt,
             .plan = std::filesystem::absolute(path),
             .size_cache = cache});
  add_logs(run, process_folders(logs.path()));
  return run;
}

}  // namespace ubench
