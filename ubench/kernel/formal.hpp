#pragma once

#include <string>
#include <vector>

#include "ubench/kernel/argument.hpp"
#include "ubench/ptx/module.hpp"

namespace ubench {

/// The spelling of a pointer that only the PTX shows to be one.
inline constexpr std::string_view kUntypedPointer = "a pointer";

/// What is known of a kernel's parameter.
struct Formal {
  enum class Kind { pointer, value, either };

  std::string spelling;
  Kind kind = Kind::value;
  std::optional<ScalarType>
      type;  ///< Of the value, or of what is pointed to at last. Nothing if any will do.
  std::int64_t bytes = 0;
  int depth = 1;              ///< Of a pointer: 2 for `float**`.
  std::int64_t elements = 1;  ///< In what is pointed to: 4 for `float4*`, 64 for `float (*)[64]`.
};

/// Types come from the mangled name where it has them, and otherwise from what the PTX shows.
std::vector<Formal> formals_of(const PtxFunction& entry);
/// The same with these types, as C++ spells them, if there is one for each parameter.
std::vector<Formal> formals_of(const PtxFunction& entry, const std::vector<std::string>& types);

/// A part of a parameter or a variable, as the kernel uses it.
struct LoadedField {
  std::int64_t offset = 0;
  ScalarType type = ScalarType::u8;
  bool is_address = false;
  int texture_rank = 0;  ///< If it is a texture's handle.
};

/// Those that the entry loads at fixed offsets, in their order in `holder`.
std::vector<LoadedField> fields_loaded(const PtxFunction& entry, const PtxVariable& holder);

}  // namespace ubench
