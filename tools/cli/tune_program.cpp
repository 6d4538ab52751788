#include "tools/cli/tune_program.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "reports/program/program_report.hpp"
#include "reports/progress.hpp"
#include "reports/table.hpp"
#include "ubench/capture/private_file.hpp"
#include "ubench/capture/program/folder.hpp"
#include "ubench/compile/nvcc.hpp"
#include "ubench/gpu/device.hpp"
#include "ubench/model/device_model.hpp"
#include "ubench/tune/child.hpp"
#include "ubench/tune/cuda_rig.hpp"

namespace ubench {
namespace {

/// The first of the kind that the program's main kernel ran on.
int ordinal_for(const ProgramProfile& profile, std::span<const DeviceInfo> devices) {
  const auto found =
      std::ranges::find(devices, profile.kernels.front().group.key.device.name, &DeviceInfo::name);
  return found == devices.end() ? 0 : static_cast<int>(found - devices.begin());
}

/// The plan and the page hold the command line, which may hold a secret.
void write_private_output(const std::filesystem::path& file, std::string_view contents) {
  write_private_file(file, contents);
  fmt::print(stderr, "Wrote {}\n", printable(file.string()));
}

}  // namespace

int run_program_tuning(ProgramTuneRequest request) {
  // A missing GPU or toolkit should not cost a run of the program.
  const std::vector<DeviceInfo> devices = attached_devices();
  if (request.device >= std::ssize(devices))
    throw InputError(
        fmt::format("--device {}: the GPUs are numbered 0 to {}", *request.device, devices.size() - 1));
  if (request.options.variants != VariantScope::none) architecture_for({});

  ProgramProfile profile = request.capture();
  const ProgramExit exit = profile.exit;
  if (exit.signal != 0 || profile.kernels.empty()) {
    if (!profile.kernels.empty())
      profile.warnings.push_back(fmt::format("nothing was tuned; `ubench tune {}` tunes what was captured",
                                             profile.folder.string()));
    fmt::print("{}", request.json ? to_text(profile_json(profile)) : profile_text(profile));
    return exit.status != 0 ? exit_as(exit) : 1;
  }
  const int ordinal = request.device.value_or(ordinal_for(profile, devices));
  ProgramTuneOptions& options = request.options;
  options.device = devices[static_cast<std::size_t>(ordinal)];
  options.model = request.model ? *request.model : model_for(options.device).model;
  SpareProcess spare;
  options.runners = [&](const KernelJob& job) {
    return cuda_rigs(job, ordinal, CacheState::back_to_back, &spare);
  };
  const TunedProgram program = [&] {
    ProgressBar bar;
    options.progress = [&](std::string_view stage, double done) { bar.update(stage.substr(0, 60), done); };
    return tune_program(std::move(profile), options);
  }();

  const std::filesystem::path& folder = program.profile.folder;
  const std::filesystem::path plan = folder / kPlanName;
  const std::string document = to_text(tuned_program_json(program));
  // Printed first, so that a full disk does not lose the answer.
  fmt::print("{}", request.json ? document : tuned_program_text(program, plan));
  std::fflush(stdout);
  require_own_tuning_files(folder, !request.html);  // The program may have written files of those names.
  save_plan_code(program.plan(), folder);
  write_private_output(plan, document);
  write_private_output(request.html.value_or((folder / kReportName).string()),
                       tuned_program_html(program, plan));
  return exit.status;
}

}  // namespace ubench
