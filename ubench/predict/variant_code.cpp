#include "ubench/predict/variant_code.hpp"
#include "ubench/kernel/job.hpp"

#include <algorithm>
#include <bit>

namespace ubench {
namespace {

constexpr int kWordBytes = 4;
constexpr int kLoopRegisters = 4;
/// ptxas takes this many for the lightest kernel, and unrolled copies share them.
constexpr int kIdleRegisters = 10;

/// For each axis an index, a quotient, a remainder and a test. A side that is no power of two takes a 64-bit
/// product.
double remap_instructions(const Remap& remap) {
  double count = 0;
  for (int axis = 0; axis < 3; ++axis) {
    if (remap.changes(axis)) count += std::has_single_bit(static_cast<unsigned>(remap.shipped[axis])) ? 4 : 8;
  }
  return count;
}

}  // namespace

Assembled expected_of_ptxas(const Rewriter& rewriter, const KernelResources& own, const Variant& variant) {
  int wanted = own.registers + (variant.coarsening == Coarsening::none ? 0 : kLoopRegisters);
  if (variant.coarsening == Coarsening::unrolled) {
    const Repetition copy = rewriter.repetition(variant.axis);
    wanted += static_cast<int>((variant.factor - 1) * 0.3 * copy.instructions * (1 - copy.serial_loads) *
                               std::max(own.registers - kIdleRegisters, 4));
  }
  const int registers = std::min(wanted, variant.max_registers > 0 ? variant.max_registers : kMaxRegisters);
  return {registers, own.local_bytes + kWordBytes * (wanted - registers)};
}

bool can_launch(const DeviceLimits& limits, const Kernel& kernel, const Config& config,
                const Assembled& assembled) {
  KernelResources resources = resolve(kernel, config).resources();
  resources.registers = assembled.registers;
  return !check_resources(limits, resources, config.block);
}

VariantCode variant_code(const Rewriter& rewriter, const KernelResources& own, const Variant& variant,
                         const Assembled& assembled) {
  const Repetition repetition = rewriter.repetition(variant.axis);
  const int copies = variant.coarsening == Coarsening::unrolled ? variant.factor : 1;
  return {assembled.registers,
          {.coarsening = variant.coarsening,
           .repeated = repetition.instructions,
           .serial_loads = repetition.serial_loads,
           .registers = 1.0 * assembled.registers,
           .has_barrier = rewriter.hazards().trip_end > TripEnd::warp_sync,
           .remaps_blocks = variant.coarsening != Coarsening::none || variant.order != BlockOrder::rows,
           .index_instructions = variant.remap ? remap_instructions(*variant.remap) : 0,
           .spilled_words =
               std::max(1.0 * (assembled.local_bytes - copies * own.local_bytes) / kWordBytes, 0.0)}};
}

}  // namespace ubench
