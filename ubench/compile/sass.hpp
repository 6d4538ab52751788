#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// A kernel's machine code, as nvdisasm lists it.

namespace ubench {

inline constexpr int kScoreboards = 6;

struct SassInstruction {
  std::string opcode;  ///< With its modifiers: "LDG.E.64".
  bool is_predicated = false;
  int ptx_line = 0;  ///< Of the instruction that it was made from.
  int target = -1;   ///< The instruction that a branch or a call goes to.
  /// It is part of a routine of ptxas's own, such as the slow path of a division, and has no PTX.
  bool is_builtin = false;

  int stall_cycles = 0;        ///< Before the warp's next instruction.
  int scoreboard = -1;         ///< The one that is held until its result is there.
  std::uint8_t waits_for = 0;  ///< Scoreboards, as bits.

  /// The opcode without its modifiers.
  std::string_view name() const { return std::string_view(opcode).substr(0, opcode.find('.')); }
};

using Sass = std::vector<SassInstruction>;

/// From `nvdisasm -c -gp -hex`, for Turing and later.
Sass parse_sass(std::string_view listing);

}  // namespace ubench
