#pragma once

#include <span>

#include "ubench/verify/effects.hpp"
#include "ubench/verify/exact_program.hpp"

namespace ubench {

/// Why a launch that agrees with these runs of the reference may be wrong all the same.
std::optional<Diagnostic> why_agreement_is_weak(const ExactProgram& exact,
                                                std::span<const std::shared_ptr<const Effects>> runs,
                                                const Faults& faults);

}  // namespace ubench
