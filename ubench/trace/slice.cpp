// Which steps must be computed. Most arithmetic feeds no address and no branch, and is only counted.

#include <algorithm>
#include <set>

#include "ubench/trace/program.hpp"

namespace ubench {
namespace {

using Writers = std::vector<std::vector<int>>;

Writers writers_of_registers(const Program& program) {
  Writers writers(program.registers);
  for (int index = 0; index < std::ssize(program.steps); ++index) {
    for (const int result : program.steps[index].results) writers[result].push_back(index);
  }
  return writers;
}

bool is_private(Space space) {
  return space == Space::local || space == Space::shared || space == Space::generic;
}

bool may_feed(const Step& store, const Step& load) {
  return store.op == Op::store && is_private(store.space) &&
         (store.space == load.space || store.space == Space::generic || load.space == Space::generic);
}

std::vector<int> addresses_of(const Program& program) {
  std::vector<int> addresses;
  for (const Step& step : program.steps) {
    if (step.is_access()) addresses.push_back(step.inputs[0]);
  }
  return addresses;
}

/// Those that decide whether memory is accessed, or where control goes.
std::vector<int> guards_of(const Program& program) {
  std::vector<int> guards;
  for (const Step& step : program.steps) {
    if (step.guard != kNone && (step.is_access() || step.op == Op::branch || step.op == Op::exit))
      guards.push_back(step.guard);
  }
  return guards;
}

/// Calls `visit(step, open)` for each writer of the registers in `open`, to which it may add. Registers that
/// are `seen` are passed over, and the others become so.
template <class Visit>
void walk_back(Program& program, const Writers& writers, std::vector<int> open, std::vector<bool>& seen,
               Visit visit) {
  while (!open.empty()) {
    const int wanted = open.back();
    open.pop_back();
    if (seen[wanted]) continue;
    seen[wanted] = true;
    for (const int writer : writers[wanted]) visit(program.steps[writer], open);
  }
}

void follow_inputs(const Step& step, std::vector<int>& open) {
  open.insert(open.end(), step.inputs.begin(), step.inputs.end());
}

void need(Step& step, std::vector<int>& open) {
  step.needed = true;
  follow_inputs(step, open);
  if (step.guard != kNone) open.push_back(step.guard);
}

void mark_uniform_atomics(Program& program) {
  for (Step& step : program.steps) {
    step.has_uniform_address = step.op == Op::atomic &&
                               (program.sources[step.inputs[0]] & (ptx::kVariesInBlock | ptx::kMemory)) == 0;
  }
}

void mark(Program& program, const Writers& writers, const std::vector<int>& wanted) {
  std::vector<bool> seen(writers.size());
  std::set<Space> spaces_read;
  const auto visit = [&](Step& step, std::vector<int>& open) {
    need(step, open);
    if (step.op != Op::load || !is_private(step.space) || !spaces_read.insert(step.space).second) return;
    for (Step& store : program.steps) {
      if (may_feed(store, step)) need(store, open);
    }
  };
  walk_back(program, writers, addresses_of(program), seen, visit);
  walk_back(program, writers, guards_of(program), seen, visit);
  walk_back(program, writers, wanted, seen, visit);
}

/// The tracer gives a shuffle the lane's own value. That is realistic enough for branches on floats, so only
/// shuffles that reach an address, or a branch on integers, get a warning.
void excuse_shuffles_of_data(Program& program, const Writers& writers) {
  std::vector<bool> decisive(writers.size());
  walk_back(program, writers, addresses_of(program), decisive, follow_inputs);
  walk_back(program, writers, guards_of(program), decisive, [](const Step& step, std::vector<int>& open) {
    if (!is_float(step.type)) follow_inputs(step, open);
  });
  for (Step& step : program.steps) {
    if (step.shuffles && std::ranges::none_of(step.results, [&](int result) { return decisive[result]; }))
      step.warning.reset();
  }
}

/// The registers that the interpreter touches for this step.
std::vector<int> registers_used(const Step& step) {
  if (!step.needed && !step.is_access() && step.op != Op::branch && step.op != Op::exit) return {};
  std::vector<int> used = step.inputs;
  if (step.needed) used.insert(used.end(), step.results.begin(), step.results.end());
  if (step.guard != kNone) used.push_back(step.guard);
  return used;
}

/// A register that is written once and read only later in the same block can give its memory back.
void find_last_uses(Program& program, const Writers& writers) {
  constexpr int kLivesOn = -2;
  std::vector<int> last_use(writers.size(), kNone);
  for (const BasicBlock& block : program.blocks) {
    for (int index = block.first; index < block.end; ++index) {
      for (const int used : registers_used(program.steps[index])) {
        const bool local =
            writers[used].size() == 1 && writers[used][0] >= block.first && writers[used][0] <= index;
        last_use[used] = local && last_use[used] != kLivesOn ? index : kLivesOn;
      }
    }
  }
  for (const Loop& loop : program.loops) {
    for (const int compare : loop.exit_compares) {
      for (const int input : program.steps[compare].inputs) last_use[input] = kLivesOn;
    }
  }
  for (int input = 0; input < program.registers; ++input) {
    if (last_use[input] >= 0) program.steps[last_use[input]].last_uses.push_back(input);
  }
}

/// Blocks outside loops, and outermost loops, run once each and in order, so any register ends with one.
void find_last_blocks(Program& program) {
  std::vector<int> place(program.blocks.size());
  std::vector<int> last_place(program.registers, kNone);
  for (int at = 0; const int index : program.order) {
    const BasicBlock& block = program.blocks[index];
    place[index] = at++;
    for (int loop = block.loop; loop != kNone; loop = program.loops[loop].parent)
      place[index] = place[program.loops[loop].header];
    for (int step = block.first; step < block.end; ++step) {
      for (const int used : registers_used(program.steps[step]))
        last_place[used] = std::max(last_place[used], place[index]);
    }
  }
  for (int used = 0; used < program.registers; ++used) {
    if (last_place[used] != kNone) program.blocks[program.order[last_place[used]]].last_uses.push_back(used);
  }
}

/// The comparisons that `predicate` is made of. Any other origin is listed too, and cannot be forecast.
void add_compares(const Program& program, const Writers& writers, int predicate, std::set<int>& seen,
                  Loop& loop) {
  for (std::vector<int> open{predicate}; !open.empty();) {
    const int wanted = open.back();
    open.pop_back();
    if (!seen.insert(wanted).second) continue;
    for (const int writer : writers[wanted]) {
      const Step& step = program.steps[writer];
      // One that is set in several places depends on the branches between them.
      if (step.type == ScalarType::u8 && writers[wanted].size() > 1 && step.op == Op::move)
        loop.exit_compares.push_back(writer);
      if (step.type == ScalarType::u8) {
        follow_inputs(step, open);
      } else {
        loop.exit_compares.push_back(writer);
      }
    }
  }
}

/// Adds what a block does to a loop that it is inside. `seen` are the predicates that the loop has met.
void add_to_loop(Program& program, const Writers& writers, const BasicBlock& block, int number,
                 std::set<int>& seen) {
  Loop& loop = program.loops[number];
  const Step& last = program.steps[block.end - 1];
  for (const int to : {block.next, block.taken}) {
    if (to == kNone || program.inside(to, number)) continue;
    loop.exit = to;
    if (last.guard != kNone) add_compares(program, writers, last.guard, seen, loop);
  }
  // nvcc writes every other value once, so those that go round a loop are the ones with two writers.
  for (int at = block.first; at < block.end; ++at) {
    const Step& step = program.steps[at];
    if (step.needed && step.results.size() == 1 && writers[step.results[0]].size() > 1)
      loop.carried.push_back(at);
  }
}

}  // namespace

void mark_needed_steps(Program& program, const std::vector<int>& wanted) {
  const Writers writers = writers_of_registers(program);
  mark(program, writers, wanted);
  excuse_shuffles_of_data(program, writers);
  mark_uniform_atomics(program);
  std::vector<std::set<int>> seen(program.loops.size());
  for (const int index : program.order) {
    const BasicBlock& block = program.blocks[index];
    for (int loop = block.loop; loop != kNone; loop = program.loops[loop].parent)
      add_to_loop(program, writers, block, loop, seen[loop]);
  }
  find_last_uses(program, writers);
  find_last_blocks(program);
}

}  // namespace ubench
