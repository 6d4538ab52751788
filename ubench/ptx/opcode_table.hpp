#pragma once

// The one table of PTX's instructions.

#include <array>

#include "ubench/ptx/opcode.hpp"

namespace ubench::ptx {

struct OpcodeRow {
  std::string_view name;
  Opcode opcode = Opcode::unknown;
  OpcodeClass kind = OpcodeClass::unknown;
  /// The lists of operands that it takes, a letter for each.
  /// Results: `d` a register or `_`; `D` that or a vector; `q` a predicate after a '|'.
  /// Inputs: `a` a value; `A` that or a vector; `p` a predicate, which may be negated; `i` an integer;
  /// `m` an address; `t` a texture or a surface with coordinates. A list that is `-` is empty.
  std::string_view forms{};
  std::string_view type_counts = "1";  ///< How many types it may name, a digit for each count.
  /// The modifiers that it may have. A name with '$' stands for a group of them.
  std::string_view words{};
};

/// The row with the longest name that starts the spelling. Its opcode is unknown if there is none.
const OpcodeRow& row_for(std::string_view spelling);

bool allows_word(const OpcodeRow& row, std::string_view word);

/// m, n and k of a word such as "m16n8k16". All are 0 for other words.
std::array<int, 3> matrix_shape_named(std::string_view word);

}  // namespace ubench::ptx
