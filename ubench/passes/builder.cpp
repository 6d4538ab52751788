#include "ubench/passes/builder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <utility>

namespace ubench {

using namespace ptx;

Builder::Builder(Function& function) : function_(&function), body_(std::move(function.instructions)) {
  body_.pop_back();
}

Builder::Label Builder::new_label() {
  places_.push_back(kNone);
  return {static_cast<int>(places_.size()) - 1};
}

void Builder::place(Label label) { places_[label.number] = static_cast<int>(code_.size()); }

void Builder::set(const Operand& result, std::string_view spelling, std::vector<Operand> inputs) {
  add(make_instruction(spelling, {result}, std::move(inputs)));
}

Operand Builder::compute(std::string_view spelling, std::vector<Operand> inputs) {
  const Operand result = new_register(make_instruction(spelling).result_type);
  set(result, spelling, std::move(inputs));
  return result;
}

Operand Builder::read(Special special, int axis) {
  return compute("mov.u32", {Operand::of_special(special, axis)});
}

Operand Builder::grid_word(int number) {
  const auto index = static_cast<int>(function_->parameters.size() - kGridWordNames.size()) + number;
  return compute("ld.param.u32",
                 {{.kind = Operand::Kind::address, .items = {{Operand::Kind::parameter, index}}}});
}

void Builder::jump(Label to, const Operand& guard) {
  add(make_branch(to.number, guard.index, guard.is_negated));
}

void Builder::jump_if(const Operand& one, std::string_view relation, const Operand& other, Label to) {
  jump(to, compute(fmt::format("setp.{}.u32", relation), {one, other}));
}

void Builder::substitute(Special special, int axis, const Operand& value) {
  for (Instruction& instruction : body_) substitute_special(instruction, special, axis, value);
}

bool Builder::body_reads(Special special, int axis) const {
  return std::ranges::any_of(body_,
                             [&](const Instruction& one) { return reads_special(one, special, axis); });
}

void Builder::add_body() {
  const auto start = static_cast<int>(code_.size());
  for (Instruction instruction : body_) {
    for (int& target : instruction.targets) {
      const Label label = new_label();
      places_[label.number] = start + std::exchange(target, label.number);
    }
    add(std::move(instruction));
  }
}

void Builder::finish() {
  place(end());
  add(make_instruction("ret"));
  for (Instruction& instruction : code_) {
    for (int& target : instruction.targets) target = places_[target];
  }
  function_->instructions = std::move(code_);
}

bool reads_special(const Instruction& instruction, Special special, int axis) {
  return any_leaf(instruction.inputs,
                  [&](const Operand& leaf) { return leaf.is(special) && leaf.axis == axis; });
}

void substitute_special(Instruction& instruction, Special special, int axis, const Operand& value) {
  for_each_leaf_in(instruction.inputs, [&](Operand& leaf) {
    if (leaf.is(special) && leaf.axis == axis) leaf = value;
  });
}

Function with_one_end(Function function) {
  const int last = static_cast<int>(function.instructions.size()) - 1;
  for (Instruction& one : std::span(function.instructions).first(last)) {
    if (one.is({Opcode::ret, Opcode::exit})) one = make_branch(last, one.guard, one.is_guard_negated);
  }
  return function;
}

void pass_grid_words(Function& function) {
  for (const char* name : kGridWordNames) function.parameters.push_back({name, StateSpace::param, 4, 4});
  Builder out(function);
  for (int axis = 0; axis < 3; ++axis) {
    if (out.body_reads(Special::nctaid, axis)) out.substitute(Special::nctaid, axis, out.grid_word(axis));
  }
  out.add_body();
  out.finish();
}

}  // namespace ubench
