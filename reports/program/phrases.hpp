#pragma once

// What the terminal, the JSON and the page all say of a program.

#include "reports/program/kernel_names.hpp"
#include "ubench/capture/program/tune_program.hpp"

namespace ubench {

/// For a POSIX shell.
std::string shell_words(std::span<const std::string> words);
/// For an element or a quoted attribute.
std::string html_text(std::string_view text);

/// The `distinct_names` of its kernels.
std::vector<std::string> names_in(const TunedProgram& program);
/// "<<<128x64, 32x8>>>", with the dynamic shared memory if there is any.
std::string shape_text(const LaunchShape& shape);
/// Its launch if that changes, and its variant.
std::string entry_text(const PlanEntry& entry);
/// The grid that took most time, and how many others there were.
std::string launch_now_text(const KernelShare& kernel);
/// Its shape, if that changes, and its variant. Without one, "none" if the search ended, or else why not in a
/// few words.
std::string better_launch_text(const TunedKernel& tuned);
/// "~" marks an estimate.
std::string share_text(const KernelShare& kernel);

/// Its search was cut short, or never began.
bool lacked_time(const TunedKernel& tuned);
/// Which kernels the time ran out for. Empty if none.
std::string out_of_time_sentence(const TunedProgram& program);
/// How long the run and its kernels took and the GPU sat idle, or why no kernel was seen.
std::string run_sentence(const ProgramProfile& profile);
std::string gain_sentence(const TunedProgram& program);
/// Empty unless the host is the limit.
std::string host_limit_sentence(const TunedProgram& program);

/// Sentences: why there is no better launch, what narrowed the search, and why nothing was counted.
std::vector<std::string> remarks_on(const TunedKernel& tuned);
std::vector<std::string> advice_for(const TunedKernel& tuned);
/// As one line.
std::string verdict_sentences(const LaunchVerdict& verdict);
/// In full: why the launch is faster, or why there is none.
std::string why_text(const TunedKernel& tuned);

/// Why the plan's launch has no edit. Empty if it has one, or if there is no such launch.
std::string no_edit_sentence(const TunedKernel& tuned);
/// "Edit", or what the edit gains where it is not the plan's launch.
std::string edit_heading(const SourceChange& change);
inline constexpr std::string_view kWrappedBodyWarning =
    "Before you wrap a body, check that no function that it calls reads blockIdx, threadIdx, blockDim or "
    "gridDim itself: a capture does not show that.";
/// The source edit or command that makes the gain permanent. Empty if there is no gain.
std::string edit_advice(const TunedKernel& tuned);
std::string apply_command(const TunedProgram& program, const std::filesystem::path& plan);

/// How many kernels get a row. The rest are small and were not captured, and share one line.
std::size_t listed_kernels(const ProgramProfile& profile);
std::string unlisted_sentence(const ProgramProfile& profile);

}  // namespace ubench
