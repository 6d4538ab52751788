#include <fmt/core.h>

#include "reports/numbers.hpp"
#include "reports/program/figure_text.hpp"
#include "reports/program/phrases.hpp"
#include "reports/program/program_report.hpp"
#include "reports/program/roofline.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/capture/program/folder.hpp"

namespace ubench {

/// The build generates its definition, from page.css.
std::string_view page_style();

namespace {

/// Nothing if the text is empty.
std::string html_element(std::string_view tag, std::string_view text, std::string_view classes = {}) {
  if (text.empty()) return {};
  return fmt::format("<{0}{1}>{2}</{0}>", tag, classes.empty() ? "" : fmt::format(R"( class="{}")", classes),
                     html_text(text));
}

/// Text that its column cuts off shows under the pointer.
std::string cut_cell(std::string_view text, std::string_view classes = {}) {
  return fmt::format(R"(<span class="{0}" title="{1}">{1}</span>)", classes, html_text(text));
}

std::string figure_cells(const KernelFigures& figures) {
  const auto& resources = figures.resources;
  const auto& counted = figures.counted;
  return html_element("span", resources ? std::to_string(resources->registers) : "-", "right") +
         html_element("span", resources ? format_count(resources->local_bytes) : "-", "right") +
         html_element("span", figures.occupancy ? format_percent(figures.occupancy->fraction) : "-",
                      "right") +
         html_element("span", counted ? fmt::format("{}{} {}", counted->roof.is_estimated ? "~" : "",
                                                    format_percent(counted->share_of_ceiling), counted->unit)
                                      : "-");
}

std::string edit_section(const TunedKernel& tuned) {
  std::string html = html_element("p", no_edit_sentence(tuned));
  const auto& change = tuned.source_change;
  if (change) html += html_element("h3", edit_heading(*change));
  html += html_element("pre", edit_advice(tuned));
  if (!change) return html;
  if (change->offer.config.settings.variant.remaps_blocks()) html += html_element("p", kWrappedBodyWarning);
  return html + html_element("p", verdict_sentences(change->offer.verdict), "quiet");
}

/// The bar is the kernel's share, and its light end is what the better launch saves.
std::string kernel_row(const TunedKernel& tuned, std::size_t number, const std::string& name,
                       double largest_share) {
  const auto width = [&](double share) { return 100 * share / std::max(largest_share, 1e-9); };
  std::string details =
      html_element("p", tuned.kernel.name, "line quiet") + html_element("p", figures_line(tuned.figures)) +
      html_element("p", figure_details(tuned.figures)) +
      html_element("p", tuned.better ? fmt::format("From {} to {}. {}", launch_now_text(tuned.kernel),
                                                   better_launch_text(tuned), why_text(tuned))
                                     : why_text(tuned));
  for (const std::string& advice : advice_for(tuned)) details += html_element("p", advice);
  return fmt::format(
      R"(<details><summary><span>{}</span>{}<span class="right">{}</span><span class="bar"><i style="width:{:.1f}%"></i><i class="saved" style="width:{:.1f}%"></i></span>{}{}{}<span class="right">{}</span></summary>
<div>{}{}</div></details>
)",
      number, cut_cell(name), share_text(tuned.kernel), width(tuned.kernel.share - tuned.saved_share()),
      width(tuned.saved_share()), figure_cells(tuned.figures), cut_cell(launch_now_text(tuned.kernel)),
      cut_cell(better_launch_text(tuned) + (tuned.advice.empty() ? "" : ", see advice"),
               tuned.better ? "" : "quiet"),
      tuned.better ? format_ratio(tuned.better->entry.gain) : "-", details, edit_section(tuned));
}

std::string roofline_card(std::span<const TunedKernel> kernels, std::span<const std::string> names) {
  const std::string svg = roofline_svg(kernels, names);
  const bool is_estimated = std::ranges::any_of(kernels, [](const TunedKernel& tuned) {
    return tuned.figures.counted && tuned.figures.counted->roof.is_estimated;
  });
  const std::string note = svg.empty()
                               ? "No kernel's FLOPs were counted."
                               : fmt::format(
                                     "Each point is a replay of the program's own launch, under {} ceilings. "
                                     "Orange ones are FP64. "
                                     "FLOPs are an upper bound: each instruction of the pipe counts as an "
                                     "FMA. A kernel whose data stays "
                                     "in L2 lies to the right, and one that uses tensor cores has no point.",
                                     is_estimated ? "estimated" : "measured");
  return fmt::format(R"(<figure class="card"><h2>Roofline</h2>{}{}</figure>)", svg,
                     html_element("p", note, "note"));
}

}  // namespace

std::string tuned_program_html(const TunedProgram& program, const std::filesystem::path& plan) {
  const ProgramProfile& profile = program.profile;
  std::string warnings = html_element("li", out_of_time_sentence(program));
  for (const std::string& warning : profile.warnings) warnings += html_element("li", warning);
  const auto listed = std::span(program.kernels).first(listed_kernels(profile));
  const std::vector<std::string> names = names_in(program);
  std::string rows;
  for (std::size_t at = 0; at < listed.size(); ++at)
    rows += kernel_row(listed[at], at + 1, names[at], profile.kernels.front().share);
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
<header><h1 class="line" title="{0}">{0}</h1><p>{2}</p></header>
<ul id="caveats">{5}</ul>
<section class="card"><h2>{3}</h2>{4}</section>
<main><section class="card scrolls">
<div class="heads"><span></span><span>kernel</span><span class="right">share</span><span></span><span class="right">regs</span><span class="right">local</span><span class="right">occ.</span><span>of its ceiling</span><span>launch now</span><span>better launch</span><span class="right">gain</span></div>
{6}</section>
{9}</main>
<footer>Open a row for its reasons and its edit. A bar's light end is what the better launch saves, as measured in replays. Local is a thread's bytes of spills or stack. ~ marks an estimate, and +N other grids. {7}</footer>
</body>
</html>
)",
      html_text(shell_words(profile.command)), page_style(), html_text(run_sentence(profile)),
      html_text(trim(gain_sentence(program) + ' ' + host_limit_sentence(program))),
      program.plan().entries.empty() ? "" : html_element("pre", apply_command(program, plan)), warnings, rows,
      unlisted_sentence(profile), kReportMark, roofline_card(listed, names));
}

}  // namespace ubench
