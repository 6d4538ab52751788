#pragma once

// A kernel's IR as the interpreters run it: bound to its memory and to costs, with every operand a register.

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "geometry/diagnostic.hpp"
#include "ubench/analysis/kernel_info.hpp"
#include "ubench/trace/architecture.hpp"
#include "ubench/trace/memory.hpp"
#include "ubench/trace/thread_axes.hpp"
#include "ubench/trace/work.hpp"

namespace ubench {

// clang-format off
enum class Op : std::uint8_t {
  move, convert, select, compare, pack, unpack,
  add, subtract, multiply, multiply_high, multiply_add, divide, remainder, minimum, maximum, absolute,
  add_distance, negate,
  bit_and, bit_or, bit_xor, bit_not, shift_left, shift_right, funnel_left, funnel_right,
  extract_bits, insert_bits, permute_bytes, count_ones, count_leading_zeros, find_top_bit, reverse_bits,
  root, inverse_root, reciprocal, sine, cosine, exp2, log2, tanh, copy_sign,
  load, store, atomic, barrier, branch, exit,
  opaque,  ///< Its results stand in as copies of its first input.
};
// clang-format on

enum class Rounding : std::uint8_t { none, nearest, zero, down, up };

/// The outcomes for which a comparison holds, as bits.
enum Outcome : std::uint8_t { kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8 };

using ptx::kNone;

/// The source of a step that only helps another.
const ptx::Instruction& no_instruction();

struct Step {
  Op op = Op::opaque;
  ScalarType type = ScalarType::u32;  ///< Of the inputs.
  ScalarType result_type = ScalarType::u32;
  std::vector<int> results;
  std::vector<int> inputs;  ///< An access has its address first.
  int guard = kNone;
  bool guard_negated = false;

  std::uint8_t outcomes = 0;
  Rounding rounding = Rounding::none;  ///< To a whole number.
  bool saturates = false;
  bool shuffles = false;

  Space space = Space::generic;
  std::int64_t offset = 0;
  int bytes = 0;
  bool read_only = false;
  bool bypasses_l1 = false;
  bool swaps_if_equal = false;
  bool has_uniform_address = false;  ///< Of an atomic: ptxas can see that all lanes have the same.
  bool repeats_load = false;         ///< ptxas merges it with an earlier one.

  int target = kNone;  ///< A branch's: first a step, and once there are blocks, a block.
  bool keeps_loop_rolled = false;
  Work cost;

  std::optional<Diagnostic> warning;  ///< Why predictions are less sure if this step runs.
  bool warns_if_needed = true;        ///< Only if its results are needed.

  bool needed = false;         ///< Its results decide an address or a branch.
  std::vector<int> last_uses;  ///< Registers that are never read after it.

  const ptx::Instruction* source = &no_instruction();
  Rounding direction = Rounding::none;  ///< Of a float result's last bit.
  bool clamps_at_zero = false;
  bool flushes_denormals = false;
  bool has_24_bit_inputs = false;
  /// Of a `prmt` with a mode: 16 bits for each of the four values of its operand.
  std::uint64_t selectors = 0;
  bool negates_input = false;  ///< A predicate among its inputs has a '!'.

  int line = 0;            ///< Of the PTX,
  int function = 0;        ///< and that at which its function starts.
  bool is_called = false;  ///< That function is not the kernel.

  bool is_access() const { return op == Op::load || op == Op::store || op == Op::atomic; }
};

/// Steps that run together. Only the last may branch.
struct BasicBlock {
  int first = 0;
  int end = 0;
  int next = kNone;   ///< Where control falls through to.
  int taken = kNone;  ///< Where the branch goes.
  int loop = kNone;   ///< The innermost one.
  int dominator = kNone;
  /// Registers that are never read after it, or after the outermost loop that it heads.
  std::vector<int> last_uses;
  Work cost;
};

struct Loop {
  int header = 0;
  int parent = kNone;
  int exit = kNone;                ///< A block just outside.
  std::vector<int> exit_compares;  ///< The steps that decide when it ends.
  std::vector<int> carried;        ///< Steps whose results are handed from one trip to the next.
};

/// Registers with these numbers hold x, and the two after each hold y and z.
enum SpecialRegister : int { kThreadIndex = 0, kBlockSize = 3, kBlockIndex = 6, kGridSize = 9, kLaneId = 12 };

struct Program {
  std::shared_ptr<const KernelInfo> code;
  std::vector<Step> steps;
  int registers = 0;
  std::vector<ptx::Sources> sources;  ///< By register, what it is computed from.
  std::vector<std::pair<int, std::uint64_t>> constants;
  AddressSpace memory;

  std::vector<BasicBlock> blocks;
  std::vector<int> order;  ///< The reachable blocks, each after all that lead to it other than by a loop.
  std::vector<Loop> loops;

  bool inside(int block, int loop) const;
};

/// Throws InputError for PTX that is malformed or too long. The kernel must outlive the result.
Program compile_program(const Kernel& kernel, const Architecture& architecture = {},
                        const ThreadAxes& axes = {});

// The stages of `compile_program`.
Program bind_kernel(const Kernel& kernel, const Architecture& architecture, const ThreadAxes& axes = {});
/// `wanted` are registers to compute besides those that decide an address or a branch.
void mark_needed_steps(Program& program, const std::vector<int>& wanted = {});
void cost_blocks(Program& program, const Architecture& architecture);

}  // namespace ubench
