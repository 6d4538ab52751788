#include "ubench/tune/tune.hpp"

#include <fmt/core.h>

#include <future>
#include <nlohmann/json.hpp>
#include <set>
#include <thread>
#include <utility>

#include "reports/answer.hpp"
#include "reports/page.hpp"
#include "reports/program/program_report.hpp"
#include "reports/progress.hpp"
#include "reports/table.hpp"
#include "reports/verdict_text.hpp"
#include "tools/cli/emit_flag.hpp"
#include "tools/cli/kernel_flags.hpp"
#include "tools/cli/output_file.hpp"
#include "tools/cli/program_flags.hpp"
#include "tools/cli/sweep_flags.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/capture/private_file.hpp"
#include "ubench/capture/program/folder.hpp"
#include "ubench/compile/nvcc.hpp"
#include "ubench/gpu/device.hpp"
#include "ubench/model/bundled.hpp"
#include "ubench/model/device_model.hpp"
#include "ubench/sweep/sweep_file.hpp"
#include "ubench/tune/child.hpp"
#include "ubench/tune/cuda_rig.hpp"
#include "ubench/tune/plan.hpp"

namespace ubench {
namespace {

/// The verdict is repeated in the header, which is kept longer than the printed answer.
std::string verdict_comment(const Answer& answer) {
  const std::string lines = verdict_lines(answer.variant ? answer.variant->verdict : answer.best.verdict);
  std::string comment = "\n// At `grid()` and `block()`, against the launch that was tuned:\n";
  for (const std::string_view line : split(trim(lines), "\n")) comment += fmt::format("// {}\n", line);
  return comment;
}

/// The first GPU with the name of the one that ran the program's main kernel.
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

/// Prints the answer, and saves the plan and the page in the profile's folder.
void publish(const TunedProgram& program, const std::optional<std::string>& html, bool json) {
  const std::filesystem::path& folder = program.profile.folder;
  const std::filesystem::path plan = folder / kPlanName;
  const std::string document = to_text(tuned_program_json(program));
  // Printed first, so that a full disk does not lose the answer.
  fmt::print("{}", json ? document : tuned_program_text(program, plan));
  std::fflush(stdout);
  require_own_tuning_files(folder, !html);  // The program may have written files of those names.
  save_plan_code(program.plan(), folder);
  write_private_output(plan, document);
  write_private_output(html.value_or((folder / kReportName).string()), tuned_program_html(program, plan));
}

class TuneCommand : public Command {
 public:
  std::vector<Option> options() override {
    std::vector<Option> all = kernel_flags_.before(sweep_flags_.after({
        {"--exhaustive", "", &exhaustive_, "Time every legal shape"},
        {"--dry-run", "", &dry_run_, "Compile and check everything against --model, with no GPU"},
        {"--model", "MODEL", &model_,
         "The model that guides the search (default: this GPU's profile, else the nearest bundled)"},
        {"--max-shapes", "N", &max_shapes_,
         "Without --exhaustive, time at most this many shapes (default 32), and as many variants"},
        {"--energy", "", &energy_,
         "Also measure the energy of your launch and of the best, for a second or more each"},
        {"--verify", "SCOPE", &verify_,
         "Check the output of the reported shapes (top, the default) or of all"},
        {"--accept", "LEVEL", &accept_,
         "Take only launches that are proved (the default), or also those whose output was equal (tested)"},
        {"--tolerance", "R", &tolerance_, "The relative difference allowed in floats (default 1e-4)"},
        {"--ignore-output", "N", &ignored_outputs_, "Do not compare argument N, counted from 1"},
        {"--budget", "SECONDS", &budget_, "Stop after about this long, with the best shape so far"},
        {"--deadline", "SECONDS", &deadline_,
         "A launch that takes longer has hung (default: 500 times the reference's, at least 1)"},
        {"--max-restarts", "N", &max_restarts_,
         "Try no new shape after this many crashes and hangs (default 10)"},
        {"-o,--output", "FILE", &output_,
         "Save every measurement as a sweep file. For a program, the folder for its captures and its plan"},
        {"--html", "FILE", &html_, "Write a page of pictures that needs no network"},
    }));
    return emit_.after(program_flags_.after(std::move(all)),
                       "The fastest code, as ptx, as cubin, or as a header that launches it");
  }

  std::vector<std::string>* program() override { return &program_flags_.command; }

  int run() override {
    // `--` also ends the options before a kernel's file.
    if (std::vector<std::string>& words = program_flags_.command;
        words.size() == 1 && kernel_flags_.file.empty() && KernelFlags::names_kernel(words.front()))
      kernel_flags_.file = std::exchange(words, {}).front();
    if (!program_flags_.command.empty() || std::filesystem::is_directory(kernel_flags_.file))
      return run_for_program();
    if (!program_flags_.launches.empty() || program_flags_.max_bytes || program_flags_.duration)
      throw InputError("--launch, --max-bytes and --duration are for a program, which comes after `--`");
    const SweepOptions sweep_options = sweep_flags_.applied_to({.counters = CounterScope::none});
    emit_.check();
    if (dry_run_ && (!emit_.files().empty() || output_ || html_))
      throw InputError("--dry-run times nothing, so it has nothing to --emit, and nothing for -o or --html");
    const KernelJob job = with_limits(kernel_flags_.job());
    if (job.captured && job.captured->kernel.ptx.empty() && !emit_.files().empty())
      throw InputError("the capture has no PTX, so there is nothing to --emit");
    if (energy_ && sweep_flags_.cold)
      throw InputError("--energy measures launches back to back, so it does not go with --cold");
    if (dry_run_) return check_only(job);
    // nvcc's version is queried while the driver starts. If it is missing, compiling says so.
    [[maybe_unused]] const auto toolkit = std::async(std::launch::async, architecture_for, DeviceLimits{});
    // Loaded now, so that a wrong name costs no compilation and no measurement.
    const std::optional<Model> named = named_model();
    SearchGuide guide{.most_timings = most_shapes(), .name = model_.value_or(""), .measures_energy = energy_};
    if (named) guide.model = [&](const DeviceInfo&) { return *named; };
    prepare_outputs(job);

    const Answer answer = [&] {
      ProgressBar bar;
      return tune_with_variants(job, sweep_options,
                                cuda_rigs(job, sweep_flags_.device_ordinal(), sweep_options.cache),
                                exhaustive_ ? search_exhaustively : Search(), guide,
                                [&](std::string_view stage, double done) { bar.update(stage, done); });
    }();
    // Printed first, so that a full disk does not lose the answer.
    emit_.print_answer(*this, json ? answer_json(answer) : answer_text(answer));
    if (output_) save_sweep(answer.measurement.value().sweep, *output_);
    if (html_) write_output_file(*html_, tune_page_html(answer, named));
    emit_.write([&](OutputKind kind) {
      return emit_.contents(kind, answer) + (kind == OutputKind::header ? verdict_comment(answer) : "");
    });
    return 0;
  }

 private:
  void require_only(const std::set<std::string_view>& allowed, std::string_view what) {
    TuneCommand untouched;
    const std::vector<Option> defaults = untouched.options();
    for (std::size_t at = 0; const Option& option : options()) {
      const Option::Target& usual = defaults[at++].target;
      const auto is_given = [&]<class T>(T* target) { return *target != *std::get<T*>(usual); };
      if (!allowed.contains(option.names) && std::visit(is_given, option.target))
        throw InputError(fmt::format("{} is not for {}. To tune one launch with it, name its .capture file",
                                     option.names == "file" ? kernel_flags_.file : option.names, what));
    }
  }

  int run_for_program() {
    const bool runs = !program_flags_.command.empty();
    std::set<std::string_view> allowed{"--model", "--max-shapes", "--tolerance", "--budget",
                                       "--html",  "--variants",   "--device",    "--accept"};
    if (runs) allowed.insert({"-o,--output", "--kernel", "--launch", "--max-bytes", "--duration"});
    if (!runs) allowed.insert("file");
    require_only(allowed, runs ? "a whole program" : "a folder of captures");
    const KernelJob limits = with_limits({});
    ProgramTuneOptions tuning{.most_shapes = most_shapes(),
                              .tolerance = limits.tolerance,
                              .budget_s = limits.budget_s,
                              .accepts_tested = limits.accepts_tested};
    const std::optional<Model> named = named_model();
    if (kernel_flags_.variants) tuning.variants = parse_variant_scope(*kernel_flags_.variants, "--variants");
    std::optional<int> named_ordinal;
    if (sweep_flags_.device) named_ordinal = sweep_flags_.device_ordinal();
    prepare_output_files({{"--html", html_, OutputKind::page}},
                         {model_.value_or(""), runs ? program_flags_.command.front() : ""});
    ProgramProfile profile = runs ? ProgramProfile{} : load_profile(kernel_flags_.file);
    profile.exit = {};
    require_own_tuning_files(runs ? program_flags_.folder(output_) : profile.folder, !html_);
    // A missing GPU or toolkit should not cost a run of the program.
    const std::vector<DeviceInfo> devices = attached_devices();
    if (named_ordinal >= std::ssize(devices))
      throw InputError(
          fmt::format("--device {}: the GPUs are numbered 0 to {}", *named_ordinal, devices.size() - 1));
    if (tuning.variants != VariantScope::none) architecture_for({});

    const std::optional<std::string>& kernel = kernel_flags_.kernel;
    if (runs)
      profile =
          program_flags_.capture(kernel ? std::vector{*kernel} : std::vector<std::string>{}, output_, json);
    const ProgramExit exit = profile.exit;
    if (exit.signal != 0 || profile.kernels.empty()) return report_untuned(std::move(profile));

    const int ordinal = named_ordinal.value_or(ordinal_for(profile, devices));
    tuning.device = devices[static_cast<std::size_t>(ordinal)];
    tuning.model = named ? *named : model_for(tuning.device).model;
    tuning.most_at_once = std::max(std::thread::hardware_concurrency() / 2, 1U);
    tuning.runners = [&](const KernelJob& job) {
      thread_local SpareProcess spare;
      return cuda_rigs(job, ordinal, CacheState::back_to_back, &spare);
    };
    const TunedProgram tuned = [&] {
      ProgressBar bar;
      tuning.progress = [&](std::string_view stage, double done) { bar.update(stage.substr(0, 60), done); };
      return tune_program(std::move(profile), tuning);
    }();
    publish(tuned, html_, json);
    return exit.status;
  }

  int report_untuned(ProgramProfile profile) const {
    if (!profile.kernels.empty())
      profile.warnings.push_back(fmt::format("nothing was tuned; `ubench tune {}` tunes what was captured",
                                             profile.folder.string()));
    fmt::print("{}", json ? to_text(profile_json(profile)) : profile_text(profile));
    return profile.exit.status != 0 ? exit_as(profile.exit) : kFailed;
  }

  std::optional<Model> named_model() const {
    return model_ ? std::optional(load_model(*model_)) : std::nullopt;
  }

  void prepare_outputs(const KernelJob& job) const {
    for (const auto kind : {OutputKind::header, OutputKind::ptx, OutputKind::cubin})
      emit_.require_options_kept(job, kind);
    std::vector<OutputOption> outputs = emit_.files();
    outputs.insert(outputs.end(), {{"-o", output_, OutputKind::sweep}, {"--html", html_, OutputKind::page}});
    prepare_output_files(outputs, {kernel_flags_.file, job.source.string(), model_.value_or("")});
  }

  KernelJob with_limits(KernelJob job) const {
    if (sweep_flags_.shapes) job.shapes = sweep_flags_.shapes;
    if (verify_) job.verify_all = verifies_all(*verify_, "--verify");
    if (accept_) job.accepts_tested = accepts_tested(*accept_, "--accept");
    if (tolerance_) job.tolerance = parse_number(*tolerance_, "--tolerance");
    if (job.tolerance.value_or(0) < 0) throw InputError("--tolerance must not be negative");
    if (!ignored_outputs_.empty()) job.ignored_outputs.clear();
    for (const std::string& number : ignored_outputs_)
      job.ignored_outputs.push_back(parse_int_flag(number, "--ignore-output", 1, 1 << 15));
    if (budget_) job.budget_s = parse_seconds(*budget_, "--budget");
    if (deadline_) job.deadline_s = parse_seconds(*deadline_, "--deadline");
    if (max_restarts_) job.max_restarts = parse_int_flag(*max_restarts_, "--max-restarts", 1, kMaxRestarts);
    return job;
  }

  std::size_t most_shapes() const {
    return static_cast<std::size_t>(parse_integer(max_shapes_, "--max-shapes", 1, kMostGuidedShapes));
  }

  int check_only(const KernelJob& job) const {
    if (!model_)
      throw InputError("--dry-run needs --model, for the device's limits; `ubench devices` lists the ids");
    const DeviceInfo device = load_model(*model_).device;
    const TunePlan plan = plan_tuning(job, device.limits);
    print(json ? plan_json(job, plan, device) : plan_text(job, plan, device));
    return 0;
  }

  KernelFlags kernel_flags_{.arrays = &arrays};
  SweepFlags sweep_flags_;
  EmitFlag emit_;
  ProgramFlags program_flags_;
  bool exhaustive_ = false;
  bool dry_run_ = false;
  bool energy_ = false;
  std::optional<std::string> model_;
  std::string max_shapes_ = "32";
  std::optional<std::string> verify_;
  std::optional<std::string> accept_;
  std::optional<std::string> tolerance_;
  std::vector<std::string> ignored_outputs_;
  std::optional<std::string> budget_;
  std::optional<std::string> deadline_;
  std::optional<std::string> max_restarts_;
  std::optional<std::string> output_;
  std::optional<std::string> html_;
};

const RegisterCommand<TuneCommand> kTune(
    90, "tune",
    "Time the launches of a kernel, or of the program after `--`, and find the fastest that is right",
    {"ubench tune -- ./app 4096",
     "ubench tune copy.cu --extent 4096x4096 --arg 'f32[4096*4096]' --arg 'f32[4096*4096]=0' --arg i32=4096 "
     "--arg i32=4096",
     "ubench tune blur.json --exhaustive --reference 16x16 --verify all -o blur.sweep.json",
     "ubench tune blur.json --dry-run --model h100"});

}  // namespace
}  // namespace ubench
