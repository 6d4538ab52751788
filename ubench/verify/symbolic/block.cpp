#include "ubench/verify/symbolic/block.hpp"

#include <fmt/core.h>

#include "ubench/verify/symbolic/arithmetic.hpp"

namespace ubench::symbolic {
namespace {

/// The low bits of a sum are the sum of the low bits, but those of a maximum are no maximum.
bool is_cut_extreme(const Operation& reduction, Range range, int bits) {
  return reduction.is_integer_extreme() && !Range::of_width(bits, true).holds(range) &&
         !Range::of_width(bits, false).holds(range);
}

}  // namespace

Block::Block(Terms& terms, const HostValues& host, const LaunchSymbols& launch, const BlockSetting& setting)
    : terms_(&terms),
      host_(&host),
      launch_(&launch),
      setting_(&setting),
      lanes_(terms, launch, setting.block),
      shared_(terms, lanes_, host, setting.shared_bytes) {}

/// The lanes that take part with this one. All that the mask names must exist and be on the path with it.
std::uint32_t Block::members(Term mask, Term path, int lane, int line) {
  const Lanes::Column* masks = lanes_.column(mask);
  const std::vector<Term>& conditions = lanes_.conditions(path);
  const auto named = masks == nullptr ? 0 : static_cast<std::uint32_t>((*masks)[lane]);
  const int first = lane / kWarpSize * kWarpSize;
  bool is_whole = (named >> (lane - first) & 1) != 0;
  for (int other = first; other < first + kWarpSize && is_whole; ++other) {
    is_whole = (named >> (other - first) & 1) == 0 ||
               (other < lanes_.count() && conditions[other] == conditions[lane] &&
                (*masks)[other] == (*masks)[lane]);
  }
  if (!is_whole) give_up_at(line);
  return named;
}

bool Block::names_whole_warps(Term mask, Term path) {
  const Lanes::Column* masks = lanes_.column(mask);
  const std::vector<Term>& conditions = lanes_.conditions(path);
  return masks != nullptr && std::ranges::all_of(lanes_.active(path), [&](int lane) {
           const int first = lane / kWarpSize * kWarpSize;
           const auto warp =
               std::span(conditions).subspan(first, std::min(kWarpSize, lanes_.count() - first));
           return static_cast<std::uint32_t>((*masks)[lane]) == UINT32_MAX &&
                  std::ranges::count(warp, conditions[lane]) == std::ssize(warp);
         });
}

std::vector<Term> Block::exchange(const ptx::Instruction& instruction, std::span<const Term> inputs,
                                  Term path) {
  const bool is_shuffle = instruction.opcode == ptx::Opcode::shfl && inputs.size() == 4;
  const std::optional<int> reduction = instruction.opcode == ptx::Opcode::redux
                                           ? reduction_by(*terms_, instruction.operation, instruction.type)
                                           : std::nullopt;
  const Lanes::Column* operands = is_shuffle ? lanes_.column(inputs[1]) : nullptr;
  const Lanes::Column* controls = is_shuffle ? lanes_.column(inputs[2]) : nullptr;
  if (!reduction && (operands == nullptr || controls == nullptr)) give_up_at(instruction.line);
  const bool compares =
      instruction.operation == ptx::Operation::min || instruction.operation == ptx::Operation::max;
  const Term value = lanes_.simplified(
      compares ? terms_->wrapped(inputs[0], 32, ptx::is_signed(instruction.type), path) : inputs[0], path);
  std::vector<Term> values(lanes_.count(), unset_value(*terms_));
  std::vector<Term> in_range(lanes_.count(), kZero);
  terms_->charge(values.size() / 2);
  for (const int lane : lanes_.active(path)) {
    const std::uint32_t named = members(inputs.back(), path, lane, instruction.line);
    const int first = lane / kWarpSize * kWarpSize;
    if (reduction) {
      std::vector<Contribution> parts;
      for (int other = 0; other < kWarpSize; ++other) {
        if ((named >> other & 1) != 0) parts.push_back({lanes_.in_lane(value, first + other)});
      }
      values[lane] = reduced_by(*terms_, *reduction, parts);
      continue;
    }
    const std::optional<int> source =
        shuffle_source(instruction, lane - first, (*operands)[lane], (*controls)[lane]);
    in_range[lane] = source ? kOne : kZero;
    const int from = source.value_or(lane - first);
    values[lane] = (named >> from & 1) != 0 ? lanes_.in_lane(value, first + from) : unset_value(*terms_);
  }
  const Term table = lanes_.table(std::move(values), path);
  if (instruction.has(ptx::Modifier::bfly)) lanes_.note_swap(table);
  return {table, terms_->negated(terms_->is_zero(lanes_.table(std::move(in_range), path)))};
}

/// If what the lanes on the event's path give together is one term of every thread's: those terms, and under
/// what condition.
std::optional<std::vector<Contribution>> Block::from_all_lanes(const Event& event, int reduction,
                                                               Term& condition) {
  std::vector<Contribution> given;
  const std::vector<int> lanes = lanes_.active(event.path);
  condition = lanes_.conditions(event.path)[lanes.front()];
  for (const int lane : lanes) {
    if (lanes_.conditions(event.path)[lane] != condition) return std::nullopt;
    given.push_back({lanes_.in_lane(event.value, lane)});
  }
  std::vector<Contribution> parts =
      operands_of(*terms_, reduction, lanes_.folded(reduced_by(*terms_, reduction, given)));
  for (Contribution& part : parts) {
    const Node& node = (*terms_)[part.value];
    if (node.kind != Kind::all_lanes || node.tag != reduction) return std::nullopt;
    part.value = node.operands[0];
  }
  return parts.empty() ? std::nullopt : std::optional(parts);
}

/// A block that adds its total to one word does what its threads would by an atomic each.
bool Block::add_as_atomics_of_all(Event event, Term base, Summary& summary) {
  // A narrower part overflows with ordinary data, and whoever adds the parts widens them first.
  const bool is_part = event.kind == Event::Kind::store && event.bytes >= 4 &&
                       host_->storage(base).is_per_block &&
                       event.address == terms_->add(base, launch_->block_index[0], event.bytes) &&
                       launch_->block_index[1] == kZero && launch_->block_index[2] == kZero &&
                       lanes_.active(event.path).size() == 1;
  if (is_part) {
    event.value = lanes_.simplified(event.value, event.path);
    const Node& node = (*terms_)[event.value];
    event.reduction = node.kind == Kind::all_lanes ? node.tag : reduction_of(*terms_, event.value);
    if (event.reduction && is_cut_extreme(terms_->operation(*event.reduction), node.range, 8 * event.bytes))
      return false;
  }
  if (!event.reduction || !event.loops.empty() ||
      terms_->has(event.address, trait::kThread | trait::kExchanged))
    return false;
  Term condition = kTrue;
  const Term whole = event.value;
  const std::optional<int> narrow = widened_sum(*terms_, *event.reduction, whole);
  if (narrow) event.value = (*terms_)[whole].operands[0];
  const auto parts = from_all_lanes(event, narrow.value_or(*event.reduction), condition);
  if (!parts || (is_part && (condition != kTrue || summary.combined_parts.contains(base)))) return false;
  if (is_part) {
    summary.combined_parts[event.address = base] = event.bytes;
    summary.reorders_sums = true;
    event.kind = Event::Kind::atomic;
    event.name = terms_->declare({fmt::format("parts of {} by {}", event.bytes, *event.reduction)});
  }
  event.path = condition;
  event.value = reduced_by(*terms_, narrow.value_or(*event.reduction), *parts);
  if (narrow) event.value = terms_->with_operands(whole, {event.value});
  summary.events.push_back(std::move(event));
  return true;
}

void Block::add(Event event, Summary& summary) {
  constexpr Traits kFromOthers = trait::kExchanged | trait::kLane | trait::kAllLanes;
  const std::optional<Term> base = event.is_access() ? host_->base_of(event.address) : std::nullopt;
  const bool is_global = base && host_->storage(*base).space == ptx::StateSpace::global;
  if (event.writes() && (!base || (is_global && !is_written(*base)))) give_up_at(event.line);
  const bool is_exchanged = terms_->has(event.value, kFromOthers) || terms_->has(event.path, kFromOthers);
  if (is_exchanged && lanes_.active(event.path).empty()) return;
  if (is_exchanged && is_global &&
      ((event.reduction && shared_.takes_flush(event, *base)) ||
       add_as_atomics_of_all(event, *base, summary))) {
    summary.spreads_atomics = true;
    return;
  }
  event.address = lanes_.without_tables(event.address, event.path);
  event.value = lanes_.without_tables(event.value, event.path);
  // A test on the path is made by the lanes that the rest of the path lets through.
  const Term rest = terms_->without(event.path, [&](Term test) { return terms_->has(test, kFromOthers); });
  event.path = terms_->both(rest, lanes_.without_tables(event.path, rest));
  summary.events.push_back(std::move(event));
}

}  // namespace ubench::symbolic
