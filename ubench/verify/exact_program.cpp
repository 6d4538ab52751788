#include "ubench/verify/exact_program.hpp"

#include <algorithm>
#include <span>

#include "ubench/base/map_to_vector.hpp"
#include "ubench/messages/trace_note.hpp"

namespace ubench {
namespace {

Form form_of_opaque(const Step& step) {
  using enum ptx::Opcode;
  const ptx::Instruction& source = *step.source;
  if (source.is({shfl, vote, match, redux, activemask})) return Form::warp_wide;
  if (source.is({mma, wmma_load, wmma_store, wmma_mma, ldmatrix, stmatrix})) return Form::matrix;
  if (step.warning == Diagnostic(TraceNote::call_not_followed, "__assertfail")) return Form::trap;
  if (source.is({fence, nanosleep, griddepcontrol, prefetch, pragma, cp_async_commit, cp_async_wait}))
    return Form::nothing;
  return source.kind() == ptx::OpcodeClass::pure || source.is({tex, tld4, txq, suq}) ? Form::not_computed
                                                                                     : Form::unsupported;
}

Form form_of(const Step& step) {
  const ptx::Instruction& source = *step.source;
  if (source.opcode == ptx::Opcode::trap) return Form::trap;
  if (step.op == Op::branch || step.op == Op::exit) return Form::control;
  if (!source.is_understood || (step.op == Op::atomic && source.type == ptx::Type::b128))
    return Form::unsupported;
  if (step.op == Op::opaque) return form_of_opaque(step);
  if (step.op == Op::barrier)
    return source.opcode == ptx::Opcode::bar_warp ? Form::warp_wide : Form::block_barrier;
  if (step.is_access()) return Form::access;
  return step.warning && step.warning->code == TraceNote::depends_on_register ? Form::special_register
                                                                              : Form::arithmetic;
}

class SegmentBuilder {
 public:
  explicit SegmentBuilder(ExactProgram& exact)
      : exact_(&exact),
        program_(&exact.program),
        first_(program_->blocks.size()),
        last_(first_.size()),
        latches_(program_->loops.size()),
        members_(program_->loops.size() + 1) {
    for (const int block : program_->order) {
      const int loop = program_->blocks[block].loop;
      members_[loop + 1].push_back(block);
      if (loop != kNone && program_->loops[loop].header == block)
        members_[program_->loops[loop].parent + 1].push_back(block);
    }
  }

  void build() {
    add_members(kNone);
    for (const int block : program_->order) {
      exact_->segments[last_[block]].next = destination(block, program_->blocks[block].next);
      exact_->segments[last_[block]].taken = destination(block, program_->blocks[block].taken);
    }
  }

 private:
  int count() const { return static_cast<int>(exact_->segments.size()); }

  /// An empty segment after a loop's others holds the threads back until all have finished the trip.
  void add_members(int loop) {
    for (const int block : members_[loop + 1]) {
      const int own = program_->blocks[block].loop;
      own == loop ? add_block(block) : add_members(own);
    }
    if (loop == kNone) return;
    latches_[loop] = count();
    exact_->segments.push_back({.next = first_[program_->loops[loop].header]});
  }

  void add_block(int number) {
    const BasicBlock& block = program_->blocks[number];
    first_[number] = count();
    for (int start = block.first, at = block.first; at < block.end; ++at) {
      if (exact_->forms[at] != Form::block_barrier && at + 1 < block.end) continue;
      exact_->segments.push_back({start, at + 1, count() + 1});
      start = at + 1;
    }
    last_[number] = count() - 1;
  }

  int destination(int from, int to) const {
    if (to == kNone) return kNone;
    const int loop = program_->blocks[to].loop;
    const bool goes_back =
        loop != kNone && program_->loops[loop].header == to && program_->inside(from, loop);
    return goes_back ? latches_[loop] : first_[to];
  }

  ExactProgram* exact_;
  const Program* program_;
  std::vector<int> first_;
  std::vector<int> last_;
  std::vector<int> latches_;
  std::vector<std::vector<int>> members_;
};

/// A register that is written once and read only later in the same segment can give its memory back.
void find_releases(ExactProgram& exact) {
  constexpr int kLivesOn = -2;
  std::vector<int> writers(exact.program.registers);
  for (const Step& step : exact.program.steps) {
    for (const int result : step.results) writers[result] += step.guard == kNone ? 1 : 2;
  }
  std::vector<int> last_use(writers.size(), kNone);
  std::vector<const Segment*> written_in(writers.size());
  for (const Segment& segment : exact.segments) {
    for (int at = segment.first; at < segment.end; ++at) {
      const Step& step = exact.program.steps[at];
      const auto use = [&](int number) {
        const bool is_local = writers[number] == 1 && written_in[number] == &segment;
        last_use[number] = is_local && last_use[number] != kLivesOn ? at : kLivesOn;
      };
      std::ranges::for_each(step.inputs, use);
      if (step.guard != kNone) use(step.guard);
      for (const int result : step.results) written_in[result] = &segment;
    }
  }
  for (int number = 0; number < std::ssize(last_use); ++number) {
    if (last_use[number] >= 0) exact.released[last_use[number]].push_back(number);
  }
}

/// The region that a register may point into.
struct PointerOrigin {
  static constexpr int kMany = -2;
  int region = kNone;

  void add(PointerOrigin other) {
    if (other.region != kNone) region = region == kNone || region == other.region ? other.region : kMany;
  }
  friend bool operator==(const PointerOrigin&, const PointerOrigin&) = default;
};

std::vector<PointerOrigin> provenances(const Program& program) {
  const auto pointer = [&](std::uint64_t bits) {
    const int region = program.memory.region_of(bits);
    return PointerOrigin{region == AddressSpace::kStray ? kNone : region};
  };
  const std::map<int, std::uint64_t> constants(program.constants.begin(), program.constants.end());
  std::vector<PointerOrigin> all(program.registers);
  for (const auto& [number, bits] : constants) all[number] = pointer(bits);
  const auto origin = [&](const Step& step, std::int64_t part) {
    const bool is_wide = size_of(step.result_type) == 8 && !is_float(step.result_type);
    if (step.op == Op::load && step.space == Space::constant && constants.contains(step.inputs[0]))
      return is_wide ? pointer(program.memory.read(constants.at(step.inputs[0]) + step.offset + 8 * part, 8))
                     : PointerOrigin{};
    if (step.is_access())
      return PointerOrigin{is_wide && step.space == Space::constant ? PointerOrigin::kMany : kNone};
    PointerOrigin merged;
    for (const int input : step.inputs) merged.add(all[input]);
    return merged;
  };
  for (std::vector<PointerOrigin> before; before != all;) {
    before = all;
    for (const Step& step : program.steps) {
      for (std::int64_t part = 0; const int result : step.results) all[result].add(origin(step, part++));
    }
  }
  return all;
}

/// The registers that reach memory, a branch or another thread, and all that they are computed from.
std::vector<bool> used_registers(const Program& program, bool through_selects) {
  std::vector<std::vector<const Step*>> writers(program.registers);
  std::vector<int> open;
  for (const Step& step : program.steps) {
    for (const int result : step.results) writers[result].push_back(&step);
    if (step.op >= Op::load) open.insert(open.end(), step.inputs.begin(), step.inputs.end());
    if (step.guard != kNone) open.push_back(step.guard);
  }
  std::vector<bool> found(program.registers);
  while (!open.empty()) {
    const int number = open.back();
    open.pop_back();
    if (found[number]) continue;
    found[number] = true;
    for (const Step* writer : writers[number]) {
      if (writer->op == Op::select && !through_selects) {
        open.push_back(writer->inputs.back());
      } else {
        open.insert(open.end(), writer->inputs.begin(), writer->inputs.end());
      }
    }
  }
  return found;
}

void find_stored_buffers(ExactProgram& exact, std::span<const PointerOrigin> held) {
  const Program& program = exact.program;
  exact.may_write.assign(program.memory.regions(), false);
  exact.may_write[AddressSpace::kShared] = exact.may_write[AddressSpace::kLocal] = true;
  for (const Step& step : program.steps) {
    if (!step.is_access() || step.op == Op::load || step.space == Space::shared || step.space == Space::local)
      continue;
    const int region = held[step.inputs[0]].region;
    for (int other = 0; other < program.memory.regions(); ++other) {
      if (other == region || (region < 0 && program.memory[other].space == Space::global))
        exact.may_write[other] = true;
    }
  }
}

}  // namespace

ExactProgram::ExactProgram(const Kernel& kernel, const std::vector<Argument>& arguments,
                           const ThreadAxes& axes) {
  Kernel launched = kernel;
  launched.arguments = arguments;
  program = compile_program(launched, {}, axes);
  forms = map_to_vector(program.steps, form_of);
  released.resize(forms.size());
  SegmentBuilder(*this).build();
  find_releases(*this);
  find_stored_buffers(*this, provenances(program));
  is_used = used_registers(program, true);
  is_surely_used = used_registers(program, false);
  for (int region = 0; region < program.memory.regions(); ++region) {
    if (program.memory[region].buffer && kernel.rule.arguments.contains(program.memory[region].argument))
      per_block.insert(region);
  }
}

}  // namespace ubench
