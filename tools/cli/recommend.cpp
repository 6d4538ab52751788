#include <fmt/core.h>

#include <algorithm>

#include "geometry/baselines.hpp"
#include "reports/answer.hpp"
#include "reports/block_header.hpp"
#include "reports/progress.hpp"
#include "reports/table.hpp"
#include "tools/cli/emit_flag.hpp"
#include "tools/cli/kernel_flags.hpp"
#include "ubench/base/files.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/capture/capture_job.hpp"
#include "ubench/kernel/job_launch.hpp"
#include "ubench/kernel/source.hpp"
#include "ubench/ubench.hpp"

namespace ubench {
namespace {

/// A path as a Makefile writes it.
std::string make_word(std::string_view path) {
  std::string word;
  for (const char letter : path)
    word.append(letter == '$' ? "$" : letter == ' ' || letter == '#' ? "\\" : "") += letter;
  return word;
}

class Recommend : public Command {
 public:
  std::vector<Option> options() override {
    std::vector<Option> all = flags_.before({
        {"--model", "MODEL", &labels_,
         "A model file or a bundled id. With several, one shape for all of them", true},
        {"--like", "PROBE", &like_,
         "In place of a file, a probe that your kernel is like: stencil3d, stride:stride=8"},
        {"--shapes", "SET", &shapes_,
         "all, warps (whole warps), pow2, spread (a sample), or a list such as 32x8,16x16"},
        {"--build-target", "NAME[/CONFIG]", &flags_.build_target,
         "Take all of this CMake target's flags from --compile-commands, or fail"},
        {"--depfile", "FILE", &depfile_, "Write a Makefile rule for the files that --emit writes"},
    });
    std::ranges::find(all, "--extent", &Option::names)->target = &extents_;
    return emit_.after(std::move(all),
                       "header: C++ that maps device and extent to a block (--extent may be repeated), and "
                       "launches a variant; ptx or cubin: the fastest code");
  }

  int run() override {
    emit_.check();
    check_usage();
    const std::vector<KernelJob> jobs = chosen_jobs();
    for (const std::string& label : labels_) models_.push_back(load_model(label));
    std::vector<std::string> inputs = labels_;
    inputs.insert(inputs.end(), {flags_.file, jobs.front().source.string()});
    std::vector<OutputOption> outputs = emit_.files();
    if (depfile_ && !is_rule_for_outputs(*depfile_))
      outputs.push_back({"--depfile", depfile_, OutputKind::depfile});
    prepare_output_files(outputs, inputs);
    for (const OutputKind kind : {OutputKind::ptx, OutputKind::cubin})
      emit_.require_options_kept(jobs.front(), kind);
    if (compiles_each_block(jobs.front())) emit_.require_options_kept(jobs.front(), OutputKind::header);
    // If the block is fixed at compile time, only a variant can give a header. Fail early if there can be
    // none.
    if (has_header() && (!has_one_launch() || jobs.front().variants == VariantScope::none))
      require_block_at_run_time(jobs.front());
    const auto by_extent = map_to_vector(jobs, [&](const KernelJob& job) { return questions(job); });
    std::optional<Answer> one;
    if (jobs.size() == 1 && (!is_table_alone() || has_one_launch()))
      one = choose(by_extent.front(), {like_ ? nullptr : &jobs.front()});
    if (one && !is_table_alone()) emit_.print_answer(*this, json ? answer_json(*one) : answer_text(*one));
    emit_.write([&](OutputKind kind) {
      return kind == OutputKind::header ? header(jobs.front(), by_extent, one)
                                        : emit_.contents(kind, one.value());
    });
    if (depfile_) write_file(*depfile_, dependency_rule(jobs.front()));
    return 0;
  }

 private:
  bool has_header() const { return emit_.asks_for(OutputKind::header); }
  bool has_code() const { return emit_.asks_for(OutputKind::ptx) || emit_.asks_for(OutputKind::cubin); }
  bool is_table_alone() const { return emit_.printed() == OutputKind::header && !has_code(); }
  /// Code and variants are for one kernel, on one device, at one extent.
  bool has_one_launch() const { return !like_ && labels_.size() == 1 && extents_.size() <= 1; }

  void check_usage() const {
    if (like_.has_value() != flags_.file.empty())
      throw InputError(
          "name either a kernel (FILE.cu, FILE.ptx or JOB.json) or, with --like, one of `ubench probes`");
    if (like_ &&
        (flags_.kernel || flags_.block_macros || !flags_.arguments.empty() || !flags_.symbols.empty() ||
         !flags_.include.empty() || !flags_.define.empty() || !flags_.nvcc_options.empty()))
      throw InputError(
          "--like takes no --kernel, --arg, --symbol, -I, -D, --nvcc or --block-macros; set a probe's "
          "parameters as PROBE:k=v");
    if (has_code() && !has_one_launch())
      throw InputError("--emit ptx and --emit cubin take a kernel of your own, one --model and one --extent");
    if (like_ && (flags_.reference_grid || flags_.grid || !flags_.parameters.empty()))
      throw InputError(
          "--like takes no --reference-grid, --grid or --param, as a probe has its own launch rule");
    if (is_table_alone() && (!flags_.blocks.empty() || flags_.top))
      throw InputError(
          "a header has no ranking, so it takes no --block or --top; restrict it with --shapes or --where");
    if (flags_.reference_grid && extents_.size() > 1)
      throw InputError("--reference-grid is the grid at one extent; for several, state the rule with --grid");
    if (depfile_ && (like_ || emit_.printed() || emit_.files().empty()))
      throw InputError("--depfile needs a kernel of your own, and --emit KIND=FILE");
    if (!has_header() && extents_.size() > 1)
      throw InputError("give one --extent; only --emit header takes several");
  }

  static void require_block_at_run_time(const KernelJob& job) {
    if (compiles_each_block(job))
      throw InputError(
          "a header chooses the block at run time, but block macros and template arguments fix it at compile "
          "time");
  }

  KernelJob job_from(const KernelFlags& flags) const {
    KernelJob job = like_ ? flags.applied_to({.extent = flags.required_extent()}) : flags.job();
    if (shapes_) job.shapes = shapes_;
    return job;
  }

  std::vector<KernelJob> chosen_jobs() const {
    if (extents_.empty()) return {job_from(flags_)};
    std::vector<KernelJob> jobs;
    KernelFlags flags = flags_;
    for (const std::string& extent : extents_) {
      flags.extent = extent;
      jobs.push_back(job_from(flags));
    }
    if (jobs.size() > 1 && !flags.arguments.empty() && jobs.front().arguments == jobs.back().arguments)
      fmt::print(stderr,
                 "The arguments are the same at every extent; to follow it, they can name X, Y and Z\n");
    return jobs;
  }

  std::vector<Question> questions(const KernelJob& job) const {
    std::vector<Question> all;
    all.reserve(models_.size());
    for (const Model& model : models_) {
      ProgressBar bar;
      const auto show = [&](std::size_t done, std::size_t total) {
        bar.update(fmt::format("compiling {} versions", total),
                   static_cast<double>(done) / static_cast<double>(total));
      };
      all.push_back(like_ ? question_like(model, *like_, job) : question_for(model, job, show));
      all.back().label = labels_[all.size() - 1];
      anchor_on_capture(all.back());
    }
    return all;
  }

  std::string header(const KernelJob& job, const std::vector<std::vector<Question>>& by_extent,
                     const std::optional<Answer>& one) const {
    const bool is_json = json && emit_.printed() == OutputKind::header;
    if (compiles_each_block(job) && one && one->variant && !is_json)
      return emit_.contents(OutputKind::header, *one);
    require_block_at_run_time(job);
    BlockTable table = block_table(by_extent);
    for (const std::string& warning : texts_of(table.warnings))
      fmt::print(stderr, "{}", paragraph("Confidence is lower: " + warning));
    for (const std::string& note : header_notes(table)) fmt::print(stderr, "{}", paragraph(note));
    const std::vector<std::string> lost = EmitFlag::options_lost(job, OutputKind::header);
    if (one && lost.empty()) table.variant = one->variant;
    if (one && one->variant && !lost.empty())
      fmt::print(stderr, "{}",
                 paragraph("The header holds no variant, as its code would lack " + join(lost)));
    if (json && !one && !emit_.printed()) print(block_header_json(table, emit_.name_space()));
    return (is_json ? block_header_json : block_header)(table, emit_.name_space());
  }

  std::string rule_targets() const {
    std::string targets;
    for (const OutputOption& output : emit_.files()) targets += make_word(*output.file) + ' ';
    targets.back() = ':';
    return targets;
  }

  /// Ninja takes no comment in a depfile, so ours is known by its targets, and by holding no recipe.
  bool is_rule_for_outputs(const std::string& file) const {
    const std::string text = std::filesystem::is_regular_file(file) ? read_file(file) : "";
    return text.starts_with(rule_targets() + " \\\n  ") && text.find("\n\t") == std::string::npos;
  }

  std::string dependency_rule(const KernelJob& job) const {
    std::string rule = rule_targets();
    const Config config = shipped_config(job, job.reference.value_or(usual_block(job.block_rank())));
    for (const Model& model : models_) {
      for (const auto& file :
           source_files(job_at(job, config), architecture_for(model.device.limits), config.block))
        rule += " \\\n  " + make_word(file.string());
    }
    return rule + '\n';
  }

  KernelFlags flags_{.arrays = &arrays};
  std::optional<std::string> depfile_;
  std::vector<std::string> labels_;
  std::vector<std::string> extents_;
  std::optional<std::string> like_;
  std::optional<std::string> shapes_;
  EmitFlag emit_;
  std::vector<Model> models_;
};

const RegisterCommand<Recommend> kRecommend(
    80, "recommend", "Choose a block shape for your kernel from a model, and say why, with no GPU",
    {"ubench recommend --model h100 copy.cu --extent 4096x4096 --arg 'f32[X*Y]' --arg 'f32[X*Y]' --arg i32=X "
     "--arg i32=Y",
     "ubench recommend --model h100 --like stencil3d --extent 512x512x64 --block 8x8x8",
     "ubench recommend --model h100 --model my.model.json blur.json",
     "ubench recommend --model h100 blur.json --extent 640x480 --extent 3840x2160 --emit header > "
     "blur_blocks.hpp"});

}  // namespace
}  // namespace ubench
