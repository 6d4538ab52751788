#include "ubench/passes/hazards.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ubench/analysis/access_order.hpp"
#include "ubench/analysis/unset_values.hpp"
#include "ubench/messages/no_variant.hpp"
#include "ubench/passes/builder.hpp"
#include "ubench/passes/waiting_loops.hpp"

namespace ubench {
namespace {

using namespace ptx;

/// Longer kernels take ptxas seconds for each variant.
constexpr std::size_t kMostInstructions = 20'000;

template <class Holds>
bool any_input(const Function& function, const Holds& holds) {
  return std::ranges::any_of(function.instructions,
                             [&](const Instruction& one) { return any_leaf(one.inputs, holds); });
}

bool reads_any(const Function& function, Special first, Special last) {
  return any_input(function, [&](const Operand& one) { return one.special >= first && one.special <= last; });
}

bool reads_any(const Function& function, Special special) { return reads_any(function, special, special); }

std::optional<Diagnostic> call_obstacle(const Function& function, const Instruction& call) {
  if (call.inputs[0].kind != Operand::Kind::function)
    return Diagnostic(NoVariant::cannot_rewrite, "a call through a pointer");
  const Callee& callee = function.callees[call.inputs[0].index];
  if (callee.has_body) return Diagnostic(NoVariant::cannot_rewrite, "recursion or deeply nested calls");
  if (callee.name.starts_with("__cudaCDP"))
    return Diagnostic(NoVariant::cannot_rewrite, "a launch from the device");
  constexpr std::array<std::string_view, 4> kOfRuntime{"vprintf", "__assertfail", "malloc", "free"};
  if (std::ranges::count(kOfRuntime, callee.name) > 0) return std::nullopt;
  return Diagnostic(NoVariant::cannot_rewrite, "a call of " + callee.name);
}

std::optional<Diagnostic> unsupported(const Function& function) {
  if (function.uses_clusters || reads_any(function, Special::cluster)) return NoVariant::uses_clusters;
  if (reads_any(function, Special::envreg))
    return Diagnostic(NoVariant::blocks_cooperate, "a cooperative launch");
  if (reads_any(function, Special::smid)) return Diagnostic(NoVariant::blocks_cooperate, "%smid");
  for (const Instruction& one : function.instructions) {
    if (one.has(Modifier::cluster)) return NoVariant::uses_clusters;
    if (auto cause = one.opcode == Opcode::call ? call_obstacle(function, one) : std::nullopt) return cause;
  }
  if (const auto what = function.first_not_understood()) return Diagnostic(NoVariant::cannot_rewrite, *what);
  if (function.instructions.size() > kMostInstructions)
    return Diagnostic(NoVariant::cannot_rewrite, fmt::format("over {} instructions", kMostInstructions));
  return std::nullopt;
}

std::optional<Diagnostic> why_not_rewritten(const KernelInfo& code) {
  const Function& function = code.function();
  for (const Variable& variable : function.variables) {
    const bool is_plain =
        variable.bytes > 0 && (variable.space == StateSpace::local || variable.space == StateSpace::shared);
    if (!variable.is_module_scope && !is_plain)
      return Diagnostic(NoVariant::cannot_rewrite, "a variable inside a function");
    if (variable.is_module_scope && variable.name.starts_with("_ub_"))
      return Diagnostic(NoVariant::cannot_rewrite, variable.name);
  }
  if (std::ranges::count(function.parameters, kGridWordNames[0], &Variable::name) > 0)
    return Diagnostic(NoVariant::cannot_rewrite, "a variant's own names");
  if (may_load_unset_local_memory(code)) return Diagnostic(NoVariant::reads_unset_value, "local memory");
  return std::nullopt;
}

/// Follows copies and conversions back to what a register holds. Null if it is written more than once.
const Instruction* origin_of(const KernelInfo& code, const Operand& value) {
  constexpr int kMostCopies = 8;
  const Instruction* origin = nullptr;
  for (int copies = 0; copies < kMostCopies; ++copies) {
    const Operand& from = origin == nullptr ? value : origin->inputs[0];
    if (!from.is_register()) break;
    const int writer = code.def_use().only_writer(from.index);
    origin = writer == kNone ? nullptr : &code.function().instructions[writer];
    if (origin == nullptr || origin->is_guarded() || !origin->results[0].is_register()) return nullptr;
    const bool widens = origin->opcode == Opcode::cvt && is_integer(origin->type) &&
                        is_integer(origin->result_type) && bits_of(origin->type) == 32 &&
                        bits_of(origin->result_type) == 64;
    if (origin->opcode != Opcode::mov && !widens) break;
  }
  return origin;
}

/// `threadIdx.x` plus any multiple of `blockDim.x` that is made from `blockIdx.x`.
bool counts_lanes(const KernelInfo& code, const Operand& value) {
  const auto holds = [&](const Operand& some, Special special) {
    const Instruction* origin = origin_of(code, some);
    return origin != nullptr && origin->opcode == Opcode::mov &&
           origin->inputs[0] == Operand::of_special(special, 0);
  };
  const Instruction* sum = origin_of(code, value);
  if (sum == nullptr || sum->opcode != Opcode::mad) return holds(value, Special::tid);
  const std::vector<Operand>& terms = sum->inputs;
  return sum->has(Modifier::lo) && holds(terms[2], Special::tid) &&
         ((holds(terms[0], Special::ntid) && holds(terms[1], Special::ctaid)) ||
          (holds(terms[1], Special::ntid) && holds(terms[0], Special::ctaid)));
}

/// `threadIdx.x / 32` and `threadIdx.x < 32`, which a warp's lanes agree on if it lies in one row.
bool is_same_in_warp(const KernelInfo& code, const Instruction& one) {
  if (!one.is({Opcode::shr, Opcode::setp}) || one.inputs.size() != 2 || one.is_guarded() ||
      one.inputs[1].kind != Operand::Kind::integer)
    return false;
  using enum Comparison;
  const std::uint64_t number = one.inputs[1].bits;
  constexpr std::uint64_t kLaneBits = 5;  // Shifting these out leaves the number of the warp.
  const bool cuts_between_warps =
      one.opcode == Opcode::shr ? number >= kLaneBits
      : one.comparison == lt || one.comparison == ge
          ? number % kWarpSize == 0
          : (one.comparison == le || one.comparison == gt) && number % kWarpSize == kWarpSize - 1;
  return cuts_between_warps && counts_lanes(code, one.inputs[0]);
}

/// What may differ between a block's threads, or between the lanes of a warp that lies in one row.
Uniformity divergence(const KernelInfo& code, bool is_within_row) {
  const std::vector<Instruction>& all = code.function().instructions;
  const auto own = [&](int at) -> Sources {
    const Instruction& one = all[at];
    // Lanes that give a shuffle or a vote one value get one back.
    const bool follows_inputs =
        one.is({Opcode::shfl, Opcode::vote, Opcode::redux}) && one.results.size() == 1;
    if (is_within_row && (follows_inputs || reads_special(one, Special::warpid, 0))) return 0;
    return own_sources(one) & (is_within_row ? kTid | kThreadState : kVariesInBlock);
  };
  return code.spread(
      {own, [&](int at) { return is_within_row && is_same_in_warp(code, all[at]) ? 0 : ~Sources{0}; }});
}

/// Whether some threads may pass by an instruction of this class.
bool any_is_skipped(const KernelInfo& code, const Uniformity& diverges, OpcodeClass kind) {
  for (int at = 0; const Instruction& one : code.function().instructions) {
    const Sources deciding = diverges.of_block[code.control_flow().block_of[at++]] |
                             (one.is_guarded() ? diverges.of_register[one.guard] : 0);
    if (one.kind() == kind && deciding != 0) return true;
  }
  return false;
}

bool is_syncthreads(const Instruction& barrier) {
  return !barrier.has(Modifier::arrive) && barrier.inputs.size() == (barrier.has(Modifier::red) ? 2U : 1U) &&
         barrier.inputs[0] == literal(0);
}

bool uses_shared_memory(const Function& function) {
  const auto is_shared = [&](const Operand& one) {
    return one.kind == Operand::Kind::variable && function.variables[one.index].space == StateSpace::shared;
  };
  return any_input(function, is_shared) ||
         std::ranges::any_of(function.instructions, [](const Instruction& one) {
           return one.space == StateSpace::shared || one.opcode == Opcode::cp_async;
         });
}

void find_trip_end(const KernelInfo& code, Hazards& found) {
  const auto any = [&](auto holds) { return std::ranges::any_of(code.function().instructions, holds); };
  const auto any_of_class = [&](OpcodeClass kind) {
    return any([kind](const Instruction& one) { return one.kind() == kind; });
  };
  const bool has_barrier = uses_shared_memory(code.function()) || any_of_class(OpcodeClass::barrier);
  if (!has_barrier && !any_of_class(OpcodeClass::warp_wide)) return;
  const Uniformity by_thread = divergence(code, false);
  found.needs_rows_of_warps = any_is_skipped(code, by_thread, OpcodeClass::warp_wide);
  if (found.needs_rows_of_warps && any_is_skipped(code, divergence(code, true), OpcodeClass::warp_wide))
    found.against_coarsening = NoVariant::warp_needs_exits;
  found.trip_end = !has_barrier                                            ? TripEnd::warp_sync
                   : any_is_skipped(code, by_thread, OpcodeClass::barrier) ? TripEnd::answer_barriers
                                                                           : TripEnd::barrier;
  if (any([&](const Instruction& one) {
        return one.opcode == Opcode::bar &&
               (!is_syncthreads(one) ||
                (one.has(Modifier::red) && found.trip_end == TripEnd::answer_barriers));
      }))
    found.against_coarsening = NoVariant::named_barriers;
}

bool shows_order(const KernelInfo& code, const Instruction& one) {
  if (one.kind() != OpcodeClass::atomic) return false;
  bool is_used = false;
  one.for_each_written([&](int reg) { is_used = is_used || !code.def_use().readers[reg].empty(); });
  return is_used || is_float(one.type) || one.operation == Operation::exch || one.operation == Operation::cas;
}

}  // namespace

Hazards find_hazards(const KernelInfo& code, const KernelInfo& one_ended) {
  const Function& function = code.function();
  Hazards found{.against_all = unsupported(function)};
  if (found.against_all) return found;
  if (const Instruction* load = find_waiting_load(one_ended))
    return {Diagnostic(NoVariant::blocks_may_wait, load->spelling)};
  const auto any = [&](auto holds) { return std::ranges::any_of(function.instructions, holds); };
  found.against_rewriting = why_not_rewritten(code);
  found.has_path_to_unset_register = may_use_unset_register(code);
  find_trip_end(one_ended, found);
  found.sees_real_block = found.trip_end != TripEnd::nothing ||
                          reads_any(function, Special::lanemask_eq, Special::warpid) ||
                          any([](const Instruction& one) { return one.has(Modifier::cta); });
  found.follows_other_grid = any([](const Instruction& one) { return one.opcode == Opcode::griddepcontrol; });
  // A coarsened block would give the signal once its first trip had come that far.
  if (any([](const Instruction& one) { return one.spelling == "griddepcontrol.launch_dependents"; }))
    found.against_coarsening = Diagnostic(NoVariant::blocks_cooperate, "programmatic dependent launch");
  found.has_ordered_accesses = std::ranges::count(accesses_in_order(code), true) > 0;
  found.reads_constant_memory = any_input(function, [&](const Operand& one) {
    return one.kind == Operand::Kind::variable && function.variables[one.index].space == StateSpace::constant;
  });
  found.reads_lane = reads_any(function, Special::laneid);
  found.copies_asynchronously = any([](const Instruction& one) { return one.opcode == Opcode::cp_async; });
  found.reads_shared_size = reads_any(function, Special::smem_size);
  found.exits_explicitly = any([](const Instruction& one) { return one.opcode == Opcode::exit; });
  found.shows_order_of_atomics = any([&](const Instruction& one) { return shows_order(code, one); });
  return found;
}

}  // namespace ubench
