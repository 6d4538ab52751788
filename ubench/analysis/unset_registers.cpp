// A register is often set under a condition, and read only under the same one. So with each register that may
// be unset goes what is known on all the paths on which it is.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "ubench/analysis/dataflow.hpp"
#include "ubench/analysis/evaluate.hpp"
#include "ubench/analysis/unset_values.hpp"

namespace ubench::ptx {
namespace unset {
namespace {

/// The values of registers, and under negative numbers those of conditions that a thread computes once.
using Facts = std::map<int, std::uint64_t>;
using State = std::map<int, Facts>;

/// Returns whether anything was dropped.
bool keep_common(Facts& facts, const Facts& others) {
  return std::erase_if(facts, [&](const auto& fact) {
           const auto other = others.find(fact.first);
           return other == others.end() || other->second != fact.second;
         }) > 0;
}

/// Returns whether the state changed.
bool add_paths(State& state, int reg, const Facts& facts) {
  const auto [known, is_new] = state.try_emplace(reg, facts);
  return is_new || keep_common(known->second, facts);
}

/// Gives one number to predicates that a thread computes once, and in the same way.
class Conditions {
 public:
  struct Name {
    int key = 0;
    bool is_negated = false;
  };

  explicit Conditions(const KernelInfo& code) : code_(&code), names_(code.function().registers.size()) {
    const ControlFlow& flow = code.control_flow();
    for (std::size_t reg = 0; reg < names_.size(); ++reg) names_[reg].key = static_cast<int>(reg);
    for (const int block : flow.order) {
      for (int at = flow.blocks[block].first; at < flow.blocks[block].end; ++at) {
        if (!flow.is_irreducible && flow.blocks[block].loop == kNone)
          add(code.function().instructions[at], at);
      }
    }
  }

  Name name_of(int reg) const {
    return code_->function().registers[reg] == Type::pred ? names_[reg] : Name{reg};
  }
  /// Null unless it runs at most once, as do the writers of all that it reads.
  const Instruction* lasting_writer(int reg) const {
    return lasting_.contains(reg) ? &code_->function().instructions[code_->def_use().only_writer(reg)]
                                  : nullptr;
  }

 private:
  void add(const Instruction& one, int at) {
    if (one.is_guarded() || one.results.size() != 1 || !one.results[0].is_register() || !one.is_understood)
      return;
    const int reg = one.results[0].index;
    if (code_->def_use().only_writer(reg) != at) return;
    names_[reg].key = number_for(fmt::format("at {}", at));
    std::string inputs;
    bool is_repeatable = (one.kind() == OpcodeClass::pure && !one.reads_carry()) ||
                         (one.opcode == Opcode::ld && one.space == StateSpace::param);
    for (const Operand& input : one.inputs) inputs += fmt::format(" +{}", input.offset);
    for_each_leaf_in(one.inputs, [&](const Operand& leaf) {
      const Name name = leaf.is_register() ? names_[leaf.index] : Name{leaf.index};
      is_repeatable = is_repeatable && (leaf.is_register() ? name.key < 0 : leaf.special <= Special::laneid);
      inputs += fmt::format(" {}:{}:{}:{}:{}:{}:{}:{}", static_cast<int>(leaf.kind), leaf.axis, name.key,
                            name.is_negated, leaf.is_negated, leaf.bits, leaf.offset, leaf.text);
    });
    if (!is_repeatable) return;
    lasting_.insert(reg);
    using enum Comparison;
    const bool has_opposite = one.opcode == Opcode::setp && is_integer(one.type) && one.inputs.size() == 2;
    const bool is_negated =
        has_opposite && (one.comparison == ne || one.comparison == ge || one.comparison == gt);
    const Comparison plain = one.comparison == ne   ? eq
                             : one.comparison == ge ? lt
                             : one.comparison == gt ? le
                                                    : one.comparison;
    const std::string operation = has_opposite
                                      ? fmt::format("setp {} {} {}", static_cast<int>(plain),
                                                    bits_of(one.type), plain != eq && is_signed(one.type))
                                      : one.spelling;
    names_[reg] = {number_for(operation + inputs), is_negated};
  }

  int number_for(const std::string& text) {
    return numbers_.try_emplace(text, -1 - static_cast<int>(numbers_.size())).first->second;
  }

  const KernelInfo* code_;
  std::vector<Name> names_;  ///< By register. A key is negative if the register keeps one value.
  std::map<std::string, int> numbers_;
  std::set<int> lasting_;
};

class UseFinder {
 public:
  explicit UseFinder(const KernelInfo& code) : code_(&code), conditions_(code) {}

  bool run() {
    State at_entry;
    for (const int reg : code_->liveness().live_in[0]) at_entry[reg];
    solve_dataflow(
        code_->control_flow(), Direction::forward, at_entry,
        [this](int block, State& state) { transfer(block, state); },
        [](State& into, const State& from) {
          bool has_changed = false;
          for (const auto& [reg, facts] : from) has_changed = add_paths(into, reg, facts) || has_changed;
          return has_changed;
        },
        [this](int block, int other, const State& state) { return along(block, other, state); });
    return is_used_;
  }

 private:
  std::optional<std::uint64_t> value_of(const Operand& operand, const Facts& facts) const {
    if (operand.kind == Operand::Kind::integer) return operand.bits;
    if (!operand.is_register() || !operand.text.empty()) return std::nullopt;
    const auto [key, is_negated] = conditions_.name_of(operand.index);
    const auto fact = facts.find(key);
    if (fact == facts.end()) return std::nullopt;
    return fact->second ^ (is_negated != operand.is_negated ? 1U : 0U);
  }

  static Operand guard_of(const Instruction& one) {
    return Operand::of_register(one.guard, one.is_guard_negated);
  }
  std::optional<bool> runs(const Instruction& one, const Facts& facts) const {
    const std::optional<std::uint64_t> bit = one.is_guarded() ? value_of(guard_of(one), facts) : 1;
    return bit ? std::optional(*bit != 0) : std::nullopt;
  }

  void learn(Facts& facts, const Operand& predicate, bool value) const {
    if (!predicate.is_register() || value_of(predicate, facts)) return;
    value = value != predicate.is_negated;
    const auto [key, is_negated] = conditions_.name_of(predicate.index);
    facts[key] = value != is_negated ? 1 : 0;
    const Instruction* writer = conditions_.lasting_writer(predicate.index);
    if (writer == nullptr ||
        !writer->is({Opcode::mov, Opcode::bit_not, value ? Opcode::bit_and : Opcode::bit_or}))
      return;
    for (const Operand& input : writer->inputs)
      learn(facts, input, value != (writer->opcode == Opcode::bit_not));
  }

  /// The input that alone decides the result, if the facts show one.
  const Operand* deciding_input(const Instruction& one, const Facts& facts) const {
    if (const auto choice = one.opcode == Opcode::selp ? value_of(one.inputs[2], facts) : std::nullopt)
      return &one.inputs[(*choice & 1) != 0 ? 0 : 1];
    if (one.type != Type::pred || !one.is({Opcode::bit_and, Opcode::bit_or})) return nullptr;
    const auto found = std::ranges::find(one.inputs, one.opcode == Opcode::bit_or ? 1U : 0U,
                                         [&](const Operand& input) { return value_of(input, facts); });
    return found == one.inputs.end() ? nullptr : &*found;
  }

  std::optional<std::uint64_t> result_of(const Instruction& one, const Facts& facts) const {
    if (!one.is_understood || is_float(one.type) || !one.results[0].is_register()) return std::nullopt;
    if (const Operand* input = deciding_input(one, facts)) return value_of(*input, facts);
    std::vector<std::uint64_t> inputs;
    for (const Operand& input : one.inputs) {
      const std::optional<std::uint64_t> bits = value_of(input, facts);
      if (!bits) return std::nullopt;
      inputs.push_back(*bits);
    }
    return evaluate(one, inputs);
  }

  void update(const Instruction& one, Facts& facts) const {
    const std::optional<bool> is_run = one.results.empty() ? false : runs(one, facts);
    if (is_run == false) return;
    const std::optional<std::uint64_t> result = is_run ? result_of(one, facts) : std::nullopt;
    one.for_each_written([&](int reg) {
      facts.erase(reg);
      const Type type = code_->function().registers[reg];
      if (result && type == Type::pred) learn(facts, Operand::of_register(reg), (*result & 1) != 0);
      if (result && type != Type::pred && bits_of(type) <= 64) facts[reg] = cut_to(type, *result);
    });
  }

  /// What is known where the instruction's results come from an unset register. Nothing if they never do.
  std::optional<Facts> facts_of_unset_input(const Instruction& one, const State& state) const {
    std::optional<Facts> common;
    one.for_each_read([&](int reg) {
      const auto paths = state.find(reg);
      if (paths == state.end() || (reg != one.guard && runs(one, paths->second) == false)) return;
      const Operand* input =
          one.is_understood && reg != one.guard ? deciding_input(one, paths->second) : nullptr;
      const bool is_choice = one.opcode == Opcode::selp && one.inputs[2].index == reg;
      if (input != nullptr && !is_choice && !(input->is_register() && input->index == reg)) return;
      Facts facts = paths->second;
      // A choice passes an unset value on only where it chooses that.
      if (one.opcode == Opcode::selp && one.is_understood && !is_choice && reg != one.guard &&
          one.inputs[0] != one.inputs[1])
        learn(facts, one.inputs[2], one.inputs[0] == Operand::of_register(reg));
      if (one.is_guarded() && reg != one.guard) learn(facts, guard_of(one), true);
      common ? static_cast<void>(keep_common(*common, facts)) : static_cast<void>(common = std::move(facts));
    });
    return common;
  }

  /// nvcc copies unset values that it never uses, as into a loop's variable before its first trip.
  void step(const Instruction& one, State& state) {
    const std::optional<Facts> passed_on = facts_of_unset_input(one, state);
    is_used_ = is_used_ || (passed_on && (one.kind() != OpcodeClass::pure || one.sets_carry()));
    one.for_each_written([&](int reg) {
      if (const auto paths = state.find(reg); paths != state.end()) {
        if (runs(one, paths->second) == true) {
          state.erase(paths);
        } else {
          learn(paths->second, guard_of(one), false);
        }
      }
      if (passed_on) add_paths(state, reg, *passed_on);
    });
    for (auto& [reg, facts] : state) update(one, facts);
  }

  void transfer(int number, State& state) {
    const BasicBlock& block = code_->control_flow().blocks[number];
    for (int at = block.first; at < block.end && !state.empty() && !is_used_; ++at)
      step(code_->function().instructions[at], state);
  }

  State along(int number, int other, State state) const {
    const BasicBlock& block = code_->control_flow().blocks[number];
    const Instruction& last = code_->function().instructions[block.end - 1];
    const auto is_dead = [&](const auto& entry) {
      return entry.first >= 0 && !code_->liveness().is_live_in(other, entry.first);
    };
    std::erase_if(state, is_dead);
    const bool is_taken = other != block.next;
    const bool tells = last.is_guarded() && last.kind() == OpcodeClass::control &&
                       last.opcode != Opcode::call &&
                       (is_taken || std::ranges::count(block.taken, other) == 0);
    if (tells) std::erase_if(state, [&](const auto& paths) { return runs(last, paths.second) == !is_taken; });
    for (auto& [reg, facts] : state) {
      if (tells) learn(facts, guard_of(last), is_taken);
      std::erase_if(facts, is_dead);
    }
    return state;
  }

  const KernelInfo* code_;
  Conditions conditions_;
  bool is_used_ = false;
};

}  // namespace
}  // namespace unset

bool may_use_unset_register(const KernelInfo& code) {
  return !code.liveness().live_in[0].empty() && unset::UseFinder(code).run();
}

}  // namespace ubench::ptx
