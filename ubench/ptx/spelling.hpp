#pragma once

// From an instruction's words to its typed fields.

#include <optional>

#include "ubench/ptx/instruction.hpp"

namespace ubench::ptx {

/// Without operands. It is understood if the table allows all its words.
Instruction read_spelling(std::string_view spelling);

/// Whether the first operand is what it writes. For an unknown opcode, that is a guess.
bool writes_first_operand(const Instruction& instruction);

/// Whether the table has its list of operands, and each is known.
bool has_known_operands(const Instruction& instruction);

/// "-4", "0x1FU", "0f3F800000" or "1.5". Nothing for other text.
std::optional<Operand> read_literal(std::string_view text);
/// The same number as a floating one of this type, which is f32 or f64.
Operand as_floating(const Operand& literal, Type type);

/// Nothing unless the name is one of a special register that the table knows.
std::optional<Operand> read_special(std::string_view name);

std::optional<StateSpace> space_named(std::string_view word);

}  // namespace ubench::ptx
