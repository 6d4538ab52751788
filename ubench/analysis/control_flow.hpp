#pragma once

// analysis/: facts about a `ptx::Function`. This file has its basic blocks, loops and dominators.

#include <vector>

#include "ubench/ptx/function.hpp"

namespace ubench::ptx {

/// Instructions that run together. Only the last may branch or end the thread.
struct BasicBlock {
  int first = 0;
  int end = 0;
  int next = kNone;                 ///< Where control falls through to.
  std::vector<int> taken{};         ///< The blocks of the branch's `targets`, in their order.
  std::vector<int> successors{};    ///< `taken` and then `next`, each once.
  std::vector<int> predecessors{};  ///< The reachable ones.
  bool may_end = false;             ///< The thread may end at its last instruction.

  int position = kNone;   ///< In `ControlFlow::order`. None if it cannot be reached.
  int loop = kNone;       ///< The innermost one.
  int dominator = kNone;  ///< The nearest other block that every path to it passes.
  /// The nearest other block that every path from it to the thread's end passes. None where paths meet only
  /// by ending, or never end.
  int post_dominator = kNone;
};

struct Loop {
  int header = 0;
  int parent = kNone;
  int depth = 1;
  std::vector<int> blocks{};  ///< With those of inner loops, in reverse post-order: the header is first.
};

/// Where control may go from one instruction.
struct Transfer {
  std::vector<int> targets{};
  bool falls_through = true;
  bool may_end = false;
};

struct ControlFlow {
  /// The last instruction must not fall through. Throws InputError for loops nested more than 64 deep.
  explicit ControlFlow(const std::vector<Transfer>& code);

  std::vector<BasicBlock> blocks;  ///< In the order of the text. The first is the entry.
  std::vector<int> block_of;       ///< By instruction.
  std::vector<int> order;          ///< The reachable blocks in reverse post-order.
  std::vector<Loop> loops;         ///< Each after its parent. Back edges to one header make one loop.
  bool is_irreducible = false;     ///< Some loop can be entered other than at its header.

  /// True for any block if `loop` is none.
  bool is_inside(int block, int loop) const;
  /// The blocks that can run after `block` and before its post-dominator: those that its branch decides on.
  /// In a loop that it ends, itself too. Ascending.
  std::vector<int> region(int block) const;
  /// The instructions of those blocks, ascending.
  std::vector<int> decided_by(int block) const;
  /// By block, whether it is one of `starts` or can run after one, on a path that does not go on from `last`.
  std::vector<bool> reached_from(std::vector<int> starts, int last = kNone) const;
};

}  // namespace ubench::ptx
