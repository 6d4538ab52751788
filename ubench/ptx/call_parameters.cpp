#include "ubench/ptx/names.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <span>

#include "ubench/ptx/spelling.hpp"

namespace ubench::ptx {
namespace {

/// Bytes of a parameter that one register holds: those of the widest access to them.
struct Piece {
  int bytes = 0;
  int reg = kNone;
};

struct Passed {
  std::map<std::int64_t, Piece> pieces;  ///< By offset.
  bool is_in_memory = false;
  int variable = kNone;
};

bool is_call_parameter(const Operand& operand) {
  return operand.kind == Operand::Kind::variable && operand.index < kNone;
}

bool accesses_call_parameter(const Instruction& access) {
  return access.is({Opcode::ld, Opcode::st}) && access.space == StateSpace::param &&
         has_known_operands(access) && is_call_parameter(access.inputs[0].items[0]);
}

Type bits_type(int bits) { return type_named(fmt::format("b{}", bits)).value_or(Type::b32); }

class ParameterLowering {
 public:
  ParameterLowering(Function& function, const std::vector<Variable>& declared)
      : function_(&function), passed_(declared.size()) {
    for (const Instruction& instruction : function.instructions) note_uses(instruction);
    for (std::size_t number = 0; number < declared.size(); ++number)
      allocate(passed_[number], declared[number]);
  }

  void run() {
    expand_each(function_->instructions, [&](int, Instruction instruction, std::vector<Instruction>& out) {
      out_ = &out;
      if (accesses_call_parameter(instruction) && !passed_of(instruction.inputs[0].items[0]).is_in_memory)
        return add_moves(instruction);
      out.push_back(with_operands_lowered(std::move(instruction)));
    });
    // Storing part of a register reads the rest of it, so such registers are zeroed at the start.
    std::vector<Instruction>& code = function_->instructions;
    for (Instruction& instruction : code) {
      for (int& target : instruction.targets) target += static_cast<int>(zeroings_.size());
    }
    code.insert(code.begin(), zeroings_.begin(), zeroings_.end());
  }

 private:
  Passed& passed_of(const Operand& operand) { return passed_[call_parameter_index(operand.index)]; }
  int width_of(const Operand& operand) const {
    const int declared = bits_of(function_->registers[operand.index]);
    return declared >= 8 ? declared : bits_of(access_->type);
  }

  void note_uses(const Instruction& instruction) {
    if (accesses_call_parameter(instruction)) {
      Passed& passed = passed_of(instruction.inputs[0].items[0]);
      const int bytes = bytes_of(instruction.type);
      const std::int64_t offset = instruction.inputs[0].offset;
      if (bytes < 1 || bytes > 8 || offset < 0 || offset % bytes != 0) passed.is_in_memory = true;
      for (std::int64_t part = 0; part < instruction.vector_size; ++part) {
        Piece& piece = passed.pieces[offset + part * bytes];
        piece.bytes = std::max(piece.bytes, bytes);
      }
      return;
    }
    for_each_leaf_in(instruction.inputs, [&](const Operand& leaf) {
      if (is_call_parameter(leaf) && instruction.opcode != Opcode::call) passed_of(leaf).is_in_memory = true;
    });
  }

  void allocate(Passed& passed, const Variable& declared) {
    if (passed.is_in_memory) {
      passed.variable = static_cast<int>(function_->variables.size());
      function_->variables.push_back(
          {declared.name, StateSpace::local, declared.bytes, std::max(declared.alignment, 16)});
      return;
    }
    // Accesses are aligned to their widths, so two that overlap lie one inside the other.
    std::int64_t end = 0;
    for (auto piece = passed.pieces.begin(); piece != passed.pieces.end();) {
      if (piece->first < end) {
        piece = passed.pieces.erase(piece);
        continue;
      }
      end = piece->first + piece->second.bytes;
      piece->second.reg = function_->add_register(bits_type(8 * piece->second.bytes));
      ++piece;
    }
  }

  /// As an argument or a result of a call that stays.
  static Operand registers_of(const Passed& passed) {
    Operand all{.kind = passed.pieces.empty() ? Operand::Kind::sink : Operand::Kind::vector};
    for (const auto& [offset, piece] : passed.pieces)
      all.items.emplace_back(Operand::of_register(piece.reg)).offset = offset;
    return all.items.size() == 1 && all.items[0].offset == 0 ? all.items[0] : all;
  }

  Instruction with_operands_lowered(Instruction instruction) {
    // The address of a function's parameter is one in local memory.
    const bool is_local =
        accesses_call_parameter(instruction) ||
        (instruction.is({Opcode::ld, Opcode::st}) && instruction.is_understood && instruction.is_called &&
         instruction.space == StateSpace::param && instruction.inputs[0].items[0].is_register() &&
         std::ranges::any_of(passed_, &Passed::is_in_memory));
    if (is_local) {
      // Through a register it may as well be the kernel's parameter.
      if (!accesses_call_parameter(instruction)) instruction.is_understood = false;
      const std::size_t at = instruction.spelling.find(".param");
      instruction.spelling.replace(at, instruction.spelling.find('.', at + 1) - at, ".local");
      instruction.space = StateSpace::local;
      instruction.is_call_glue = true;
    }
    const auto lower = [&](Operand& leaf) {
      if (!is_call_parameter(leaf)) return;
      const Passed& passed = passed_of(leaf);
      if (passed.is_in_memory) {
        leaf.index = passed.variable;
        if (instruction.opcode == Opcode::call) instruction.is_understood = false;
      } else {
        leaf = registers_of(passed);
      }
    };
    for_each_leaf_in(instruction.results, lower);
    for_each_leaf_in(instruction.inputs, lower);
    return instruction;
  }

  Operand add(const std::string& spelling, const Operand& result, std::vector<Operand> inputs) {
    Instruction& added = out_->emplace_back(make_instruction(spelling, {result}, std::move(inputs)));
    added.is_understood = added.is_understood && access_->is_understood;
    added.guard = access_->guard;
    added.is_guard_negated = access_->is_guard_negated;
    added.is_call_glue = true;
    added.line = access_->line;
    added.function_line = access_->function_line;
    added.is_called = access_->is_called;
    return result;
  }

  Operand fresh(int bits) { return Operand::of_register(function_->add_register(bits_type(bits))); }

  /// The low `bits` of `from`, extended to all of `to`.
  Operand resize(const Operand& to, Operand from, int bits, bool extends_sign = false) {
    const int width = width_of(to);
    if (width == bits && bits > 8 && (!from.is_register() || width_of(from) == bits))
      return add(fmt::format("mov.b{}", bits), to, {from});
    // `cvt` takes neither a float's register nor its literal as an integer.
    if (!from.is_register() || is_float(function_->registers[from.index]))
      from = resize(fresh(std::max(bits, 16)), from, std::max(bits, 16));
    if (is_float(function_->registers[to.index]))
      return resize(to, resize(fresh(width), from, bits, extends_sign), width);
    return add(fmt::format("cvt.{0}{1}.{0}{2}", extends_sign ? 's' : 'u', width, bits), to, {from});
  }

  void store_part(const Operand& whole, const Operand& value, int shift, int bits) {
    const int width = width_of(whole);
    const auto sized = [&](const char* name) { return fmt::format("{}.b{}", name, width); };
    const Operand part =
        add(sized("shl"), fresh(width), {resize(fresh(width), value, bits), Operand::of_integer(shift)});
    const auto kept = static_cast<std::int64_t>(~(((std::uint64_t{1} << bits) - 1) << shift));
    add(sized("or"), whole, {add(sized("and"), fresh(width), {whole, Operand::of_integer(kept)}), part});
    if (std::ranges::none_of(zeroings_, [&](const Instruction& one) { return one.results[0] == whole; }))
      zeroings_.emplace_back(make_instruction(sized("mov"), {whole}, {Operand::of_integer(0)})).is_call_glue =
          true;
  }

  void add_moves(const Instruction& access) {
    access_ = &access;
    const Passed& passed = passed_of(access.inputs[0].items[0]);
    const Operand& data = access.opcode == Opcode::ld ? access.results[0] : access.inputs[1];
    const int bits = bits_of(access.type);
    std::int64_t offset = access.inputs[0].offset - bits / 8;
    for (const Operand& own : data.items.empty() ? std::span(&data, 1) : std::span(data.items)) {
      const auto& [start, piece] = *--passed.pieces.upper_bound(offset += bits / 8);
      const Operand whole = Operand::of_register(piece.reg);
      const auto shift = static_cast<int>(8 * (offset - start));
      if (access.opcode == Opcode::st && bits == 8 * piece.bytes) {
        resize(whole, own, bits);
      } else if (access.opcode == Opcode::st) {
        store_part(whole, own, shift, bits);
      } else if (own.is_register()) {
        const Operand low = shift == 0 ? whole
                                       : add(fmt::format("shr.b{}", 8 * piece.bytes), fresh(8 * piece.bytes),
                                             {whole, Operand::of_integer(shift)});
        resize(own, low, bits, is_signed(access.type));
      }
    }
  }

  Function* function_;
  std::vector<Passed> passed_;
  std::vector<Instruction> zeroings_;
  std::vector<Instruction>* out_ = nullptr;
  const Instruction* access_ = nullptr;
};

}  // namespace

void lower_call_parameters(Function& function, const std::vector<Variable>& call_parameters) {
  if (!call_parameters.empty()) ParameterLowering(function, call_parameters).run();
}

}  // namespace ubench::ptx
