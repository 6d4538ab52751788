#pragma once

#include "ubench/trace/registers.hpp"
#include "ubench/verify/block_memory.hpp"
#include "ubench/verify/exact_program.hpp"

namespace ubench {

/// A block that is being run, as its instructions see it. A lane is a thread's linear id.
struct BlockState {
  const ExactProgram* exact = nullptr;
  BlockMemory* memory = nullptr;
  Effects* effects = nullptr;
  std::uint32_t threads = 0;
  Registers registers{exact->program.registers, threads};
  std::vector<bool> has_exited = std::vector<bool>(threads);
  LaneValues results = LaneValues(threads);  ///< By lane, for `write`.

  LaneReader read(int number) const { return LaneReader(registers[number]); }
  LaneReader input(const Step& step, std::size_t position) const {
    static const LaneValues absent{0};
    return position < step.inputs.size() ? read(step.inputs[position]) : LaneReader(absent);
  }

  /// Sets a register from `results`; if `uniform`, from the first lane's alone.
  void write(int number, const Lanes& lanes, bool uniform = false) {
    registers.write(number, lanes, uniform,
                    [&](std::uint32_t lane) { return results[uniform ? lanes.front() : lane]; });
  }

  /// For an instruction that is not computed.
  void make_up_results(const Step& step, const Lanes& lanes) {
    effects->has_made_up_bits = true;
    results[lanes.front()] = encode(step.result_type, 1);
    for (const int result : step.results) write(result, lanes, true);
  }

  /// In the generic address space.
  static std::uint64_t address(const Step& step, std::uint64_t held, std::int64_t offset) {
    held += static_cast<std::uint64_t>(offset);
    if (step.space != Space::shared && step.space != Space::local) return held;
    const int region = step.space == Space::shared ? AddressSpace::kShared : AddressSpace::kLocal;
    return AddressSpace::base(region) + static_cast<std::uint64_t>(static_cast<std::int32_t>(held));
  }

  void fault(const Diagnostic& cause) const { effects->faults.try_emplace(cause); }
  void stop(const Diagnostic& cause) const {
    if (!effects->stopped) effects->stopped = cause;
  }
};

// Each runs a step for lanes that are not empty.
void run_access(BlockState& block, const Step& step, const Lanes& lanes);
void run_warp_wide(BlockState& block, const Step& step, const Lanes& lanes);
void run_matrix(BlockState& block, const Step& step, const Lanes& lanes);

/// The operation of an atomic or of a warp's reduction, on two values.
std::uint64_t reduce(const Step& step, std::uint64_t a, std::uint64_t b);

}  // namespace ubench
