#include "ubench/passes/builder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <utility>

#include "ubench/analysis/evaluate.hpp"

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

void Builder::set_as(const Instruction& like, const Operand& result, std::string_view spelling,
                     std::vector<Operand> inputs) {
  set(result, spelling, std::move(inputs));
  code_.back().guard = like.guard;
  code_.back().is_guard_negated = like.is_guard_negated;
}

void Builder::copy_as(const Instruction& like, const Operand& result, const Operand& value) {
  const Type type = function_->registers[result.index];
  set_as(like, result, type == Type::pred ? "mov.pred" : fmt::format("mov.b{}", bits_of(type)), {value});
}

void Builder::set_bits_as(const Instruction& like, const Operand& result, std::uint64_t bits) {
  copy_as(like, result, literal(static_cast<std::int64_t>(cut_to(function_->registers[result.index], bits))));
}

Operand Builder::hidden(const Operand& reg) {
  const Type type = function_->registers[reg.index];
  const int width = bits_of(type);
  // The product of a number and its successor is even.
  const Operand any = read(Special::ctaid, 0);
  Operand zero = compute("and.b32", {compute("mad.lo.u32", {any, any, any}), literal(1)});
  if (width != 32) zero = compute(fmt::format("cvt.u{}.u32", width), {zero});
  Operand copy = new_register(type);
  set(copy, fmt::format("xor.b{}", width), {reg, zero});
  return copy;
}

Operand Builder::grid_word(int number) {
  return parameter_word(static_cast<int>(function_->parameters.size() - kGridWordNames.size()) + number);
}

Operand Builder::parameter_word(int index) {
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
  add_body([this](int /*at*/, Instruction instruction) { add(std::move(instruction)); });
}

void Builder::add_body(const std::function<void(int at, Instruction)>& write) {
  const auto first = static_cast<int>(places_.size());
  places_.resize(places_.size() + body_.size() + 1);
  int at = 0;
  for (Instruction instruction : body_) {
    place({first + at});
    for (int& target : instruction.targets) target += first;
    write(at++, std::move(instruction));
  }
  place({first + at});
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
