#pragma once

#include <initializer_list>
#include <string_view>
#include <vector>

#include "ubench/kernel/element.hpp"
#include "ubench/ptx/module.hpp"
#include "ubench/trace/architecture.hpp"
#include "ubench/trace/work.hpp"

namespace ubench {

/// The type that a modifier such as "s32" names. Bits count as unsigned.
std::optional<ScalarType> type_named(std::string_view word);

/// "ld.global.v2.f32", taken apart. It refers to the text.
struct Opcode {
  explicit Opcode(std::string_view whole);

  bool is(std::initializer_list<std::string_view> names) const;
  bool has(std::string_view modifier) const;

  std::string_view text;
  std::string_view name;
  std::vector<std::string_view> modifiers;
  ScalarType first_type = ScalarType::u32;  ///< The result's, where two are named. Bits count as unsigned.
  ScalarType type = ScalarType::u32;
  bool packed = false;  ///< Two 16-bit floats in a register.
  int vector_size = 1;
};

/// What the assembler typically makes of the instruction. `chain` is its latency in dependent additions.
Work instruction_cost(const Opcode& opcode, const PtxInstruction& instruction,
                      const Architecture& architecture);

}  // namespace ubench
