// From the IR to steps: operands get registers and addresses, and instructions get costs.

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <unordered_map>

#include "ubench/base/error.hpp"
#include "ubench/messages/trace_note.hpp"
#include "ubench/trace/step_kind.hpp"

namespace ubench {
namespace {

using Kind = ptx::Operand::Kind;

/// The IR's registers follow the special ones.
constexpr int kFirstOwnRegister = kLaneId + 1;

class Binder {
 public:
  Binder(const Kernel& kernel, const Architecture& architecture, const ThreadAxes& axes)
      : kernel_(&kernel), architecture_(&architecture) {
    program_.code = kernel_info(kernel.ptx, kernel.entry, kernel.name);
    function_ = &program_.code->function();
    if (function_->parameters.size() != kernel.arguments.size())
      throw InputError(fmt::format("the PTX of {} has no entry that takes its arguments", kernel.name));
    number_registers(axes);
    place_memory();
  }

  Program run() {
    std::vector<int> first_step;
    for (std::size_t at = 0; const ptx::Instruction& instruction : function_->instructions) {
      first_step.push_back(static_cast<int>(program_.steps.size()));
      current_sources_ = program_.code->data_uniformity().of_instruction[at];
      add_instruction(instruction, static_cast<int>(at++));
      for (Step& step : std::span(program_.steps).subspan(first_step.back())) {
        step.line = instruction.line;
        step.function = instruction.function_line;
        step.is_called = instruction.is_called;
      }
    }
    for (Step& step : program_.steps) {
      if (step.op == Op::branch) step.target = first_step[step.target];
    }
    program_.registers = static_cast<int>(program_.sources.size());
    return std::move(program_);
  }

 private:
  void number_registers(const ThreadAxes& axes) {
    program_.sources.assign(kFirstOwnRegister, ptx::kThreadState);
    const std::array firsts{std::pair{kThreadIndex, ptx::kTid}, std::pair{kBlockSize, ptx::kNtid},
                            std::pair{kBlockIndex, ptx::kCtaid}, std::pair{kGridSize, ptx::kNctaid}};
    for (const auto& [first, source] : firsts) {
      for (int axis = 0; axis < 3; ++axis) {
        geometry_.at(first + axis) = first + (first < kBlockIndex ? axis : axes.of_grid.at(axis));
        program_.sources[geometry_.at(first + axis)] = source << axis;
      }
    }
    std::ranges::copy(program_.code->data_uniformity().of_register, std::back_inserter(program_.sources));
    if (!axes.is_folded) return;
    current_sources_ = ptx::all_axes(ptx::kCtaid) | ptx::all_axes(ptx::kNctaid);
    const int columns = geometry_[kGridSize];
    geometry_[kBlockIndex] = add_value(
        {.op = Op::multiply_add, .inputs = {geometry_[kBlockIndex + 1], columns, geometry_[kBlockIndex]}});
    geometry_[kGridSize] = add_value({.op = Op::multiply, .inputs = {geometry_[kGridSize + 1], columns}});
    geometry_[kBlockIndex + 1] = constant(0);
    geometry_[kGridSize + 1] = constant(1);
  }

  /// The arguments come after the module's variables, which they may set.
  void place_memory() {
    const auto place = [&](bool is_module_scope) {
      for (const ptx::Variable& variable : function_->variables) {
        if (variable.is_module_scope == is_module_scope)
          variables_.push_back(program_.memory.add_variable(variable));
      }
    };
    place(true);
    parameters_ = program_.memory.place(memory_image(kernel_->arguments, kernel_->symbols));
    place(false);
  }

  [[noreturn]] void reject(const ptx::Instruction& instruction, std::string_view problem) const {
    throw InputError(fmt::format("{}, line {} of its PTX: {:.40} {}", kernel_->name, instruction.line,
                                 instruction.spelling, problem));
  }

  int fresh() {
    program_.sources.push_back(current_sources_);
    return static_cast<int>(program_.sources.size()) - 1;
  }

  int constant(std::uint64_t bits) {
    const auto [entry, is_new] = constants_.try_emplace(bits);
    if (!is_new) return entry->second;
    program_.constants.emplace_back(entry->second = fresh(), bits);
    program_.sources.back() = 0;
    return entry->second;
  }

  /// Adds a step with a new register for its result.
  int add_value(Step step) {
    step.results = {fresh()};
    return program_.steps.emplace_back(std::move(step)).results[0];
  }

  static Step comparison(int input, int other, std::uint8_t outcomes, ScalarType type = ScalarType::u32) {
    return {.op = Op::compare,
            .type = type,
            .result_type = ScalarType::u8,
            .inputs = {input, other},
            .outcomes = outcomes};
  }

  int result(const ptx::Operand& leaf) {
    return leaf.is_register() ? kFirstOwnRegister + leaf.index : fresh();
  }

  /// What is not known gets a register that nothing writes.
  int input(const ptx::Operand& leaf) {
    if (leaf.kind == Kind::integer || leaf.kind == Kind::floating) return constant(leaf.bits);
    if (leaf.kind == Kind::variable || leaf.kind == Kind::parameter)
      return constant((leaf.kind == Kind::variable ? variables_ : parameters_)[leaf.index] +
                      static_cast<std::uint64_t>(leaf.offset));
    if (leaf.is(ptx::Special::laneid)) return kLaneId;
    if (leaf.kind == Kind::special && leaf.special <= ptx::Special::nctaid)
      return geometry_.at(3 * (static_cast<int>(leaf.special) - static_cast<int>(ptx::Special::tid)) +
                          leaf.axis);
    return result(leaf);
  }

  /// A 128-bit register is kept as two of 64 bits.
  void add_upper_half(const Step& step, const ptx::Operand& operand, std::vector<int>& registers) {
    if (step.source->type != ptx::Type::b128 || step.type != ScalarType::u64 || !operand.is_register())
      return;
    const auto [entry, is_new] = upper_halves_.try_emplace(operand.index);
    if (is_new) entry->second = fresh();
    registers.push_back(entry->second);
  }

  void bind_operands(Step& step) {
    for (const ptx::Operand& operand : step.source->results) {
      ptx::for_each_leaf(operand, [&](const ptx::Operand& leaf) { step.results.push_back(result(leaf)); });
      add_upper_half(step, operand, step.results);
    }
    for (const ptx::Operand& operand : step.source->inputs) {
      if (operand.kind == Kind::address) step.offset = operand.offset;
      ptx::for_each_leaf(operand, [&](const ptx::Operand& leaf) {
        const bool is_negated_first = leaf.is_negated && step.op < Op::load;
        step.negates_input = step.negates_input || (leaf.is_negated && !is_negated_first);
        step.inputs.push_back(is_negated_first
                                  ? add_value(comparison(input(leaf), constant(0), kEqual, ScalarType::u8))
                                  : input(leaf));
      });
      add_upper_half(step, operand, step.inputs);
    }
  }

  void check_operands(const Step& step) const {
    const ptx::Instruction& instruction = *step.source;
    const bool computes =
        instruction.kind() == ptx::OpcodeClass::pure && instruction.opcode != ptx::Opcode::createpolicy;
    if (!computes && !step.is_access()) return;
    if (instruction.results.size() + instruction.inputs.size() < 2)
      reject(instruction, "has too few operands");
    if (step.inputs.empty() || (computes && step.results.empty())) reject(instruction, "lacks an operand");
  }

  void add_instruction(const ptx::Instruction& instruction, int at) {
    Step step = step_kind(instruction);
    step.cost = instruction_cost(step, *architecture_);
    if (instruction.is_guarded()) step.guard = kFirstOwnRegister + instruction.guard;
    if (instruction.opcode == ptx::Opcode::brx) return add_jump_table(step, at);
    if (instruction.opcode == ptx::Opcode::call) return add_call(std::move(step));
    if (instruction.opcode == ptx::Opcode::cp_async && instruction.is_understood) return add_copy(step);
    if (step.op == Op::branch) step.target = instruction.targets[0];
    bind_operands(step);
    check_operands(step);
    if (instruction.opcode == ptx::Opcode::cvta && step.op == Op::move &&
        !instruction.has(ptx::Modifier::to) && (step.space == Space::shared || step.space == Space::local)) {
      step.op = Op::bit_or;
      step.inputs.push_back(constant(
          AddressSpace::base(step.space == Space::shared ? AddressSpace::kShared : AddressSpace::kLocal)));
    }
    if (step.op == Op::move) return add_moves(step, instruction.type == ptx::Type::b128 ? 2 : 1);
    program_.steps.push_back(std::move(step));
  }

  void add_moves(const Step& whole, std::ptrdiff_t parts) {
    for (std::ptrdiff_t part = 0; part < parts; ++part) {
      Step& step = program_.steps.emplace_back(whole);
      for (std::vector<int>* registers : {&step.results, &step.inputs}) {
        const std::ptrdiff_t count = std::ssize(*registers) / parts;
        if (count == 0) reject(*whole.source, "lacks an operand");
        *registers = std::vector(registers->begin() + part * count, registers->begin() + (part + 1) * count);
      }
      step.op = step.inputs.size() > 1 ? Op::pack : step.results.size() > 1 ? Op::unpack : Op::move;
    }
  }

  /// `cp.async` as a load and a store. A load's second input is how many of its bytes are read.
  void add_copy(const Step& copy) {
    const ptx::AsyncCopy parts = function_->async_copy(*copy.source);
    const auto access = [&](Op op, Space space, const ptx::Operand& address) {
      return Step{.op = op,
                  .inputs = {input(address.items[0])},
                  .guard = copy.guard,
                  .guard_negated = copy.guard_negated,
                  .space = space,
                  .offset = address.offset,
                  .bytes = std::clamp(parts.bytes, 4, 16),
                  .bypasses_l1 = op == Op::load && copy.bypasses_l1,
                  .source = copy.source};
    };
    Step load = access(Op::load, Space::global, *parts.source);
    Step store = access(Op::store, Space::shared, *parts.destination);
    load.cost = copy.cost;
    const ptx::Operand* limit = parts.source_bytes != nullptr ? parts.source_bytes : parts.ignores_source;
    const Step zeroing{.op = Op::move, .inputs = {constant(0)}};
    for (int done = 0; done < load.bytes; done += 4)
      store.inputs.push_back(load.results.emplace_back(limit != nullptr ? add_value(zeroing) : fresh()));
    if (limit != nullptr) {
      const bool reads_if_zero = limit == parts.ignores_source && !limit->is_negated;
      Step test = comparison(input(*limit), constant(0), reads_if_zero ? kEqual : kGreater);
      test.results = {load.guard = copy.guard == kNone ? fresh() : add_value(zeroing)};
      test.guard = copy.guard;
      test.guard_negated = std::exchange(load.guard_negated, false);
      program_.steps.push_back(std::move(test));
      if (limit == parts.source_bytes) load.inputs.push_back(input(*limit));
    }
    program_.steps.push_back(std::move(load));
    program_.steps.push_back(std::move(store));
  }

  void add_call(Step step) {
    const ptx::Instruction& call = *step.source;
    const ptx::Operand& callee = call.inputs[0];
    step.warning = {TraceNote::call_not_followed, callee.kind == Kind::function
                                                      ? function_->callees[callee.index].name
                                                      : "a function pointer"};
    step.warns_if_needed = false;
    program_.steps.push_back(std::move(step));
    call.for_each_written([&](int reg) {
      program_.steps.push_back({.op = Op::move,
                                .results = {kFirstOwnRegister + reg},
                                .inputs = {fresh()},
                                .warning = TraceNote::depends_on_call_parameter});
    });
  }

  /// A comparison and a branch for each case.
  void add_jump_table(const Step& jump, int at) {
    if (jump.guard != kNone)
      program_.steps.push_back(
          {.op = Op::branch, .guard = jump.guard, .guard_negated = !jump.guard_negated, .target = at + 1});
    const int chosen = input(jump.source->inputs[0]);
    for (std::uint64_t number = 0; const int target : jump.source->targets) {
      const int matches = add_value(comparison(chosen, constant(number++), kEqual));
      program_.steps.push_back({.op = Op::branch, .guard = matches, .target = target});
    }
  }

  const Kernel* kernel_;
  const Architecture* architecture_;
  const ptx::Function* function_ = nullptr;
  Program program_;
  ptx::Sources current_sources_ = 0;
  std::array<int, kLaneId> geometry_{};  ///< What the code reads for each of the `SpecialRegister`s.
  std::vector<std::uint64_t> variables_;
  std::vector<std::uint64_t> parameters_;
  std::unordered_map<int, int> upper_halves_;
  std::unordered_map<std::uint64_t, int> constants_;
};

/// Steps have a graph of their own, since a jump table has become several branches.
void find_blocks_and_loops(Program& program) {
  std::vector<ptx::Transfer> transfers;
  transfers.reserve(program.steps.size());
  for (const Step& step : program.steps) {
    const bool branches = step.op == Op::branch;
    transfers.push_back({branches ? std::vector{step.target} : std::vector<int>{},
                         step.guard != kNone || (!branches && step.op != Op::exit), step.op == Op::exit});
  }
  const ptx::ControlFlow flow(transfers);
  for (const ptx::BasicBlock& block : flow.blocks) {
    const int taken = block.taken.empty() ? kNone : block.taken[0];
    program.steps[block.end - 1].target = taken;
    program.blocks.push_back({block.first, block.end, block.next, taken, block.loop, block.dominator});
  }
  program.order = flow.order;
  for (const ptx::Loop& loop : flow.loops) program.loops.push_back({loop.header, loop.parent});
}

}  // namespace

const ptx::Instruction& no_instruction() {
  static const ptx::Instruction none{.is_understood = true};
  return none;
}

bool Program::inside(int block, int loop) const {
  int around = blocks[block].loop;
  while (around != loop && around != kNone) around = loops[around].parent;
  return around == loop;
}

Program bind_kernel(const Kernel& kernel, const Architecture& architecture, const ThreadAxes& axes) {
  Program program = Binder(kernel, architecture, axes).run();
  find_blocks_and_loops(program);
  return program;
}

Program compile_program(const Kernel& kernel, const Architecture& architecture, const ThreadAxes& axes) {
  Program program = bind_kernel(kernel, architecture, axes);
  mark_needed_steps(program);
  cost_blocks(program, architecture);
  return program;
}

}  // namespace ubench
