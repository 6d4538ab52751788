#pragma once

#include "ubench/kernel/launch.hpp"
#include "ubench/messages/refusal.hpp"
#include "ubench/verify/run_blocks.hpp"

namespace ubench::test {

/// A launch that the interpreter has run from its first block to its last.
struct WholeLaunch {
  WholeLaunch(const Kernel& kernel, const Grid& grid, Shape block, std::int64_t shared_bytes)
      : exact(kernel, kernel.arguments, {}) {
    BlockRun run{block, grid, shared_bytes, {}, 1e10};
    for (std::int64_t number = 0; number < grid.blocks(); ++number)
      run.blocks.push_back({number % grid.x, number / grid.x % grid.y, number / grid.x / grid.y});
    effects = run_blocks(exact, run);
    time_us = 5 + static_cast<double>(grid.blocks()) + 0.002 * static_cast<double>(effects.stores.size());
  }

  bool has_crashed() const {
    return effects.stopped || std::ranges::any_of(effects.faults, [](const auto& fault) {
             return fault.first.code == Wrong::wrote_outside || fault.first.code == Wrong::reads_outside;
           });
  }

  ExactProgram exact;
  Effects effects;
  double time_us = 0;  ///< Made up: fewer blocks are faster, and so is skipping work.
};

}  // namespace ubench::test
