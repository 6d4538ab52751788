#include "ubench/kernel/pinned_code.hpp"

#include "ubench/compile/machine_arithmetic.hpp"
#include "ubench/compile/nvcc.hpp"

namespace ubench {

std::optional<ptx::Function> pinned_code(const BuiltKernel& original, const Rewriter& rewriter,
                                         const std::vector<std::string>& options,
                                         const DeviceLimits& limits) try {
  const Kernel& kernel = original.kernel;
  const std::string target = target_for(rewriter.target(), limits);
  const auto assembled = [&](const std::string& ptx) {
    return machine_words(assemble(kernel.name, ptx, target, options, kernel.entry).cubin, kernel.entry);
  };
  // A captured kernel has its program's own machine code, which another ptxas may have made.
  MachineWords own = machine_words(original.image, kernel.entry);
  if (own.empty()) own = assembled(kernel.ptx);
  const std::string with_lines = assemble_with_lines(kernel.ptx, target, options);
  const bool lines_apply = has_same_arithmetic(own, machine_words(with_lines, kernel.entry));
  PinnedFunction pinned = pin_fusion(
      rewriter.code(), lines_apply ? arithmetic_by_line(with_lines, kernel.entry) : ArithmeticByLine{});
  if (pinned.is_guess && (own.empty() || assembled(rewriter.ptx({}, &pinned.function)) != own))
    return std::nullopt;
  return std::move(pinned.function);
} catch (const InputError&) {
  return std::nullopt;
}

std::string variant_ptx(const Rewriter& rewriter, const Variant& variant, const ptx::Function* pinned,
                        const std::string& target, const std::vector<std::string>& options) {
  std::string ptx = rewriter.ptx(variant, pinned);
  if (!variant.overlaps) return ptx;
  const std::string& entry = rewriter.code().function().name;
  const auto is_safe = [&] {
    return waits_first(machine_words(assemble(entry, ptx, target, options, entry).cubin, entry));
  };
  if (is_safe()) return ptx;
  ptx = with_coherent_loads(std::move(ptx));
  if (!is_safe()) throw InputError("ptxas does not start the kernel with its wait");
  return ptx;
}

}  // namespace ubench
