#pragma once

#include <vector>

#include "ubench/ptx/function.hpp"

namespace ubench::ptx {

/// By register, the instructions that write it and those that read it, ascending and each once.
struct DefUse {
  explicit DefUse(const Function& function);

  std::vector<std::vector<int>> writers;
  std::vector<std::vector<int>> readers;

  /// None unless there is exactly one.
  int only_writer(int reg) const { return writers[reg].size() == 1 ? writers[reg].front() : kNone; }
};

}  // namespace ubench::ptx
