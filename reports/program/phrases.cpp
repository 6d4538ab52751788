#include "reports/program/phrases.hpp"

#include <fmt/core.h>

#include "reports/numbers.hpp"
#include "reports/program/source_edit.hpp"
#include "reports/table.hpp"
#include "reports/verdict_text.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/messages/obstacle.hpp"

namespace ubench {
namespace {

constexpr std::size_t kLeastListedKernels = 10;
constexpr std::size_t kMostNamedKernels = 4;

std::string as_sentence(std::string text) {
  if (text.empty() || text.ends_with('.')) return text;
  text.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(text.front())));
  return text.ends_with('\'') ? text : text + '.';  // A stop would be copied with a quoted flag.
}

bool is_stopped_by(const TunedKernel& tuned, std::initializer_list<Code> codes) {
  return tuned.obstacle && std::ranges::count(codes, tuned.obstacle->code) > 0;
}

/// Only then is it known that there is nothing more to gain.
bool was_searched(const TunedKernel& tuned) {
  return tuned.was_timed && !lacked_time(tuned) &&
         !is_stopped_by(tuned, {Obstacle::replay_failed, Obstacle::result_varies, Obstacle::module_not_built,
                                Obstacle::fails_on_other_launch, Obstacle::capture_is_partial,
                                Obstacle::nothing_to_prove_on});
}

std::string with_capturing(const ProgramProfile& profile) {
  return format_time(1e6 * profile.own_s()) +
         (profile.capture_s >= 0.01
              ? fmt::format(" and {} of capturing", format_time(1e6 * profile.capture_s))
              : "");
}

}  // namespace

std::string shell_words(std::span<const std::string> words) {
  std::vector<std::string> quoted;
  for (const std::string& word : words) {
    const auto is_plain = [](unsigned char c) {
      return std::isalnum(c) != 0 || std::string_view("_-./=:,+").find(c) != std::string_view::npos;
    };
    std::string& own = quoted.emplace_back();
    for (const char c : word) own += c == '\'' ? R"('\'')" : std::string(1, c);
    if (word.empty() || !std::ranges::all_of(word, is_plain)) own = fmt::format("'{}'", own);
  }
  return join(quoted, " ");
}

std::string html_text(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const bool is_markup = c == '<' || c == '>' || c == '&' || c == '"';
    escaped += is_markup             ? fmt::format("&#{};", static_cast<int>(c))
               : c >= 0 && c != '\n' ? printable({&c, 1})
                                     : std::string(1, c);
  }
  return escaped;
}

std::vector<std::string> names_in(const TunedProgram& program) {
  return distinct_names(map_to_vector(program.kernels, &TunedKernel::kernel));
}

std::string shape_text(const LaunchShape& shape) {
  return fmt::format("<<<{}, {}{}>>>", to_string(shape.grid), to_string(shape.block, 1),
                     shape.shared_bytes > 0 ? fmt::format(", {}", shape.shared_bytes) : "");
}

std::string entry_text(const PlanEntry& entry) {
  if (entry.variant.empty()) return shape_text(entry.launch);
  return (entry.launch == entry.key.shape ? "" : shape_text(entry.launch) + ' ') + to_string(entry.variant);
}

std::string launch_now_text(const KernelShare& kernel) {
  if (kernel.group.key.entry.empty()) return "-";
  return shape_text(kernel.group.key.shape) +
         (kernel.group.sizes.size() > 1 ? " +" + format_count(kernel.group.sizes.size() - 1) : "");
}

std::string better_launch_text(const TunedKernel& tuned) {
  if (!tuned.better) return lacked_time(tuned) ? "out of time" : was_searched(tuned) ? "none" : "not tuned";
  return entry_text(tuned.better->entry);
}

std::string share_text(const KernelShare& kernel) {
  return fmt::format("{}{:.1f}%", kernel.group.is_estimated ? "~" : "", 100 * kernel.share);
}

bool lacked_time(const TunedKernel& tuned) {
  return tuned.ran_out_of_time || is_stopped_by(tuned, {Obstacle::out_of_time});
}

std::string out_of_time_sentence(const TunedProgram& program) {
  std::vector<std::string> late;
  double share = 0;
  for (std::size_t at = 0; const std::string& name : names_in(program)) {
    const TunedKernel& tuned = program.kernels[at++];
    if (!lacked_time(tuned)) continue;
    late.push_back(name);
    share += tuned.kernel.share;
  }
  if (late.empty()) return {};
  return fmt::format("Time ran out for {}, with {} of the GPU's time. A larger --budget may find more.",
                     late.size() > kMostNamedKernels ? format_count(late.size()) + " kernels" : join(late),
                     format_percent(share));
}

std::string run_sentence(const ProgramProfile& profile) {
  if (profile.processes == 0)
    return "No process loaded ubench's library. The program did not start CUDA, or it cleared its "
           "environment, or the folder is on a file system that is full or is mounted noexec.";
  if (profile.kernels.empty()) return "No kernel was seen.";
  std::int64_t launches = 0;
  for (const KernelShare& kernel : profile.kernels) launches += kernel.group.launches;
  return fmt::format(
      "{} launch{}{} took {} on the GPU, in a run of {}{}.{}", format_count(launches),
      launches == 1 ? "" : "es",
      profile.processes > 1 ? fmt::format(" in {} processes", profile.processes) : "",
      format_time(profile.gpu_time_us), with_capturing(profile),
      profile.was_cut_short ? ", which --duration ended" : "",
      profile.idle_s ? fmt::format(" Between them it sat idle for {}.", format_time(1e6 * *profile.idle_s))
                     : "");
}

std::string gain_sentence(const TunedProgram& program) {
  double searched = 0;
  double changed = 0;
  double unknown = 0;
  for (const TunedKernel& tuned : program.kernels)
    (tuned.better ? changed : was_searched(tuned) ? searched : unknown) += tuned.kernel.share;
  const std::string not_tuned = unknown < kLeastShare
                                    ? ""
                                    : fmt::format(
                                          "Kernels with {} of the GPU's time could not be tuned, so it is "
                                          "not known what they have to gain.",
                                          format_percent(unknown));
  if (!program.plan().entries.empty())
    return fmt::format(
        "Whole program, predicted from the replays: {} in kernel time, and up to {} in run time. The kernels "
        "that change take {} of the GPU's time.{}{}{}",
        format_ratio(program.kernel_gain()), format_ratio(program.run_gain()), format_percent(changed),
        program.gaps_saved_s() > 0
            ? fmt::format(" Overlap saves {} between kernels.", format_time(1e6 * program.gaps_saved_s()))
            : "",
        not_tuned.empty() ? "" : ' ' + not_tuned,
        program.pays_for_apply()
            ? ""
            : fmt::format(" A run this short saves less than the {} that `apply` takes to start.",
                          format_time(1e6 * kApplyStartS)));
  if (searched == 0) return "No kernel could be tuned, so it is not known what there is to gain.";
  return fmt::format(
      "{} launch is clearly faster for the kernels that could be tuned, which take {} of the GPU's time.",
      not_tuned.empty() ? "Nothing to gain, because no" : not_tuned + " No", format_percent(searched));
}

std::string host_limit_sentence(const TunedProgram& program) {
  const std::optional<HostLimit> limit = program.host_limit();
  if (!limit) return {};
  return fmt::format(
      "The host is the limit: it takes {} to make a launch that the GPU runs in {}. A CUDA graph makes them "
      "all "
      "at once, which is predicted to gain up to {} on them.",
      format_time(limit->host_us), format_time(limit->gpu_us), format_ratio(limit->host_us / limit->gpu_us));
}

std::vector<std::string> remarks_on(const TunedKernel& tuned) {
  std::vector<std::string> parts;
  if (!tuned.better && tuned.obstacle) parts.push_back(to_string(*tuned.obstacle));
  if (tuned.ran_out_of_time && !is_stopped_by(tuned, {Obstacle::out_of_time}))
    parts.emplace_back("its search was cut short");
  if (tuned.better && tuned.better->coverage < 0.995)
    parts.push_back(fmt::format("about {} of its launches meet the plan's conditions",
                                format_percent(tuned.better->coverage)));
  if (const auto& open = tuned.worth_tuning)
    parts.push_back(text_of(Obstacle::faster_but_unproved, shape_text(open->launch),
                            100 * (1 - 1 / open->gain), open->verdict.reason));
  for (const std::string& note : texts_of(tuned.notes)) parts.push_back(note);
  if (!tuned.figures.why_not_counted.empty())
    parts.push_back("no counters: " + tuned.figures.why_not_counted);
  return map_to_vector(parts, as_sentence);
}

std::vector<std::string> advice_for(const TunedKernel& tuned) {
  return map_to_vector(texts_of(tuned.advice), as_sentence);
}

std::string verdict_sentences(const LaunchVerdict& verdict) {
  const std::string lines = verdict_lines(verdict);
  std::vector<std::string_view> words = split(lines, " \n");
  std::erase(words, "");
  return join({words.begin(), words.end()}, " ");
}

std::string why_text(const TunedKernel& tuned) {
  std::vector<std::string> parts;
  if (const auto& better = tuned.better) {
    parts = variant_changes(better->config.settings.variant);
    parts.push_back(fmt::format("Replayed, it takes {} in place of {}.", format_time(better->after_us),
                                format_time(better->before_us)));
    if (better->gap_saved_us > 0)
      parts.push_back(fmt::format("Overlap saves {} a launch.", format_time(better->gap_saved_us)));
    parts.push_back(verdict_sentences(better->verdict));
  }
  std::ranges::move(remarks_on(tuned), std::back_inserter(parts));
  if (!tuned.reason.empty()) parts.push_back(to_string(tuned.reason));
  return join(parts, " ");
}

std::string no_edit_sentence(const TunedKernel& tuned) {
  if (!tuned.better || !tuned.why_no_edit || (tuned.source_change && tuned.source_change->is_plans))
    return {};
  return fmt::format("The plan's launch has no edit, as {}.", to_string(*tuned.why_no_edit));
}

std::string edit_heading(const SourceChange& change) {
  return change.is_plans ? "Edit" : "The fastest edit gains " + format_ratio(change.offer.gain);
}

std::string edit_advice(const TunedKernel& tuned) {
  if (tuned.source_change)
    return std::string(trim(source_edit(tuned.kernel, tuned.source_change->offer).text));
  if (!tuned.better) return {};
  if (tuned.better->entry.only_overlaps())
    return "// Start the kernel with cudaGridDependencySynchronize(), and launch it with cudaLaunchKernelEx "
           "and\n"
           "// cudaLaunchAttributeProgrammaticStreamSerialization. The compiler may move a load through a\n"
           "// const __restrict__ pointer ahead of that call, so drop the __restrict__.";
  const std::vector<std::string> command{"ubench", "tune", tuned.better->capture.string(), "--emit",
                                         "header=launch.hpp"};
  return fmt::format("Launch it through the header that this writes:\n{}", shell_words(command));
}

std::string apply_command(const TunedProgram& program, const std::filesystem::path& plan) {
  std::vector<std::string> words{"ubench", "apply", plan.string(), "--"};
  words.insert(words.end(), program.profile.command.begin(), program.profile.command.end());
  return shell_words(words);
}

std::size_t listed_kernels(const ProgramProfile& profile) {
  std::size_t count = profile.kernels.size();
  while (count > kLeastListedKernels && profile.kernels[count - 1].share < kLeastShare &&
         !profile.kernels[count - 1].group.obstacle.empty())
    --count;
  return count;
}

std::string unlisted_sentence(const ProgramProfile& profile) {
  const auto rest = std::span(profile.kernels).subspan(listed_kernels(profile));
  double share = 0;
  for (const KernelShare& kernel : rest) share += kernel.share;
  return rest.empty() ? ""
                      : fmt::format("The JSON lists {} more, with {:.1f}% together.",
                                    format_count(rest.size()), 100 * share);
}

}  // namespace ubench
