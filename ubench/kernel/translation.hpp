#pragma once

#include <map>
#include <span>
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

/// Several instances of a template in one compilation, since most of nvcc's time goes to its headers. The
/// jobs differ only in `kernel`, and have no block macros. Empty if that fails, or might give other code than
/// compiling each alone.
std::vector<Translation> translate_together(std::span<const KernelJob> jobs, int architecture);

/// The parameters' types of `extern "C"` kernels, whose symbols do not hold them. It compiles the file once
/// more. A kernel that C++ cannot name from the file's end is left out, and so are all of a PTX file's.
std::map<std::string, std::vector<std::string>> declared_types(const KernelJob& job, int architecture,
                                                               const std::vector<std::string>& symbols);

}  // namespace ubench
