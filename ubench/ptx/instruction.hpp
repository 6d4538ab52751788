#pragma once

#include <array>
#include <string>
#include <vector>

#include "ubench/ptx/opcode.hpp"

namespace ubench::ptx {

inline constexpr int kNone = -1;

struct Operand {
  enum class Kind : std::uint8_t {
    unknown,    ///< `text` has it. Its instruction is not understood.
    reg,        ///< `index`; for a predicate, `is_negated`.
    integer,    ///< `bits`, sign-extended to 64. WARP_SZ is one.
    floating,   ///< `bits`, in the format `type`, which is the instruction's where that is f32 or f64.
    special,    ///< `special` and `axis`; `text` is its name.
    variable,   ///< The address of `Function::variables[index]` in its own state space, plus `offset`.
    parameter,  ///< The address of the kernel's parameter `index`, plus `offset`.
    function,   ///< `Function::callees[index]`.
    sink,       ///< `_`
    vector,     ///< `{items}`
    address,    ///< `[items[0] + offset]`. That of a texture or surface has its coordinates as further items.
  };

  Kind kind = Kind::unknown;
  int index = kNone;
  bool is_negated = false;
  Special special = Special::unknown;
  int axis = 0;
  Type type = Type::none;
  std::uint64_t bits = 0;
  std::int64_t offset = 0;
  std::vector<Operand> items{};
  std::string text{};  ///< Of a register: the selector of a video instruction, such as ".b0".

  static Operand of_register(int index, bool is_negated = false) { return {Kind::reg, index, is_negated}; }
  static Operand of_integer(std::int64_t value) {
    return {.kind = Kind::integer, .bits = static_cast<std::uint64_t>(value)};
  }
  /// Of tid, ntid, ctaid or nctaid.
  static Operand of_special(Special special, int axis);

  bool is_register() const { return kind == Kind::reg; }
  bool is(Special wanted) const { return kind == Kind::special && special == wanted; }
  friend bool operator==(const Operand&, const Operand&) = default;
};

/// Calls `visit` with each operand in this one that is neither a vector nor an address.
template <class AnyOperand, class Visit>
void for_each_leaf(AnyOperand& operand, const Visit& visit) {
  if (operand.kind != Operand::Kind::vector && operand.kind != Operand::Kind::address) visit(operand);
  for (auto& item : operand.items) for_each_leaf(item, visit);
}

/// The same for a list of operands.
template <class Operands, class Visit>
void for_each_leaf_in(Operands& operands, const Visit& visit) {
  for (auto& operand : operands) for_each_leaf(operand, visit);
}

/// Whether `holds` is true of any of those leaves.
template <class Holds>
bool any_leaf(const std::vector<Operand>& operands, const Holds& holds) {
  bool is_found = false;
  for_each_leaf_in(operands, [&](const Operand& leaf) { is_found = is_found || holds(leaf); });
  return is_found;
}

/// A register may be wider than the type of a `ld`, `st` or `cvt`: a source is cut to the type, and a result
/// is extended as the type's sign says.
struct Instruction {
  Opcode opcode = Opcode::unknown;
  std::string
      spelling{};  ///< "ld.global.nc.v2.f32". With the operands it says all that the instruction does.

  /// The first type named, except that it is `pred` for `setp`, `testp` and `isspacep`, twice as wide for
  /// `.wide`, and u32 for `popc`, `clz` and `bfind`.
  Type result_type = Type::none;
  Type type = Type::none;     ///< The last type named: that of the inputs, or of the data in memory.
  std::vector<Type> types{};  ///< All that are named.
  int vector_size = 1;
  std::array<int, 3> matrix_shape{};  ///< m, n and k.
  StateSpace space = StateSpace::generic;
  Comparison comparison = Comparison::none;
  Rounding rounding = Rounding::none;
  Operation operation = Operation::none;
  Modifiers modifiers{};

  int guard = kNone;  ///< A predicate register.
  bool is_guard_negated = false;
  /// In PTX's order. `p|q` is two results, and `{a, b}` is one.
  std::vector<Operand> results{};
  /// In PTX's order, so an access has its address first. A `call` has the function, or the register that
  /// points to it, and then its arguments: each a register, or a vector of registers with their `offset`s.
  std::vector<Operand> inputs{};
  std::vector<int> targets{};  ///< Instructions: one for `bra`, and the table for `brx`.

  /// False for any opcode, modifier, operand count, operand form or special register that the table does not
  /// know, and for a call that is recursive or indirect. The other fields are then a best guess.
  bool is_understood = false;
  /// Made by the inliner, to pass an argument or a result or to skip a guarded call. It costs nothing.
  bool is_call_glue = false;
  bool is_return = false;  ///< A `bra` that was the `ret` of an inlined function.

  int line = 0;            ///< Of the PTX,
  int function_line = 0;   ///< and that of the first instruction of the function that it was written in.
  bool is_called = false;  ///< That function is not the kernel.

  /// With the same operands and guard.
  void respell(std::string_view other);

  /// The first word of its spelling, for messages.
  std::string_view name() const { return std::string_view(spelling).substr(0, spelling.find('.')); }
  OpcodeClass kind() const { return class_of(opcode); }
  bool has(Modifier modifier) const { return modifiers.has(modifier); }
  bool is(std::initializer_list<Opcode> opcodes) const;
  bool is_guarded() const { return guard != kNone; }
  bool reads_carry() const { return is({Opcode::addc, Opcode::subc, Opcode::madc}); }
  bool sets_carry() const { return has(Modifier::cc); }
  bool is_approximate() const { return has(Modifier::approx) || has(Modifier::full); }
  bool is_branch() const { return is({Opcode::bra, Opcode::brx}); }
  bool ends_thread() const { return is({Opcode::ret, Opcode::exit, Opcode::trap}); }
  /// Of one thread's load, store or atomic.
  int access_bytes() const { return vector_size * bytes_of(type); }

  /// Calls `visit` with the number of each register that it reads, the guard included.
  template <class Visit>
  void for_each_read(const Visit& visit) const {
    if (is_guarded()) visit(guard);
    for_each_register(inputs, visit);
  }
  template <class Visit>
  void for_each_written(const Visit& visit) const {
    for_each_register(results, visit);
  }

 private:
  template <class Visit>
  static void for_each_register(const std::vector<Operand>& operands, const Visit& visit) {
    for_each_leaf_in(operands, [&](const Operand& leaf) {
      if (leaf.is_register()) visit(leaf.index);
    });
  }
};

/// The typed fields follow from the spelling, and `is_understood` from the table.
Instruction make_instruction(std::string_view spelling, std::vector<Operand> results = {},
                             std::vector<Operand> inputs = {});

/// A `bra` to an instruction.
Instruction make_branch(int target, int guard = kNone, bool is_guard_negated = false);

/// Puts in each instruction's place what `expand(position, instruction, out)` appends. Targets, those of what
/// is appended too, are given as old positions.
template <class Expand>
void expand_each(std::vector<Instruction>& code, const Expand& expand) {
  std::vector<Instruction> out;
  out.reserve(code.size());
  std::vector<int> starts;
  for (int at = 0; Instruction & instruction : code) {
    starts.push_back(static_cast<int>(out.size()));
    expand(at++, std::move(instruction), out);
  }
  starts.push_back(static_cast<int>(out.size()));
  for (Instruction& instruction : out) {
    for (int& target : instruction.targets) target = starts[target];
  }
  code = std::move(out);
}

/// The operands of a `cp_async` that is understood. Bytes that are not read are stored as zeros.
struct AsyncCopy {
  const Operand* destination = nullptr;  ///< In shared memory.
  const Operand* source = nullptr;       ///< In global memory.
  int bytes = 0;
  const Operand* source_bytes = nullptr;    ///< How many are read, or null.
  const Operand* ignores_source = nullptr;  ///< A predicate under which none is, or null.
};

}  // namespace ubench::ptx
