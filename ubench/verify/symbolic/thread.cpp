#include "ubench/verify/symbolic/thread.hpp"

#include <fmt/core.h>

#include "ubench/verify/symbolic/arithmetic.hpp"

namespace ubench::symbolic {

using ptx::Opcode;
using ptx::OpcodeClass;
using ptx::Operand;

Thread::Thread(Terms& terms, Solver& solver, const ptx::Function& function, HostValues& host,
               const LaunchSymbols& launch, const BlockSetting* block)
    : terms_(&terms), solver_(&solver), function_(&function), host_(&host), launch_(&launch) {
  if (block != nullptr) block_.emplace(terms, host, launch, *block);
  const Term value = unset_value(terms);
  for (const ptx::Type type : function.registers)
    registers.push_back(type == ptx::Type::pred ? terms.condition(value) : value);
}

Term Thread::special(const Operand& operand) {
  using enum ptx::Special;
  switch (operand.special) {
    case tid:
      return launch_->thread_index.at(operand.axis);
    case ntid:
      return launch_->block_size.at(operand.axis);
    case ctaid:
      return launch_->block_index.at(operand.axis);
    case nctaid:
      return launch_->grid_size.at(operand.axis);
    case laneid:
      return launch_->lane;
    case lanemask_eq:
    case lanemask_le:
    case lanemask_lt:
    case lanemask_ge:
    case lanemask_gt:
      return terms_->apply({operand.text, kWarpSize}, {launch_->lane});
    case envreg:
      not_followed("a grid-wide barrier");
    default:
      not_followed(operand.text);
  }
}

Term Thread::read(const Operand& operand) {
  switch (operand.kind) {
    case Operand::Kind::reg:
      return operand.is_negated ? terms_->negated(registers[operand.index]) : registers[operand.index];
    case Operand::Kind::integer:
      if (instruction_->type == ptx::Type::pred) return operand.bits != 0 ? kTrue : kFalse;
      return terms_->constant(static_cast<std::int64_t>(operand.bits));
    case Operand::Kind::floating:
      return terms_->constant(operand.bits);
    case Operand::Kind::special:
      return special(operand);
    case Operand::Kind::variable:
    case Operand::Kind::parameter:
      return host_->address_of(operand);
    case Operand::Kind::address:
      return terms_->offset(read(operand.items.at(0)), operand.offset);
    default:
      not_followed("an operand of " + instruction_->spelling);
  }
}

std::vector<Term> Thread::read_all(std::span<const Operand> operands) {
  std::vector<Term> values;
  for (const Operand& operand : operands) {
    if (operand.kind == Operand::Kind::address && operand.items.size() == 1) {
      values.push_back(read(operand));
    } else {
      ptx::for_each_leaf(operand, [&](const Operand& leaf) { values.push_back(read(leaf)); });
    }
  }
  return values;
}

std::vector<const Operand*> Thread::results() const {
  std::vector<const Operand*> leaves;
  for (const Operand& result : instruction_->results)
    ptx::for_each_leaf(result, [&](const Operand& leaf) { leaves.push_back(&leaf); });
  return leaves;
}

void Thread::write(const Operand& result, Term value) {
  if (!result.is_register()) return;
  const ptx::Type declared = function_->registers[result.index];
  const ptx::Type type = instruction_->result_type;
  if (declared == ptx::Type::pred) {
    value = terms_->condition(value);
  } else if (terms_->is_condition(value) || ptx::bits_of(declared) > 64) {
    not_followed(instruction_->spelling);
  } else if (instruction_->is({Opcode::ld, Opcode::ldu, Opcode::cvt}) && ptx::bits_of(type) >= 8 &&
             ptx::bits_of(type) < ptx::bits_of(declared)) {
    value = terms_->wrapped(value, ptx::bits_of(type), ptx::is_signed(type), known());
  }
  registers[result.index] = terms_->choice(guard_, value, registers[result.index]);
}

/// Each result is a function of the whole.
void Thread::write_parts(Term whole, std::string_view name) {
  const std::vector<const Operand*> parts = results();
  for (std::size_t at = 0; at < parts.size(); ++at) {
    if (!parts[at]->is_register()) continue;
    const int bits = instruction_->kind() == OpcodeClass::load
                         ? ptx::bits_of(instruction_->type)
                         : ptx::bits_of(function_->registers[parts[at]->index]);
    write(*parts[at],
          terms_->apply({fmt::format("{} {} of {} bits", name, at, bits), std::min(bits, 64)}, {whole}));
  }
}

void Thread::apply_uninterpreted(std::vector<Term> inputs, Traits traits) {
  const std::vector<const Operand*> parts = results();
  const auto [entry, is_new] = operations_.try_emplace(instruction_);
  for (int at = 0; is_new && at <= std::ssize(parts); ++at) {
    const bool is_register = at < std::ssize(parts) && parts[at]->is_register();
    const int declared = is_register ? ptx::bits_of(function_->registers[parts[at]->index]) : 1;
    entry->second.push_back(uninterpreted(*terms_, *instruction_, at, declared, traits));
  }
  if (instruction_->reads_carry()) inputs.push_back(carry.value_or(unset_value(*terms_)));
  for (std::size_t at = 0; at < parts.size(); ++at)
    write(*parts[at], terms_->apply(entry->second[at], inputs));
  if (instruction_->sets_carry())
    carry = terms_->choice(guard_, terms_->apply(entry->second.back(), inputs),
                           carry.value_or(unset_value(*terms_)));
}

void Thread::unpack(std::span<const Term> inputs) {
  const std::vector<const Operand*> parts = results();
  const int each = ptx::bits_of(instruction_->type) / static_cast<int>(parts.size());
  if (each > 32 || (inputs.size() != 1 && inputs.size() != parts.size()))
    not_followed(instruction_->spelling);
  for (int at = 0; at < std::ssize(parts); ++at) {
    const Term part = inputs.size() > 1
                          ? inputs[at]
                          : terms_->quotient(inputs[0], terms_->constant(power_of_two(each * at)));
    write(*parts[at], terms_->reduced(part, each));
  }
}

void Thread::compute() {
  const ptx::Instruction& instruction = *instruction_;
  std::vector<Term> inputs = read_all(instruction.inputs);
  const std::vector<const Operand*> parts = results();
  if (instruction.opcode == Opcode::mov && parts.size() > 1) return unpack(inputs);
  const std::optional<Term> result = interpreted(*terms_, *launch_, instruction, inputs, known());
  if (!result) return apply_uninterpreted(std::move(inputs), 0);
  if (instruction.opcode == Opcode::selp && !loops.empty() && !is_trial &&
      follows_trip_count(*terms_, inputs[2]))
    return write(*parts.at(0), with_trips_settled(*terms_, *solver_, *result, path));
  if (instruction.opcode != Opcode::setp) return write(*parts.at(0), *result);
  for (std::size_t at = 0; at < parts.size(); ++at) {
    const Term test = at == 0 ? *result : terms_->negated(*result);
    using enum ptx::Operation;
    const ptx::Operation how = instruction.operation;
    write(*parts[at], how == none      ? test
                      : how == bit_and ? terms_->both(test, inputs.at(2))
                      : how == bit_or  ? terms_->either(test, inputs.at(2))
                                       : terms_->decide(test, terms_->negated(inputs.at(2)), inputs.at(2)));
  }
}

Term Thread::path_to_communicate(std::span<const Term> values) {
  // One symbol stands for what each thread carries from trip to trip, so lanes cannot be told apart by it.
  const auto is_carried = [&](Term term) { return terms_->has(term, trait::kCarried); };
  if (is_in_own_loop() || is_carried(path) || std::ranges::any_of(values, is_carried))
    give_up_at(instruction_->line);
  summary.phases_mislead |= !loops.empty() || terms_->has(path, kMayVaryByThread);
  return terms_->given(path, in_block_loops);
}

void Thread::synchronise() {
  const ptx::Instruction& barrier = *instruction_;
  const bool has_result = barrier.has(ptx::Modifier::red);
  if (barrier.has(ptx::Modifier::arrive) || barrier.inputs.size() != (has_result ? 2U : 1U) ||
      barrier.inputs[0] != Operand::of_integer(0))
    not_followed("a named or counted barrier");
  summary.phases_mislead |= !loops.empty() || terms_->has(path, kMayVaryByThread);
  ++phase;
  if (block_ && has_result) give_up_at(barrier.line);
  if (block_ && !is_trial) return block_->shared().barrier(path_to_communicate(), barrier.line);
  const bool is_split = terms_->both(path, terms_->negated(passed_barriers)) != kFalse;
  if (!is_trial && terms_->has(path, kMayVaryByThread)) passed_barriers = path;
  summary.uses_shared = summary.uses_shared || has_result || (is_split && !is_trial);
  add(event_for(Event::Kind::hazard, "barrier"));
  write_parts(terms_->unknown({}, trait::kBlock), "vote");
}

void Thread::add_operand_hazard(std::string_view name, Term operand) {
  if (!terms_->has(operand, ~trait::kScalar)) return;
  Event event = event_for(Event::Kind::hazard, name);
  event.value = operand;
  add(std::move(event));
}

void Thread::exchange() {
  const ptx::Instruction& instruction = *instruction_;
  std::vector<Term> inputs = read_all(instruction.inputs);
  summary.uses_warps = true;
  if (block_ && !is_trial) {
    const Term own = path_to_communicate(inputs);
    ++phase;
    if (instruction.opcode == Opcode::bar_warp) {
      if (!block_->names_whole_warps(inputs.at(0), own)) give_up_at(instruction.line);
      return block_->shared().warp_barrier(own);
    }
    const std::vector<Term> values = block_->exchange(instruction, inputs, own);
    for (std::size_t at = 0; const Operand* result : results()) write(*result, values.at(at++));
    return;
  }
  summary.uses_shared = summary.uses_shared || instruction.is({Opcode::ldmatrix, Opcode::stmatrix}) ||
                        instruction.space == ptx::StateSpace::shared;
  if (instruction.is({Opcode::shfl, Opcode::vote, Opcode::match, Opcode::redux, Opcode::bar_warp}))
    add_operand_hazard("mask", inputs.back());
  inputs.push_back(launch_->lane);
  Event event = event_for(instruction.opcode == Opcode::wmma_store  ? Event::Kind::store
                          : instruction.opcode == Opcode::wmma_load ? Event::Kind::load
                                                                    : Event::Kind::exchange,
                          instruction.spelling);
  event.value = terms_->apply(event.name, inputs);
  if (event.is_access()) event.address = inputs.at(0);
  const Term result = result_of(event.value, 0);
  add(std::move(event));
  write_parts(result, instruction.spelling);
}

void Thread::call() {
  const Operand& callee = instruction_->inputs.at(0);
  const std::string name =
      callee.kind == Operand::Kind::function ? function_->callees[callee.index].name : "a pointer";
  if (name != "vprintf" && name != "__assertfail") not_followed("a call of " + name);
  Event event = event_for(Event::Kind::call, name);
  // What an assert says does not matter, and its text is a variable of each build's own.
  if (name == "vprintf")
    event.value = terms_->apply(event.name, read_all(std::span(instruction_->inputs).subspan(1)));
  const Term result = result_of(event.value, 0);
  add(std::move(event));
  write_parts(result, name);
}

void Thread::execute() {
  switch (instruction_->kind()) {
    case OpcodeClass::pure:
      return compute();
    case OpcodeClass::load:
    case OpcodeClass::store:
    case OpcodeClass::atomic:
      return access();
    case OpcodeClass::texture_read:
      if (instruction_->opcode == Opcode::suld) not_followed(instruction_->spelling);
      summary.reads_textures = true;
      add_operand_hazard("texture", read_all(instruction_->inputs).at(0));
      return apply_uninterpreted(read_all(instruction_->inputs), trait::kData);
    case OpcodeClass::barrier:
      return instruction_->opcode == Opcode::bar_warp ? exchange() : synchronise();
    case OpcodeClass::warp_wide:
      return exchange();
    case OpcodeClass::fence:
      summary.has_fence = summary.has_fence || instruction_->opcode == Opcode::fence;
      return;
    case OpcodeClass::control:
      if (instruction_->opcode == Opcode::trap) add(event_for(Event::Kind::call, "trap"));
      if (instruction_->opcode == Opcode::call) call();
      return;
    case OpcodeClass::hint:
      return;
    default:
      not_followed(instruction_->spelling);
  }
}

Term Thread::guard_of(const ptx::Instruction& instruction) {
  if (!instruction.is_guarded()) return kTrue;
  const Term predicate = registers[instruction.guard];
  return terms_->given(instruction.is_guard_negated ? terms_->negated(predicate) : predicate, path);
}

void Thread::run(const ptx::Instruction& instruction) {
  instruction_ = &instruction;
  if (!instruction.is_understood) not_followed(instruction.spelling);
  guard_ = guard_of(instruction);
  if (guard_ == kFalse) return;
  const Term outer = std::exchange(path, terms_->both(path, guard_));
  execute();
  path = outer;
}

}  // namespace ubench::symbolic
