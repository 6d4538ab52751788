#pragma once

// What may make a value differ from thread to thread, or from launch to launch.

#include <cstdint>
#include <functional>
#include <vector>

#include "ubench/ptx/instruction.hpp"

namespace ubench::ptx {

/// A set of `Source`s.
using Sources = std::uint32_t;

/// Those with an axis are shifted left by it.
enum Source : Sources {
  kTid = 1U << 0,
  kCtaid = 1U << 3,
  kNtid = 1U << 6,
  kNctaid = 1U << 9,
  kMemory = 1U << 12,  ///< A load, other than of a parameter or a constant.
  /// Anything else that may differ between threads: a lane number, a clock, local memory, the result of an
  /// atomic, of a warp-wide instruction, of a call or of what is not understood.
  kThreadState = 1U << 13,
};

constexpr Sources all_axes(Source source) { return source * 7U; }
inline constexpr Sources kVariesInBlock = all_axes(kTid) | kThreadState;

/// Of what the instruction reads other than registers.
Sources own_sources(const Instruction& instruction);

/// Where sources enter, and how they spread from what an instruction reads to what it writes.
struct Spreading {
  std::function<Sources(int at)> own;
  /// Those of its inputs' sources that the instruction's results have too. All, if it is empty.
  std::function<Sources(int at)> passes{};
  bool through_branches = true;
  /// What is stored to memory that may be local or shared reaches every load from such memory.
  bool through_memory = false;
};

/// An over-approximation: a register has the sources of all its writers.
struct Uniformity {
  /// Through data, and through each branch that decides on a writer, if it is live where the paths meet
  /// again.
  std::vector<Sources> of_register;
  std::vector<Sources> of_instruction;  ///< Of its inputs and its guard.
  std::vector<Sources> of_block;        ///< Of the branches that decide whether and how often it runs.
};

}  // namespace ubench::ptx
