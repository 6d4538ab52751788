// A thread's loads, stores and atomics.

#include <fmt/core.h>

#include "ubench/verify/symbolic/arithmetic.hpp"
#include "ubench/verify/symbolic/thread.hpp"

namespace ubench::symbolic {
namespace {

bool is_polling(const ptx::Instruction& access) {
  using enum ptx::Modifier;
  return std::ranges::any_of(std::array{is_volatile, relaxed, acquire, cv, cg, mmio},
                             [&](ptx::Modifier modifier) { return access.has(modifier); });
}

}  // namespace

Term own_thread(Terms& terms) { return terms.symbol("own thread", {}, trait::kThread); }

Term unchanging_load(Terms& terms, Term address, int bytes) {
  const Operation load{.name = fmt::format("load {}", bytes),
                       .bits = bytes == 0 ? 64 : std::min(8 * bytes, 64),
                       .traits = trait::kData};
  return terms.apply(load, {address});
}

Event Thread::event_for(Event::Kind kind, std::string_view name) {
  return {.kind = kind,
          .name = terms_->declare({std::string(name), 64}),
          .path = path,
          .loops = loops,
          .phase = phase,
          .line = instruction_->line};
}

/// The result of the event that is added next.
Term Thread::result_of(Term operand, Traits traits) {
  std::vector<Term> operands{operand};
  operands.insert(operands.end(), counters.begin(), counters.end());
  if (block_) operands.push_back(own_thread(*terms_));
  traits |= trait::kData | trait::kMutable;
  const int bytes = instruction_->kind() == ptx::OpcodeClass::load ? instruction_->access_bytes() : 8;
  return terms_->make({Kind::result,
                       static_cast<int>(summary.events.size()),
                       std::move(operands),
                       {traits},
                       Range::of_width(std::min(8 * bytes, 64), false),
                       traits});
}

void Thread::add(Event event) {
  event.address = on_path(*terms_, event.address, event.path);
  event.value = on_path(*terms_, event.value, event.path);
  const std::size_t position = summary.events.size();
  if (block_ && !is_trial) {
    block_->add(std::move(event), summary);
  } else {
    summary.events.push_back(std::move(event));
  }
  // A result names its event by position, so one that was dropped leaves its place taken.
  if (summary.events.size() == position)
    summary.events.push_back({.kind = Event::Kind::hazard, .path = kFalse});
}

Term Thread::packed(std::span<const Term> values) {
  const int bits = ptx::bits_of(instruction_->type);
  std::vector<Term> parts;
  for (const Term value : values) parts.push_back(terms_->reduced(value, bits));
  return parts.size() == 1 ? parts[0]
                           : terms_->apply({fmt::format("vector of {}", bits), 64}, std::move(parts));
}

Event Thread::atomic_event(Term address, std::span<const Term> values) {
  const ptx::Instruction& atomic = *instruction_;
  const bool compares = atomic.operation == ptx::Operation::min || atomic.operation == ptx::Operation::max;
  const bool is_told_by_type = compares || !ptx::is_integer(atomic.type);
  Event event =
      event_for(Event::Kind::atomic,
                fmt::format("atomic {} {} {}", static_cast<int>(atomic.operation), atomic.access_bytes(),
                            is_told_by_type ? ptx::name_of(atomic.type) : ""));
  event.address = address;
  event.bytes = atomic.access_bytes();
  event.value = packed(values);
  summary.reorders_sums =
      summary.reorders_sums || (atomic.operation == ptx::Operation::add && !ptx::is_integer(atomic.type));
  if (atomic.vector_size == 1) event.reduction = reduction_by(*terms_, atomic.operation, atomic.type);
  if (compares && event.reduction)
    event.value = terms_->wrapped(values[0], 8 * event.bytes, ptx::is_signed(atomic.type), known());
  return event;
}

void Thread::access_shared(std::optional<Term> base, Term address, std::span<const Term> values) {
  const ptx::Instruction& instruction = *instruction_;
  summary.uses_shared = true;
  if (base && instruction.kind() != ptx::OpcodeClass::load) stored_arrays.insert(*base);
  if (!block_ || is_trial) {
    // The event is kept so that `find_sizes` sees its address.
    Event event = event_for(Event::Kind::hazard, "shared");
    event.address = address;
    const Term result = result_of(address, trait::kBlock);
    add(std::move(event));
    return write_parts(result, "shared");
  }
  if (!base || (instruction.kind() == ptx::OpcodeClass::atomic && block_loops > 0))
    give_up_at(instruction.line);
  const Term own = instruction.kind() == ptx::OpcodeClass::store ? path_to_communicate(values)
                                                                 : terms_->given(path, in_block_loops);
  const int bytes = ptx::bytes_of(instruction.type);
  const Term offset = terms_->wrapped(terms_->subtract(address, *base), 32, true, known());
  SharedMemory::Access access{
      *base, offset, bytes, own, instruction.has(ptx::Modifier::is_volatile), instruction.line};
  SharedMemory& shared = block_->shared();
  shared.check_alignment(access, instruction.access_bytes());
  const auto check_index = [&] {
    if (shared.is_inside(access)) return;
    Event event = event_for(Event::Kind::hazard, "index");
    event.address = access.offset;
    add(std::move(event));
  };
  if (instruction.kind() == ptx::OpcodeClass::atomic) {
    check_index();
    shared.reduce(access, atomic_event(address, values));
    return write_parts(terms_->unknown({}, trait::kOrder | trait::kThread), "atomic");
  }
  const std::vector<const ptx::Operand*> parts = results();
  for (std::size_t at = 0; at < std::max(parts.size(), values.size()); ++at) {
    access.offset = terms_->offset(offset, static_cast<Wide>(at) * bytes);
    if (!values.empty()) {
      shared.store(access, terms_->reduced(on_path(*terms_, values[at], path), 8 * bytes));
    } else if (parts[at]->is_register()) {
      check_index();
      write(*parts[at], shared.load(access));
    }
  }
}

void Thread::load_global(std::optional<Term> base, Term address) {
  const ptx::Instruction& load = *instruction_;
  const int bytes = load.access_bytes();
  if (block_ && !is_trial) address = block_->lanes().without_tables(address, path);
  const bool is_unchanging = block_ && base && host_->storage(*base).space == ptx::StateSpace::global &&
                             !block_->is_written(*base) && !is_polling(load);
  const Term result = is_unchanging ? unchanging_load(*terms_, address, bytes)
                                    : result_of(address, is_polling(load) ? trait::kPolled : 0);
  const Lanes::Column* offsets =
      is_unchanging && is_unrolling ? block_->lanes().column(terms_->subtract(address, *base)) : nullptr;
  if (offsets == nullptr) {
    Event event = event_for(Event::Kind::load, "load");
    event.address = address;
    event.bytes = bytes;
    add(std::move(event));
  }
  for (const int lane : offsets == nullptr ? std::vector<int>{} : block_->lanes().active(path)) {
    if ((*offsets)[lane] % bytes != 0) give_up_at(load.line);
    ByteRange& read = summary.table_reads.try_emplace(*base, ByteRange{INT64_MAX, INT64_MIN}).first->second;
    read = {std::min(read.first, (*offsets)[lane]), std::max(read.end, (*offsets)[lane] + bytes)};
  }
  load.vector_size == 1 ? write(*results().at(0), result) : write_parts(result, "element");
}

/// From a parameter or a `__constant__` variable.
void Thread::load_constant(std::optional<Term> base, Term address) {
  const ptx::Instruction& instruction = *instruction_;
  if (instruction.kind() != ptx::OpcodeClass::load || (!base && instruction.space == ptx::StateSpace::param))
    not_followed(instruction.spelling);
  const int bytes = ptx::bytes_of(instruction.type);
  const Term offset = terms_->subtract(address, base.value_or(kZero));
  const Range reach = (*terms_)[offset].range;
  if (!base || reach.low < 0 ||
      reach.high + instruction.access_bytes() > host_->storage(*base).allocated.end ||
      terms_->remainder(offset, terms_->constant(instruction.access_bytes())) != kZero)
    add_operand_hazard("index", offset);
  if (!base) return apply_uninterpreted({address}, trait::kData);
  for (Wide at = 0; const ptx::Operand* result : results())
    write(*result, host_->read(host_->storage(*base), terms_->offset(offset, bytes * at++), bytes));
}

void Thread::access() {
  const ptx::Instruction& instruction = *instruction_;
  if (ptx::bits_of(instruction.type) > 64) not_followed(instruction.spelling);
  const Term address = terms_->reduced(on_path(*terms_, read(instruction.inputs.at(0)), path),
                                       instruction.space == ptx::StateSpace::shared ? 32 : 64);
  const std::size_t hints = instruction.has(ptx::Modifier::cache_hint) ? 1 : 0;
  access_at(address,
            read_all(std::span(instruction.inputs).subspan(1, instruction.inputs.size() - 1 - hints)));
}

/// A choice between two buffers is two accesses. False if the address is no such choice.
bool Thread::access_either(Term address, std::span<const Term> values) {
  for (const auto& [part, coefficient] : terms_->polynomial(address)) {
    const Node& choice = (*terms_)[part];
    if (choice.kind != Kind::choice || coefficient != 1 ||
        !(host_->base_of(choice.operands[1]) || host_->base_of(choice.operands[2])))
      continue;
    const std::pair outer(path, guard_);
    for (const int branch : {1, 2}) {
      const Term condition = branch == 1 ? choice.operands[0] : terms_->negated(choice.operands[0]);
      path = terms_->both(outer.first, condition);
      guard_ = terms_->both(outer.second, terms_->given(condition, outer.first));
      if (path != kFalse)
        access_at(terms_->add(terms_->subtract(address, part), choice.operands[branch]), values);
    }
    std::tie(path, guard_) = outer;
    return true;
  }
  return false;
}

void Thread::access_at(Term address, std::span<const Term> values) {
  using ptx::StateSpace;
  const ptx::Instruction& instruction = *instruction_;
  const std::optional<Term> base = host_->base_of(address);
  if (!base && access_either(address, values)) return;
  const StateSpace space = base ? host_->storage(*base).space : instruction.space;
  if (instruction.space != StateSpace::generic && instruction.space != space)
    not_followed(instruction.spelling);
  if (space == StateSpace::shared) return access_shared(base, address, values);

  if (space == StateSpace::param || space == StateSpace::constant) return load_constant(base, address);
  if (instruction.kind() == ptx::OpcodeClass::load) return load_global(base, address);
  if (instruction.kind() == ptx::OpcodeClass::atomic) {
    // It is atomic only among the threads that share a block, or a cluster.
    if (instruction.has(ptx::Modifier::cta) || instruction.has(ptx::Modifier::cluster))
      not_followed(instruction.spelling);
    const Term result = result_of(address, trait::kOrder);
    add(atomic_event(address, values));
    for (const ptx::Operand* part : results()) write(*part, result);
    return;
  }
  Event event = event_for(Event::Kind::store, "store");
  event.address = address;
  event.value = packed(values);
  event.bytes = instruction.access_bytes();
  add(std::move(event));
}

}  // namespace ubench::symbolic
