#pragma once

#include <set>

#include "ubench/trace/program.hpp"

namespace ubench {

/// How a step is run, where its Op does not say.
enum class Form : std::uint8_t {
  nothing,
  arithmetic,
  not_computed,  ///< A function of its inputs alone, whose results are made up.
  access,
  special_register,
  block_barrier,
  warp_wide,
  matrix,
  control,
  trap,
  unsupported,
};

/// Steps that the same threads run together. Only the last may branch or wait.
struct Segment {
  int first = 0;
  int end = 0;
  int next = kNone;
  int taken = kNone;
};

/// A program as whole blocks run it.
struct ExactProgram {
  /// Throws as `compile_program` does.
  ExactProgram(const Kernel& kernel, const std::vector<Argument>& arguments, const ThreadAxes& axes);

  Program program;
  /// Threads always run the first segment that any waits for, so they meet again after a branch or a loop.
  std::vector<Segment> segments;
  std::vector<Form> forms;                 ///< By step.
  std::vector<std::vector<int>> released;  ///< By step: registers that are never read after it.
  std::vector<bool> is_used;               ///< By register: it reaches memory, a branch or another thread.
  std::vector<bool> is_surely_used;        ///< By register: it does so, and no select can drop it on the way.
  std::vector<bool> may_write;             ///< By region.
  std::set<int> per_block;                 ///< Regions whose size follows the launch.
};

}  // namespace ubench
