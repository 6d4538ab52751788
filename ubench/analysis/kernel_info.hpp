#pragma once

// A kernel's decoded code and its analyses, shared by the tracer, the verifier and the passes:
//
//     const std::shared_ptr<const KernelInfo> info = kernel_info(kernel.ptx, kernel.entry, kernel.name);

#include <memory>
#include <string>
#include <string_view>

#include "ubench/analysis/control_flow.hpp"
#include "ubench/analysis/def_use.hpp"
#include "ubench/analysis/liveness.hpp"
#include "ubench/analysis/uniformity.hpp"
#include "ubench/base/lazy.hpp"

namespace ubench {

/// Each analysis is made on first use. Any thread may call any member.
class KernelInfo {
 public:
  KernelInfo(std::shared_ptr<const PtxModule> module, std::string_view entry, std::string_view source);
  /// Of a function that a pass is working on, which has no `module`. There a `trap` counts as falling
  /// through, since nothing that it skips can matter, and so other paths still meet.
  explicit KernelInfo(ptx::Function function) : function_(std::move(function)) {}

  const PtxModule& module() const { return *module_; }
  const ptx::Function& function() const { return function_; }
  const ptx::ControlFlow& control_flow() const;
  const ptx::DefUse& def_use() const;
  const ptx::Liveness& liveness() const;
  const ptx::Uniformity& uniformity() const;
  /// Through data alone: what each value is computed from, whichever branch chose it.
  const ptx::Uniformity& data_uniformity() const;
  /// The same analysis for other sources. It is not kept.
  ptx::Uniformity spread(const ptx::Spreading& rules) const;

 private:
  std::shared_ptr<const PtxModule> module_;
  ptx::Function function_;
  Lazy<ptx::ControlFlow> control_flow_;
  Lazy<ptx::DefUse> def_use_;
  Lazy<ptx::Liveness> liveness_;
  Lazy<ptx::Uniformity> uniformity_;
  Lazy<ptx::Uniformity> data_uniformity_;
};

/// The most recent ones are kept, so asking again costs a comparison of the text. Throws InputError, naming
/// `source`, for PTX that is malformed or too long, or that lacks the entry.
std::shared_ptr<const KernelInfo> kernel_info(std::string_view ptx, std::string_view entry,
                                              std::string_view source = "PTX");

}  // namespace ubench
