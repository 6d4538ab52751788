#pragma once

#include "ubench/passes/transform.hpp"

namespace ubench {

/// Makes the variants of one kernel. It may be used from many threads.
class Rewriter {
 public:
  /// `has_proof` that no result depends on an unset register. Throws InputError for malformed PTX.
  Rewriter(std::string ptx, const std::string& entry, bool has_proof = false);

  const KernelInfo& code() const { return *code_; }
  const Hazards& hazards() const { return facts_.hazards; }
  const std::string& target() const { return code_->module().target; }
  /// Whether the code lets each thread of such a launch compute what it does as written. A transform may also
  /// assume something of the launch.
  bool allows(const Variant& variant, Shape block) const;
  Repetition repetition(int axis) const { return facts_.repetitions.at(axis).value_or(Repetition{}); }

  /// The module, with the entry changed as `variant.code()` says. The variant must be allowed. If the kernel
  /// `leaves_fusion_open`, only its `pinned` function keeps every bit.
  std::string ptx(const Variant& variant, const ptx::Function* pinned = nullptr) const;

 private:
  std::string ptx_;
  std::shared_ptr<const KernelInfo> code_;
  KernelFacts facts_;
};

/// A module for Volta to Ada as one for Hopper, which has `griddepcontrol`. Any other stays as it is.
std::string for_hopper(std::string ptx);

/// ptxas may move a load of read-only data ahead of the wait for the grid that writes it, and no other load.
std::string with_coherent_loads(std::string ptx);

}  // namespace ubench
