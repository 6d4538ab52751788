#include <fmt/core.h>

#include "reports/numbers.hpp"
#include "reports/program/figure_text.hpp"
#include "reports/program/phrases.hpp"
#include "reports/program/program_report.hpp"
#include "reports/program/source_edit.hpp"
#include "reports/table.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/capture/room.hpp"

namespace ubench {
namespace {

/// So few have room for their verdicts and the model's reasons.
constexpr std::ptrdiff_t kFewKernels = 3;

std::string closing_lines(const ProgramProfile& profile) {
  std::string text;
  if (const std::string rest = unlisted_sentence(profile); !rest.empty()) text += paragraph(rest);
  const auto listed = std::span(profile.kernels).first(listed_kernels(profile));
  if (std::ranges::any_of(listed, [](const KernelShare& kernel) { return kernel.group.is_estimated; }))
    text += paragraph("~ This share is an estimate.");
  if (std::ranges::any_of(listed, [](const KernelShare& kernel) { return kernel.group.sizes.size() > 1; }))
    text += paragraph("+N The kernel also ran with N other grids, which took less time.");
  return text;
}

/// Long sentences that several kernels share, to be said once under the table.
class Footnotes {
 public:
  /// `all` has each sentence once for each kernel that it is said of.
  explicit Footnotes(const std::vector<std::string>& all) {
    for (const std::string& sentence : all) {
      const bool is_shared = sentence.size() > kLongestRepeated && std::ranges::count(all, sentence) > 1;
      if ((is_shared || sentence.find(kFlagsVariable) != std::string::npos) &&
          std::ranges::count(notes_, sentence) == 0)
        notes_.push_back(sentence);
    }
  }

  /// "[1]", or empty if it is no footnote.
  std::string mark(const std::string& sentence) const {
    const auto found = std::ranges::find(notes_, sentence);
    return found == notes_.end() ? "" : fmt::format("[{}]", found - notes_.begin() + 1);
  }

  std::string text() const {
    std::string lines;
    for (const std::string& note : notes_) {
      // What is to be copied gets a line of its own, unbroken.
      const std::size_t flags = std::min(note.find(kFlagsVariable), note.size());
      lines += paragraph(fmt::format("{} {}", mark(note), trim(note.substr(0, flags))), 4);
      if (flags < note.size()) lines += fmt::format("    {}\n", printable(note.substr(flags)));
    }
    return lines;
  }

 private:
  static constexpr std::size_t kLongestRepeated = 56;
  static constexpr std::string_view kFlagsVariable = "NVCC_APPEND_FLAGS=";

  std::vector<std::string> notes_;
};

std::string captured_text(const LaunchGroup& group, const Footnotes& footnotes) {
  const auto numbers = map_to_vector(
      group.captures, [](const CapturedLaunch& launch) { return std::to_string(launch.number); });
  if (!numbers.empty()) return (numbers.size() > 1 ? "launches " : "launch ") + join(numbers);
  const std::string mark = footnotes.mark(group.obstacle);
  return mark.empty() ? "no: " + group.obstacle : "no " + mark;
}

Table share_table(const ProgramProfile& profile) {
  Table table{
      {{"kernel"}, {"share", Align::right}, {"launches", Align::right}, {"each", Align::right}, {"launch"}},
      {}};
  const std::vector<std::string> names = distinct_names(profile.kernels);
  for (const KernelShare& kernel : std::span(profile.kernels).first(listed_kernels(profile)))
    table.rows.push_back({names[table.rows.size()], share_text(kernel), format_count(kernel.group.launches),
                          format_time(kernel.group.time_us / static_cast<double>(kernel.group.launches)),
                          launch_now_text(kernel)});
  return table;
}

bool gets_lines(const TunedKernel& tuned) { return tuned.kernel.share >= kLeastShare || tuned.was_timed; }

bool is_exact(const LaunchVerdict& verdict) {
  return verdict.proof != nullptr && verdict.proof->is_bit_exact;
}

/// What is said under a kernel's row after its figures and its edit. The page has the rest.
std::vector<std::string> sentences_under(const TunedKernel& tuned, bool has_room) {
  std::vector<std::string> sentences{no_edit_sentence(tuned)};
  if (tuned.better) {
    const std::string verdict = verdict_sentences(tuned.better->verdict);
    if (has_room && verdict.size() <= 2 * kTerminalColumns) {
      sentences.push_back(verdict);
    } else if (!is_exact(tuned.better->verdict)) {
      sentences.push_back(verdict.substr(0, verdict.find(" Assumes:")));
    }
  }
  std::ranges::move(remarks_on(tuned), std::back_inserter(sentences));
  if (has_room) sentences.push_back(to_string(tuned.reason));
  std::ranges::move(advice_for(tuned), std::back_inserter(sentences));
  std::erase(sentences, "");
  return sentences;
}

std::string lines_under(const TunedKernel& tuned, bool has_room, const Footnotes& footnotes) {
  std::vector<std::string> lines{figures_line(tuned.figures)};
  if (const auto& change = tuned.source_change) {
    const SourceEdit edit = source_edit(tuned.kernel, change->offer);
    lines.push_back(fmt::format("{}: {}{}.", edit_heading(*change), edit.summary,
                                edit.summary_is_whole ? "" : ", as the page shows"));
  }
  std::vector<std::string> sentences;
  for (const std::string& sentence : sentences_under(tuned, has_room)) {
    const std::string mark = footnotes.mark(sentence);
    if (mark.empty()) sentences.push_back(sentence);
    if (!mark.empty()) lines.front() += (lines.front().empty() ? "" : " ") + mark;
  }
  lines.push_back(join(sentences, " "));
  Table table{{{}, {}}, {}};
  for (const std::string& line : lines) {
    if (!line.empty()) table.rows.push_back({"", line});
  }
  return to_text(table);
}

/// Each kernel's lines go under its row, where they have room.
std::string tuned_rows(const TunedProgram& program) {
  const auto listed = std::span(program.kernels).first(listed_kernels(program.profile));
  const bool has_room = std::ranges::count_if(listed, gets_lines) <= kFewKernels;
  const std::vector<std::string> names = names_in(program);
  Table table{
      {{"kernel"}, {"share", Align::right}, {"launch now"}, {"gain", Align::right}, {"better launch"}}, {}};
  std::vector<std::string> sentences;
  for (const TunedKernel& tuned : listed) {
    table.rows.push_back({names[table.rows.size()], share_text(tuned.kernel), launch_now_text(tuned.kernel),
                          tuned.better ? format_ratio(tuned.better->entry.gain) : "-",
                          better_launch_text(tuned)});
    if (gets_lines(tuned)) std::ranges::move(sentences_under(tuned, has_room), std::back_inserter(sentences));
  }
  const Footnotes footnotes(sentences);
  const std::string rows = to_text(table);
  std::string text;
  for (std::size_t row = 0, start = 0, end = 0; row <= listed.size(); ++row, start = end) {
    // A long last cell goes on in lines that start with a space.
    for (end = rows.find('\n', start) + 1; end < rows.size() && rows[end] == ' ';)
      end = rows.find('\n', end) + 1;
    text += rows.substr(start, end - start);
    if (row > 0 && gets_lines(listed[row - 1])) text += lines_under(listed[row - 1], has_room, footnotes);
  }
  const std::string below = footnotes.text() + closing_lines(program.profile);
  return text + (below.empty() ? "" : '\n' + below);
}

/// What holds for all the plan's launches and for all the edits.
std::string commit_lines(const TunedProgram& program) {
  std::size_t changed = 0;
  std::size_t exact = 0;
  bool has_edit = false;
  bool wraps_body = false;
  for (const TunedKernel& tuned : program.kernels) {
    changed += tuned.better ? 1 : 0;
    exact += tuned.better && is_exact(tuned.better->verdict) ? 1 : 0;
    if (!tuned.source_change) continue;
    has_edit = true;
    wraps_body = wraps_body || tuned.source_change->offer.config.settings.variant.remaps_blocks();
  }
  if (changed == 0 && !has_edit) return {};
  std::vector<std::string> sentences;
  if (exact > 0)
    sentences.push_back(
        fmt::format("{} proved to give the same results, bit for bit.",
                    exact == changed ? "The plan is" : "Where its row does not say otherwise, a launch is"));
  sentences.emplace_back(
      has_edit ? "The page and the JSON have each edit in full, and what its proof assumes. `apply` checks "
                 "that. An edit does not, and is compiled anew, so its last bits may differ."
               : "The page and the JSON say what each proof assumes, and how to make the gain permanent.");
  if (wraps_body) sentences.emplace_back(kWrappedBodyWarning);
  return paragraph(join(sentences, " "), 0);
}

}  // namespace

std::string warning_lines(const ProgramProfile& profile) {
  std::string text;
  for (const std::string& warning : profile.warnings) text += paragraph("Warning: " + warning);
  if (profile.exit.status != 0)
    text += fmt::format("Warning: the program ended with status {}\n", profile.exit.status);
  return text;
}

std::string shares_text(const ProgramProfile& profile) {
  return paragraph(run_sentence(profile)) + to_text(share_table(profile)) + closing_lines(profile);
}

std::string profile_text(const ProgramProfile& profile) {
  std::string text = '\n' + warning_lines(profile) + paragraph(run_sentence(profile));
  if (profile.kernels.empty()) return text;
  Table table = share_table(profile);
  const auto listed = std::span(profile.kernels).first(table.rows.size());
  const bool has_resources = std::ranges::any_of(
      listed, [](const KernelShare& kernel) { return kernel.group.resources.has_value(); });
  if (has_resources)
    table.columns.insert(table.columns.end(), {{"regs", Align::right}, {"local", Align::right}});
  table.columns.push_back({"captured"});
  const Footnotes footnotes(
      map_to_vector(listed, [](const KernelShare& kernel) { return kernel.group.obstacle; }));
  std::vector<CapturedLaunch> captures;
  for (auto row = table.rows.begin(); const KernelShare& kernel : listed) {
    const auto& resources = kernel.group.resources;
    if (has_resources)
      row->insert(row->end(), {resources ? std::to_string(resources->registers) : "-",
                               resources ? format_count(resources->local_bytes) + " B" : "-"});
    row++->push_back(captured_text(kernel.group, footnotes));
    captures.insert(captures.end(), kernel.group.captures.begin(), kernel.group.captures.end());
  }
  text += '\n' + to_text(table) + footnotes.text() + closing_lines(profile);
  if (captures.empty()) return text;
  return text + '\n' +
         paragraph(fmt::format("The captures take {} in {}. They hold the program's data.",
                               format_bytes(static_cast<double>(bytes_on_disk(captures))),
                               profile.folder.string()));
}

std::string tuned_program_text(const TunedProgram& program, const std::filesystem::path& plan) {
  const ProgramProfile& profile = program.profile;
  if (profile.kernels.empty()) return profile_text(profile);
  const std::string late = out_of_time_sentence(program);
  std::string text = '\n' + (late.empty() ? "" : paragraph(late, 0)) + warning_lines(profile) +
                     paragraph(run_sentence(profile), 0) + '\n' + tuned_rows(program) + '\n' +
                     paragraph(gain_sentence(program), 0);
  if (const std::string host = host_limit_sentence(program); !host.empty()) text += paragraph(host, 0);
  if (!program.plan().entries.empty())
    text += fmt::format("To run it so:\n  {}\n", printable(apply_command(program, plan)));
  return text + commit_lines(program);
}

}  // namespace ubench
