#include <algorithm>
#include <cstring>

#include "tools/benchmarks/generated/runner.hpp"
#include "ubench/messages/refusal.hpp"
#include "ubench/verify/run_blocks.hpp"

namespace ubench::generated {
namespace {

/// In operations on single lanes. No generated launch comes near it.
constexpr double kBudget = 1e9;

Output interpret(const Launch& launch, const Inputs& inputs, bool is_backwards) {
  Kernel kernel = *launch.kernel;
  kernel.arguments = inputs.arguments();
  for (const std::uint32_t word : variant_words(launch)) kernel.arguments.push_back(value(word));
  kernel.symbols = inputs.symbols();
  const ExactProgram exact(kernel, kernel.arguments, {});
  const Grid& grid = launch.grid;
  BlockRun run{launch.block, grid, launch.shared_bytes, {}, kBudget};
  for (std::int64_t number = 0; number < grid.blocks(); ++number)
    run.blocks.push_back({number % grid.x, number / grid.x % grid.y, number / grid.x / grid.y});
  if (is_backwards) std::ranges::reverse(run.blocks);
  const Effects effects = run_blocks(exact, run);

  if (effects.stopped) return {{}, to_string(*effects.stopped)};
  for (const auto& [fault, bytes] : effects.faults) {
    if (fault.code == Wrong::wrote_outside || fault.code == Wrong::reads_outside)
      return {{}, to_string(fault)};
  }
  Output output{inputs.buffers};
  const AddressSpace& memory = exact.program.memory;
  for (const Effects::Store& store : effects.stores) {
    const int region = memory.region_of(store.address);
    const auto bytes = std::as_writable_bytes(std::span(output.buffers.at(memory[region].argument)));
    std::memcpy(&bytes[store.address - AddressSpace::base(region)], &store.bits, store.bytes);
  }
  return output;
}

class InterpreterRunner final : public Runner {
 public:
  /// Every second launch runs its blocks backwards, so that a race between blocks shows.
  std::vector<Output> run(std::span<const Run> runs, const Inputs& inputs) override {
    std::vector<Output> outputs;
    for (const Run& one : runs) outputs.push_back(interpret(one.launch, inputs, outputs.size() % 2 == 1));
    return outputs;
  }
};

}  // namespace

std::unique_ptr<Runner> make_interpreter_runner() { return std::make_unique<InterpreterRunner>(); }

}  // namespace ubench::generated
