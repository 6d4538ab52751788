// From a module's syntax to one function.

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "ubench/base/error.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/ptx/names.hpp"
#include "ubench/ptx/spelling.hpp"

namespace ubench::ptx {
namespace {

/// Each level may multiply the code's length.
constexpr std::size_t kMaxCallDepth = 8;

/// The three parts of a call's operands.
struct CallText {
  explicit CallText(const PtxInstruction& call) {
    for (const std::string& operand : call.operands) {
      if (operand.starts_with('(')) {
        (callee.empty() ? results : arguments) = items_in(operand);
      } else if (callee.empty()) {
        callee = operand;
      }
    }
  }

  std::string_view callee;
  std::vector<std::string_view> results;
  std::vector<std::string_view> arguments;
};

class Inliner {
 public:
  Inliner(const PtxModule& module, std::string_view source) : module_(&module), source_(source) {}

  Function run(const PtxFunction& entry) {
    out_ = {.name = entry.name,
            .uses_clusters = entry.uses_clusters,
            .directives_not_understood = module_->directives_not_understood};
    for (const PtxVariable& variable : module_->variables)
      globals_[variable.name] = add_variable(variable, true);
    Copy copy = copy_of(entry);
    for (const PtxVariable& parameter : entry.parameters) {
      copy.names.declare(0, parameter.name,
                         {Operand::Kind::parameter, static_cast<int>(out_.parameters.size())});
      out_.parameters.push_back(variable_of(parameter, false));
    }
    add_body(copy);
    out_.instructions.emplace_back(make_instruction("ret")).is_call_glue = true;
    lower_call_parameters(out_, call_parameters_);
    return std::move(out_);
  }

 private:
  /// One inlined copy of a function.
  struct Copy {
    const PtxFunction* source;
    Scopes names;
    std::map<std::pair<std::size_t, std::string_view>, std::size_t> labels{};  ///< By scope and name.
    std::vector<std::size_t> branches{};  ///< Their targets are still positions in the source.
    const PtxInstruction* current = nullptr;
  };

  Copy copy_of(const PtxFunction& source) { return {&source, Scopes(*module_, globals_, source, out_)}; }

  [[noreturn]] void reject(const PtxInstruction& instruction, std::string_view problem) const {
    throw InputError(fmt::format("{}, line {} of its PTX: {:.40} {}", source_, instruction.line,
                                 instruction.opcode, problem));
  }

  Operand add_variable(const PtxVariable& declared, bool is_module_scope) {
    out_.variables.push_back(variable_of(declared, is_module_scope));
    return {Operand::Kind::variable, static_cast<int>(out_.variables.size()) - 1};
  }

  void declare_variable(Copy& copy, const PtxVariable& variable) {
    Operand& own = own_variables_[&variable];
    if (variable.space == "param") {
      own = {Operand::Kind::variable, call_parameter_index(static_cast<int>(call_parameters_.size()))};
      call_parameters_.push_back(variable_of(variable, false));
    } else if (variable.space == "local" || own.kind == Operand::Kind::unknown) {
      own = add_variable(variable, false);
    }
    copy.names.declare(variable.scope, variable.name, own);
  }

  void add_body(Copy& copy) {
    const PtxFunction& source = *copy.source;
    std::ranges::copy(source.directives_not_understood, std::back_inserter(out_.directives_not_understood));
    for (const PtxVariable& variable : source.variables) declare_variable(copy, variable);
    for (const PtxLabel& label : source.labels) copy.labels[{label.scope, label.name}] = label.instruction;
    decoded_ += source.variables.size() + source.labels.size() + source.scopes.size() / 4;
    callers_.push_back(&source);
    std::vector<int> starts;
    for (const PtxInstruction& text : source.instructions) {
      starts.push_back(static_cast<int>(out_.instructions.size()));
      if (++decoded_ > kMaxSteps)
        reject(text, fmt::format("is past the limit of {} traced instructions", kMaxSteps));
      copy.current = &text;
      add_instruction(copy, text);
    }
    starts.push_back(static_cast<int>(out_.instructions.size()));
    callers_.pop_back();
    for (const std::size_t branch : copy.branches) {
      for (int& target : out_.instructions[branch].targets) target = starts[target];
    }
  }

  /// Inline assembly repeats its labels, each time in braces of its own.
  int labelled(const Copy& copy, std::string_view name) const {
    for (std::size_t scope = copy.current->scope;; scope = copy.source->scopes[scope]) {
      if (const auto found = copy.labels.find({scope, name}); found != copy.labels.end())
        return static_cast<int>(found->second);
      if (scope == 0) reject(*copy.current, "names a label that does not exist");
    }
  }

  /// Gives it the place and the guard of the current instruction.
  Instruction& add(Copy& copy, Instruction instruction) {
    const PtxInstruction& text = *copy.current;
    instruction.line = text.line;
    instruction.function_line = copy.source->instructions.front().line;
    instruction.is_called = callers_.size() > 1;
    if (!text.guard.empty()) {
      const Operand guard = copy.names.operand(text.scope, text.guard);
      if (!guard.is_register()) reject(text, "has a guard that is no register");
      instruction.guard = guard.index;
      instruction.is_guard_negated = text.guard_negated;
    }
    if (!instruction.targets.empty()) copy.branches.push_back(out_.instructions.size());
    return out_.instructions.emplace_back(std::move(instruction));
  }

  void add_instruction(Copy& copy, const PtxInstruction& text) {
    if (std::ranges::count(text.operands, R"("nounroll")") > 0) add(copy, make_instruction("pragma"));
    if (text.opcode.starts_with('.')) return;
    const auto [known, is_new] = spellings_.try_emplace(text.opcode);
    if (is_new) known->second = read_spelling(text.opcode);
    Instruction instruction = known->second;
    if (instruction.is_branch()) return add_branch(copy, std::move(instruction));
    if (instruction.opcode == Opcode::call) return add_call(copy, std::move(instruction));
    if (instruction.opcode == Opcode::ret && callers_.size() > 1) {
      add(copy, make_branch(static_cast<int>(copy.source->instructions.size()))).is_return = true;
      return;
    }
    read_operands(copy, instruction);
    add(copy, std::move(instruction));
  }

  static void read_operands(Copy& copy, Instruction& instruction) {
    const PtxInstruction& text = *copy.current;
    std::span<const std::string> rest = text.operands;
    if (!rest.empty() && !rest[0].starts_with('[') && writes_first_operand(instruction)) {
      for (const std::string_view result : split(rest[0], "|"))
        instruction.results.push_back(copy.names.operand(text.scope, result));
      rest = rest.subspan(1);
    }
    const bool takes_floats = (instruction.type == Type::f32 || instruction.type == Type::f64) &&
                              instruction.kind() <= OpcodeClass::atomic && instruction.opcode != Opcode::slct;
    for (const std::string& input : rest) {
      Operand& operand = instruction.inputs.emplace_back(copy.names.operand(text.scope, input));
      // Past its floats an instruction may have a predicate or a cache policy.
      const bool is_last = instruction.inputs.size() == rest.size();
      const bool may_be_other =
          is_last && (instruction.has(Modifier::cache_hint) || instruction.opcode == Opcode::selp ||
                      (instruction.is({Opcode::set, Opcode::setp}) && rest.size() == 3));
      if (!takes_floats || may_be_other || operand.kind == Operand::Kind::address) continue;
      for_each_leaf(operand, [&](Operand& leaf) {
        if (leaf.kind == Operand::Kind::integer || leaf.kind == Operand::Kind::floating)
          leaf = as_floating(leaf, instruction.type);
      });
    }
    instruction.is_understood = instruction.is_understood && has_known_operands(instruction);
  }

  void add_branch(Copy& copy, Instruction branch) {
    const PtxInstruction& text = *copy.current;
    const std::size_t operands = branch.opcode == Opcode::brx ? 2 : 1;
    if (text.operands.size() < operands) reject(text, "has too few operands");
    const int label = labelled(copy, text.operands[operands - 1]);
    if (branch.opcode == Opcode::brx) {
      const std::vector<PtxInstruction>& all = copy.source->instructions;
      if (label >= std::ssize(all) || all[label].opcode != ".branchtargets" || all[label].operands.empty())
        reject(text, "has no table of targets");
      branch.inputs.push_back(copy.names.operand(text.scope, text.operands[0]));
      for (const std::string& name : all[label].operands) branch.targets.push_back(labelled(copy, name));
      decoded_ += branch.targets.size();
    } else {
      branch.targets = {label};
    }
    branch.is_understood =
        branch.is_understood && text.operands.size() == operands && has_known_operands(branch);
    add(copy, std::move(branch));
  }

  void add_call(Copy& caller, Instruction call) {
    const PtxInstruction& text = *caller.current;
    const CallText parts(text);
    if (parts.callee.empty()) reject(text, "has too few operands");
    for (const std::string_view result : parts.results)
      call.results.push_back(caller.names.operand(text.scope, result));
    for (const std::string_view argument : parts.arguments)
      call.inputs.push_back(caller.names.operand(text.scope, argument));
    const PtxFunction* callee = module_->find(parts.callee);
    const bool fits = callee != nullptr && !callee->is_entry && can_bind(callee->results, call.results) &&
                      can_bind(callee->parameters, call.inputs);
    if (fits && callee->has_body && std::ranges::count(callers_, callee) == 0 &&
        callers_.size() <= kMaxCallDepth)
      return inline_call(caller, call, *callee);
    call.is_understood = call.is_understood && fits && !callee->has_body;
    call.inputs.insert(call.inputs.begin(), caller.names.operand(text.scope, parts.callee));
    add(caller, std::move(call));
  }

  static bool can_bind(const std::vector<PtxVariable>& own, const std::vector<Operand>& given) {
    return std::ranges::equal(own, given, [](const PtxVariable& parameter, const Operand& operand) {
      return parameter.space == "param"
                 ? operand.kind == Operand::Kind::variable && operand.index < kNone
                 : operand.kind >= Operand::Kind::reg && operand.kind <= Operand::Kind::floating;
    });
  }

  void inline_call(Copy& caller, const Instruction& call, const PtxFunction& callee) {
    if (!caller.current->guard.empty()) {
      const auto next = static_cast<int>(caller.current - caller.source->instructions.data()) + 1;
      Instruction& skip = add(caller, make_branch(next));
      skip.is_guard_negated = !skip.is_guard_negated;
      skip.is_call_glue = true;
    }
    Copy copy = copy_of(callee);
    const auto bind = [&](const PtxVariable& own, const Operand& given) {
      const Operand meaning =
          own.space == "param"
              ? given
              : Operand::of_register(out_.add_register(type_named(own.type).value_or(Type::pred)));
      copy.names.declare(0, own.name, meaning);
      return meaning;
    };
    const auto move = [&](const Operand& to, const Operand& from, const Operand& own) {
      if (!own.is_register()) return;
      Instruction& glue = add(
          caller, make_instruction(fmt::format("mov.{}", name_of(out_.registers[own.index])), {to}, {from}));
      glue.guard = kNone;
      glue.is_call_glue = true;
    };
    for (std::size_t at = 0; at < call.inputs.size(); ++at) {
      const Operand own = bind(callee.parameters[at], call.inputs[at]);
      move(own, call.inputs[at], own);
    }
    std::vector<Operand> results;
    results.reserve(call.results.size());
    for (std::size_t at = 0; at < call.results.size(); ++at)
      results.push_back(bind(callee.results[at], call.results[at]));
    add_body(copy);
    for (std::size_t at = 0; at < results.size(); ++at) move(call.results[at], results[at], results[at]);
  }

  const PtxModule* module_;
  std::string_view source_;
  Function out_;
  std::size_t decoded_ = 0;
  Symbols globals_;
  std::vector<Variable> call_parameters_;
  std::vector<const PtxFunction*> callers_;
  std::map<const PtxVariable*, Operand> own_variables_;
  std::map<std::string_view, Instruction> spellings_;
};

}  // namespace

Function decode(const PtxModule& module, std::string_view entry, std::string_view source) {
  const PtxFunction* found = module.find(entry);
  if (found == nullptr || !found->has_body)
    throw InputError(fmt::format("the PTX of {} has no entry {}", source, entry));
  return Inliner(module, source).run(*found);
}

}  // namespace ubench::ptx
