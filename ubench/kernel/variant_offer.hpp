#pragma once

#include "ubench/kernel/launch.hpp"
#include "ubench/kernel/load_kernel.hpp"
#include "ubench/kernel/verdict.hpp"

namespace ubench {

/// A variant that is clearly faster than the best launch of the kernel as it is written.
struct VariantOffer {
  Config config;
  BuiltKernel code;  ///< Rewritten.
  double time_us = 0;
  double gain = 0;  ///< The best launch's time over this one's.
  /// What a coarsened block does between two of the kernel's: "__syncthreads()", "__syncwarp()" or nothing.
  std::string between_blocks{};
  std::optional<Diagnostic> why_no_edit{};  ///< Set if only the rewritten code can give it.
  /// That of the launch as it is written, with what the changes assume.
  LaunchVerdict verdict{};
  std::string ptx_as_written{};  ///< For a launcher to fall back to.
  bool is_persistent = false;    ///< At other sizes its launched grid is to stay, and not its factor.
  /// For a plan that is specialised: the code as it is written with its fusion pinned, to make other sizes
  /// from.
  std::string ptx_to_rewrite{};
  /// For a launcher that is specialised: the code with the other changes alone, if there are any and it is
  /// proved and can be launched.
  std::string ptx_general{};
  /// These two are measured in a run of launches. `time_us` has the first in it.
  double cache_gain = 1;
  double gap_saved_us = 0;  ///< Between the kernel before and this one.

  Launch launch() const { return resolve(code.kernel, config); }
};

}  // namespace ubench
