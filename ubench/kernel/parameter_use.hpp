#pragma once

#include <optional>
#include <vector>

#include "ubench/analysis/kernel_info.hpp"
#include "ubench/kernel/element.hpp"

namespace ubench {

/// What the code suggests that a parameter is. It serves only for a first guess at an argument.
struct ParameterGuess {
  std::optional<ScalarType> accessed{};  ///< The type in memory, if it is the base of an address.
  bool is_offset = false;                ///< It is only ever added to a thread's index.
};

/// For each of the kernel's parameters.
std::vector<ParameterGuess> guess_parameters(const KernelInfo& info);

}  // namespace ubench
