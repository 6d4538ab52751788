#pragma once

#include <map>

#include "tools/benchmarks/generated/kernel.hpp"
#include "ubench/kernel/argument.hpp"
#include "ubench/kernel/verdict.hpp"

namespace ubench::generated {

using Words = std::vector<std::uint32_t>;
/// `out`, `in` and `index`.
using Buffers = std::array<Words, 3>;

struct ConstantArray {
  ScalarType type;
  Words words;
};

/// All that a generated kernel is given.
struct Inputs {
  enum Scalar : std::uint8_t { nx, ny, nz, pitch, mode, seed, a, count };

  Buffers buffers;
  std::array<std::uint32_t, count> scalars{};
  std::map<std::string, ConstantArray> constants;  ///< Those that the kernel names.
  bool is_float = false;
  bool is_aliased = false;  ///< `in` points to `out`.

  std::vector<Argument> arguments() const;
  std::vector<Symbol> symbols() const;
};

/// "nx=2400 ... mode=2".
std::string to_string(const Inputs& inputs);

enum class Data : std::uint8_t {
  small,   ///< Integers of one digit, whose sums are exact as floats too.
  wide,    ///< Any integer; floats of either sign, over twelve orders of magnitude.
  spikes,  ///< Small, with a wide one here and there.
};

/// Small data, and zero for the mode and the flags, so that no rare path is taken.
Inputs judged_inputs(const GeneratedKernel& kernel, Dice& dice);
/// With the judged sizes and no aliasing.
Inputs fresh_inputs(const GeneratedKernel& kernel, Data data, Dice& dice);
void draw_sizes(Inputs& inputs, const GeneratedKernel& kernel, Dice& dice);

/// Moves each scalar to the nearest value that the proof allows, where a wrong bound shows best.
void clamp_to(Inputs& inputs, const Proof& proof);
/// `extent` replaces the one that the proof was asked about, if it is set.
bool meets(const Inputs& inputs, const Proof& proof, const std::optional<Extent>& extent);

}  // namespace ubench::generated
