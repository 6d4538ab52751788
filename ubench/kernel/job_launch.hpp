#pragma once

// The parts of a job that say how its launches differ. Flags and job files both set them here. Each throws
// InputError, which starts with `what` where it takes one.

#include <span>

#include "ubench/kernel/argument_spec.hpp"

namespace ubench {

/// One to three expressions, apart or with commas between them.
void set_grid(KernelJob& job, std::span<const std::string> sides, std::string_view what);
void set_cluster(KernelJob& job, std::span<const std::string> sides, std::string_view what);
/// A number, or an expression.
void set_shared_bytes(KernelJob& job, std::string_view text, std::string_view what);
/// "NAME=V1,V2". It replaces one of the same name.
void set_parameter(KernelJob& job, std::string_view text, std::string_view what);
Grid parse_grid(std::string_view text, std::string_view what);

/// Comes after those, and after the reference, the macros and any extent are set. It derives the extent if
/// there is none, and checks the expressions.
void complete_launch(KernelJob& job);

/// Comes last. Those that name the block or a parameter also go into the job's rule.
void set_arguments(KernelJob& job, std::span<const std::string> specs, const ArraySource& arrays);

/// Each "NAME=SPEC" replaces one of the same name.
void set_symbols(KernelJob& job, std::span<const std::string> specs, const ArraySource& arrays);

/// The block with the first value of each parameter.
Config shipped_config(const KernelJob& job, Shape block);

/// An argument that follows the grid through `waves` or `sms` is right only at the grid that the rule gives.
/// Throws InputError if the reference has another. The rule must have the device's SM count.
void require_reference_on_rule(const KernelJob& job);

/// Whether each block, or each value of this parameter, needs a compilation of its own.
bool compiles_each_block(const KernelJob& job);
bool changes_code(const KernelJob& job, const Tunable& parameter);

/// The job as it is compiled for this config: with its template arguments and its macros.
KernelJob job_at(KernelJob job, const Config& config);

}  // namespace ubench
