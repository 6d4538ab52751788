#pragma once

#include <memory>

#include "ubench/trace/program.hpp"

namespace ubench {

/// How a step is run, where its Op does not say.
enum class Form : std::uint8_t {
  nothing,
  arithmetic,
  hashed,  ///< A function of its inputs that is not computed: its results get tags, and made-up bits.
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
  std::vector<Form> forms;                 ///< By step, like the next three.
  std::vector<std::uint64_t> opcodes;      ///< Hashed.
  std::vector<std::vector<int>> released;  ///< Registers that are never read after it.
  std::vector<int> stored_buffers;         ///< The one region that it stores to, other than a flag; or kNone.
  std::vector<bool> is_read;               ///< By register.
  std::vector<bool> is_used;               ///< By register: it reaches memory, a branch or another thread.
  std::vector<bool> is_surely_used;        ///< By register: it does so, and no select can drop it on the way.
  std::vector<bool> varies;                ///< By register: from thread to thread, or with the data.
  std::vector<bool> is_loaded;             ///< By register: it only ever holds what a load or a shuffle gave.
  std::vector<int> writers;                ///< By register, how many steps write it.
  std::vector<bool> may_write;             ///< By region.
  std::vector<int> per_block;              ///< Regions whose size follows the launch.
  bool threads_cooperate = false;          ///< Through shared memory, barriers or warp-wide instructions.
};

}  // namespace ubench
