#pragma once

#include <string>
#include <vector>

#include "ubench/kernel/argument.hpp"
#include "ubench/ptx/module.hpp"

namespace ubench {

struct Fit {
  std::string problem;  ///< It names the first parameter that its argument does not fit. Empty if all fit.
  int exact = 0;  ///< How many arguments have their parameter's very type, which decides among overloads.
};

Fit fit_of(const PtxFunction& entry, const std::vector<Argument>& arguments);

}  // namespace ubench
