#include "ubench/tune/tune.hpp"

#include <fmt/core.h>

#include <future>
#include <set>
#include <utility>
#include "reports/answer.hpp"
#include "reports/page.hpp"
#include "reports/progress.hpp"
#include "reports/verdict_text.hpp"
#include "tools/cli/emit_flag.hpp"
#include "tools/cli/kernel_flags.hpp"
#include "tools/cli/output_file.hpp"
#include "tools/cli/program_flags.hpp"
#include "tools/cli/sweep_flags.hpp"
#include "tools/cli/tune_program.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/capture/program/folder.hpp"
#include "ubench/compile/nvcc.hpp"
#include "ubench/model/bundled.hpp"
#include "ubench/sweep/sweep_file.hpp"
#include "ubench/tune/cuda_rig.hpp"
#include "ubench/tune/plan.hpp"

namespace ubench {
namespace {

double seconds(const std::string& text, std::string_view flag) {
  const std::string_view number = trim(text);
  const double value = parse_number(number.substr(0, number.size() - (number.ends_with('s') ? 1 : 0)), flag);
  if (value <= 0) throw InputError(fmt::format("{} {}: give a number of seconds above 0", flag, text));
  return value;
}

/// A header outlives the answer that was printed beside it.
std::string verdict_comment(const Answer& answer) {
  const std::string lines = verdict_lines(answer.variant ? answer.variant->verdict : answer.best.verdict);
  std::string comment = "\n// At `grid()` and `block()`, against the launch that was tuned:\n";
  for (const std::string_view line : split(trim(lines), "\n")) comment += fmt::format("// {}\n", line);
  return comment;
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
    if (!program_flags_.launches.empty() || program_flags_.max_bytes)
      throw InputError("--launch and --max-bytes are for a program, which comes after `--`");
    const SweepOptions sweep_options = sweep_flags_.applied_to({.counters = CounterScope::none});
    emit_.check();
    if (dry_run_ && !emit_.files().empty())
      throw InputError("--dry-run times nothing, so it has nothing to --emit");
    const KernelJob job = with_limits(kernel_flags_.job());
    if (job.captured && job.captured->kernel.ptx.empty() && !emit_.files().empty())
      throw InputError("the capture has no PTX, so there is nothing to --emit");
    if (dry_run_) return check_only(job);
    // nvcc is asked about itself while the driver starts. If it is missing, compiling says so.
    [[maybe_unused]] const auto toolkit = std::async(std::launch::async, architecture_for, DeviceLimits{});
    // Loaded now, so that a wrong name costs no compilation and no measurement.
    const std::optional<Model> named = model_ ? std::optional(load_model(*model_)) : std::nullopt;
    SearchGuide guide{.most_timings = most_shapes(), .name = model_.value_or("")};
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
    emit_.write([&](EmitFlag::Kind kind) {
      return emit_.contents(kind, answer) + (kind == EmitFlag::Kind::header ? verdict_comment(answer) : "");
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
    if (runs) allowed.insert({"-o,--output", "--kernel", "--launch", "--max-bytes"});
    if (!runs) allowed.insert("file");
    require_only(allowed, runs ? "a whole program" : "a folder of captures");
    const KernelJob limits = with_limits({});
    ProgramTuneRequest request{.options = {.most_shapes = most_shapes(),
                                           .tolerance = limits.tolerance,
                                           .budget_s = limits.budget_s,
                                           .accepts_tested = limits.accepts_tested},
                               .model = model_ ? std::optional(load_model(*model_)) : std::nullopt,
                               .html = html_,
                               .json = json};
    if (kernel_flags_.variants)
      request.options.variants = parse_variant_scope(*kernel_flags_.variants, "--variants");
    if (sweep_flags_.device != SweepFlags().device) request.device = sweep_flags_.device_ordinal();
    prepare_output_files({{"--html", html_, OutputKind::page}},
                         {model_.value_or(""), runs ? program_flags_.command.front() : ""});
    if (runs) {
      const auto kernels =
          kernel_flags_.kernel ? std::vector{*kernel_flags_.kernel} : std::vector<std::string>{};
      require_own_tuning_files(program_flags_.folder(output_), !html_);
      request.capture = [this, kernels] { return program_flags_.capture(kernels, output_, json); };
    } else {
      ProgramProfile profile = load_profile(kernel_flags_.file);
      require_own_tuning_files(profile.folder, !html_);
      profile.exit = {};
      request.capture = [profile] { return profile; };
    }
    return run_program_tuning(std::move(request));
  }

  void prepare_outputs(const KernelJob& job) const {
    for (const auto kind : {EmitFlag::Kind::header, EmitFlag::Kind::ptx, EmitFlag::Kind::cubin})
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
      job.ignored_outputs.push_back(static_cast<int>(parse_integer(number, "--ignore-output", 1, 1 << 15)));
    if (budget_) job.budget_s = seconds(*budget_, "--budget");
    if (deadline_) job.deadline_s = seconds(*deadline_, "--deadline");
    if (max_restarts_)
      job.max_restarts = static_cast<int>(parse_integer(*max_restarts_, "--max-restarts", 1, kMaxRestarts));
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
