#pragma once

#include <string>

#include "ubench/compile/nvcc.hpp"
#include "ubench/kernel/job.hpp"
#include "ubench/ptx/module.hpp"

namespace ubench {

/// A job's file as PTX.
struct Translation {
  std::string ptx;
  std::string wanted;       ///< The kernel's name, or its symbol if the compiler resolved the name.
  std::string complaint{};  ///< Why the compiler could not.
  PtxModule module{};
};

/// With the job's block macros set to `block`, and its kernel instantiated if that is a template.
Translation translate(const KernelJob& job, int architecture, Shape block,
                      Optimisation optimisation = Optimisation::full);

}  // namespace ubench
