#include "ubench/model/traced_kernel.hpp"

#include "ubench/base/error.hpp"
#include "ubench/base/parallel.hpp"
#include "ubench/model/older_memory.hpp"
#include "ubench/model/regroup.hpp"

namespace ubench {
namespace {

const Predictor* predictor_of(const Model& model) {
  if (!model.predictor)
    throw InputError("the model of " + model.device.name +
                     " has no predictor; `ubench fit` makes one from a profile's sweep");
  return &*model.predictor;
}

std::optional<double> transactions(const MemorySystem& memory, const RequestCounts& counts) {
  if (counts.requests == 0) return std::nullopt;
  return (memory.coalescing == Coalescing::sectors ? counts.sectors : counts.lines) / counts.requests;
}

/// Null if it is safe.
const char* why_unsafe(const Trace& trace, const Extent& extent, Shape block) {
  if (trace.needs_whole_warps && block.threads() % kWarpSize != 0)
    return "its last warp lacks lanes that the kernel's shuffles read";
  if (trace.needs_power_of_two && !is_power_of_two(block))
    return "the kernel keeps halving the block's size, which leaves threads out unless it is a power of two";
  for (int axis = 0; axis < 3; ++axis) {
    if (trace.flat_axes[axis] && block[axis] > 1)
      return "it has several threads along an axis whose blockIdx the kernel reads without its threadIdx";
    if (round_up<std::int64_t>(extent[axis], block[axis]) > trace.safe_cover[axis])
      return "with no bounds check, its threads past the extent would reach outside a buffer";
  }
  if (grid_for(extent, block).blocks() > trace.safe_blocks)
    return "the kernel stores for each block, and a buffer has no room for so many";
  return overruns_shared_memory(trace, extent, block)
             ? "its threads may index past the kernel's shared arrays"
             : nullptr;
}

}  // namespace

TracedKernel::TracedKernel(const Model& model, const Kernel& kernel)
    : predictor_(predictor_of(model)),
      limits_(&model.device.limits),
      kernel_(&kernel),
      trace_(as_served_by(predictor_->memory, trace_kernel(kernel, predictor_->memory.coalescing))),
      demands_(kernel, trace_, *limits_, predictor_->memory) {}

ShapeSpace TracedKernel::split(std::span<const Shape> shapes) const {
  ShapeSpace space = split_by_legality(*limits_, kernel_->resources, kernel_->extent, shapes);
  std::erase_if(space.legal, [&](Shape block) {
    const char* reason = why_unsafe(trace_, kernel_->extent, block);
    if (reason != nullptr) space.refused.push_back({block, reason});
    return reason != nullptr;
  });
  return space;
}

LaunchTime TracedKernel::time(const Demands& demands) const {
  return launch_time(demands, *predictor_, *limits_);
}

std::vector<Prediction> TracedKernel::predict(std::span<const Shape> shapes) const {
  std::vector<Prediction> predictions(shapes.size());
  parallel_for(shapes.size(), [&](std::size_t index) {
    const Shape block = shapes[index];
    const Demands asked = demands(block);
    const LaunchTime taken = time(asked);
    predictions[index] = {block,
                          grid_for(kernel_->extent, block),
                          taken.time_us,
                          std::string(to_string(taken.limiter())),
                          1.0 * asked.resident_blocks * asked.warps_per_block / limits_->max_warps_per_sm,
                          transactions(memory(), asked.loads()),
                          transactions(memory(), asked.of(AccessKind::store))};
  });
  return predictions;
}

}  // namespace ubench
