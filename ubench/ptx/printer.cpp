#include "ubench/ptx/function.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <span>

namespace ubench::ptx {
namespace {

class Printer {
 public:
  explicit Printer(const Function& function) : function_(&function), is_used_(function.registers.size()) {}

  std::string run() {
    std::set<int> targets;
    for (const Instruction& instruction : function_->instructions)
      targets.insert(instruction.targets.begin(), instruction.targets.end());
    std::string code;
    for (int at = 0; const Instruction& instruction : function_->instructions) {
      if (targets.contains(at)) code += label(at) + ":\n";
      code += fmt::format("\t{}\n", statement(instruction, at++));
    }
    return "{\n" + declarations() + code + "}";
  }

 private:
  static std::string label(int at) { return fmt::format("$ub_{}", at); }

  std::string variable_name(int index) const {
    const Variable& variable = function_->variables[index];
    return variable.is_module_scope ? variable.name : fmt::format("_ub_memory{}", index);
  }

  std::string declarations() const {
    std::string text;
    for (int index = 0; index < std::ssize(function_->variables); ++index) {
      const Variable& variable = function_->variables[index];
      if (!variable.is_module_scope)
        text += fmt::format("\t.{} .align {} .b8 {}[{}];\n", name_of(variable.space), variable.alignment,
                            variable_name(index), variable.bytes);
    }
    for (std::size_t reg = 0; reg < is_used_.size(); ++reg) {
      if (is_used_[reg]) text += fmt::format("\t.reg .{} %ub_{};\n", name_of(function_->registers[reg]), reg);
    }
    return text;
  }

  std::string register_name(int reg, bool is_negated = false) {
    is_used_[reg] = true;
    return fmt::format("{}%ub_{}", is_negated ? "!" : "", reg);
  }

  std::string list(std::span<const Operand> operands, std::string_view separator = ", ") {
    std::string text;
    for (const Operand& one : operands) text.append(text.empty() ? "" : separator).append(operand(one));
    return text;
  }

  std::string operand(const Operand& one) {
    const std::string offset = one.offset == 0 ? "" : fmt::format("+{}", one.offset);
    switch (one.kind) {
      case Operand::Kind::reg:
        return register_name(one.index, one.is_negated) + one.text;
      case Operand::Kind::integer:
        return std::to_string(static_cast<std::int64_t>(one.bits));
      case Operand::Kind::floating:
        return one.type == Type::f32 ? fmt::format("0f{:08X}", one.bits) : fmt::format("0d{:016X}", one.bits);
      case Operand::Kind::variable:
        return variable_name(one.index) + offset;
      case Operand::Kind::parameter:
        return function_->parameters[one.index].name + offset;
      case Operand::Kind::function:
        return function_->callees[one.index].name;
      case Operand::Kind::sink:
        return "_";
      case Operand::Kind::vector:
        return "{" + list(one.items) + "}";
      case Operand::Kind::address:
        return fmt::format("[{}{}{}{}]", operand(one.items[0]), offset, one.items.size() > 1 ? ", " : "",
                           list(std::span(one.items).subspan(1)));
      default:
        return one.text;
    }
  }

  std::string guard_of(const Instruction& instruction) {
    return instruction.is_guarded()
               ? "@" + register_name(instruction.guard, instruction.is_guard_negated) + " "
               : "";
  }

  std::string statement(const Instruction& instruction, int at) {
    if (instruction.opcode == Opcode::pragma) return R"(.pragma "nounroll";)";
    if (instruction.opcode == Opcode::call) return call(instruction);
    std::vector<std::string> operands{list(instruction.results, "|"), list(instruction.inputs)};
    std::vector<std::string> labels(instruction.targets.size());
    std::ranges::transform(instruction.targets, labels.begin(), label);
    std::string table;
    if (instruction.opcode == Opcode::brx) {
      table = fmt::format("$ub_table{}: .branchtargets {};\n\t", at, fmt::join(labels, ", "));
      labels = {fmt::format("$ub_table{}", at)};
    }
    operands.insert(operands.end(), labels.begin(), labels.end());
    std::erase(operands, "");
    return fmt::format("{}{}{} {};", table, guard_of(instruction), instruction.spelling,
                       fmt::join(operands, ", "));
  }

  /// What is passed to a call or back from it.
  struct Passing {
    std::vector<std::string> names;
    std::string declarations;
    std::string copies;
  };

  Passing pass(const std::vector<PtxVariable>& own, std::span<const Operand> given, const std::string& guard,
               bool is_result) {
    Passing passing;
    for (std::size_t at = 0; at < own.size(); ++at) {
      if (own[at].space != "param") {
        passing.names.push_back(operand(given[at]));
        continue;
      }
      const std::string name =
          passing.names.emplace_back(fmt::format("_ub_{}{}", is_result ? "out" : "in", at));
      passing.declarations += own[at].is_array ? fmt::format(".param .align {} .b8 {}[{}]; ",
                                                             own[at].alignment, name, own[at].bytes)
                                               : fmt::format(".param .{} {}; ", own[at].type, name);
      for_each_leaf(given[at], [&](const Operand& piece) {
        if (!piece.is_register()) return;
        const int bits = bits_of(function_->registers[piece.index]);
        const std::string place = fmt::format("[{}+{}]", name, piece.offset);
        passing.copies += is_result
                              ? fmt::format("{}ld.param.b{} {}, {}; ", guard, bits, operand(piece), place)
                              : fmt::format("st.param.b{} {}, {}; ", bits, place, operand(piece));
      });
    }
    return passing;
  }

  std::string call(const Instruction& instruction) {
    const Callee& callee = function_->callees[instruction.inputs[0].index];
    const std::string guard = guard_of(instruction);
    const Passing in =
        pass(callee.declaration->parameters, std::span(instruction.inputs).subspan(1), guard, false);
    const Passing out = pass(callee.declaration->results, instruction.results, guard, true);
    return fmt::format("{{ {}{}{}{}{} {}{}, ({}); {}}}", in.declarations, out.declarations, in.copies, guard,
                       instruction.spelling,
                       out.names.empty() ? "" : fmt::format("({}), ", fmt::join(out.names, ", ")),
                       callee.name, fmt::join(in.names, ", "), out.copies);
  }

  const Function* function_;
  std::vector<bool> is_used_;
};

}  // namespace

std::string print_body(const Function& function) { return Printer(function).run(); }

}  // namespace ubench::ptx
