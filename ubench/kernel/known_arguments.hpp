#pragma once

// What a kernel's code may be told of its arguments.

#include "ubench/analysis/kernel_info.hpp"
#include "ubench/kernel/job.hpp"
#include "ubench/kernel/launch.hpp"

namespace ubench {

struct KnownArguments {
  Specialisation all;                        ///< That it may pay to put into the code.
  std::vector<ArgumentField> large_buffers;  ///< The largest first.
};

/// For a launch of the kernel as it is written.
KnownArguments known_arguments(const KernelInfo& code, const Launch& launch, const ProgramContext& context);

}  // namespace ubench
