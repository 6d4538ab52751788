#include <fmt/core.h>

#include "reports/numbers.hpp"
#include "reports/program/phrases.hpp"
#include "reports/program/program_report.hpp"
#include "reports/table.hpp"
#include "ubench/capture/program/folder.hpp"

namespace ubench {

/// The build generates its definition, from page.css.
std::string_view page_style();

namespace {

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

/// The bar is the kernel's share, and its light end is what the better launch saves.
std::string kernel_rows(const TunedKernel& tuned, double largest_share) {
  const auto width = [&](double share) { return 100 * share / std::max(largest_share, 1e-9); };
  return fmt::format(
      R"(<tbody><tr><th scope="row">{}</th><td class="right">{}</td><td class="bar"><i style="width:{:.1f}%"></i><i class="saved" style="width:{:.1f}%"></i></td><td>{}</td><td>{}</td><td class="right">{}</td></tr>
<tr><td colspan="6" class="why">{}{}</td></tr></tbody>
)",
      html_text(tuned.kernel.name), share_text(tuned.kernel), width(tuned.kernel.share - tuned.saved_share()),
      width(tuned.saved_share()), html_text(launch_now_text(tuned.kernel)),
      tuned.better ? html_text(better_launch_text(*tuned.better)) : "-",
      tuned.better ? format_ratio(tuned.better->entry.gain) : "-", html_text(why_text(tuned)),
      tuned.better ? "<pre>" + html_text(edit_advice(*tuned.better)) + "</pre>" : "");
}

}  // namespace

std::string tuned_program_html(const TunedProgram& program, const std::filesystem::path& plan) {
  const ProgramProfile& profile = program.profile;
  std::string warnings;
  for (const std::string& warning : profile.warnings) warnings += "<li>" + html_text(warning) + "</li>";
  std::string rows;
  for (const TunedKernel& tuned : std::span(program.kernels).first(listed_kernels(profile)))
    rows += kernel_rows(tuned, profile.kernels.front().share);
  return fmt::format(
      R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>ubench: {0}</title>
<style>
{1}</style>
</head>
{8}
<header><h1>{0}</h1><p>{2}</p></header>
<section class="card"><h2>{3}</h2>{4}</section>
<ul id="caveats">{5}</ul>
<main class="card scrolls"><table>
<thead><tr><th>kernel</th><th class="right">share</th><th></th><th>launch now</th><th>better launch</th><th class="right">gain</th></tr></thead>
{6}</table></main>
<footer>A bar is a kernel's share of the GPU's time, and its light end is what the better launch saves. Gains are measured in replays of captured launches. ~ marks an estimated share of a graph. {7}</footer>
</body>
</html>
)",
      html_text(shell_words(profile.command)), page_style(), html_text(run_sentence(profile)),
      html_text(gain_sentence(program)),
      program.plan().entries.empty() ? "" : "<pre>" + html_text(apply_command(program, plan)) + "</pre>",
      warnings, rows, unlisted_sentence(profile), kReportMark);
}

}  // namespace ubench
