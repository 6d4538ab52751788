#pragma once

#include "ubench/search/answer.hpp"
#include "ubench/search/launch_predictor.hpp"

namespace ubench {

/// Whether the trips of one of its loops follow `gridDim` along this axis.
bool loops_by_grid(const Kernel& kernel, int axis);

/// If the best launch leaves much of the GPU empty, and no launch that was searched fills it: the grid that
/// would, or that the problem has too few threads. It traces at most one more launch.
std::optional<Diagnostic> grid_advice(const LaunchPredictor& predictor, const TracedKernel& best,
                                      const DeviceAnswer& own);

}  // namespace ubench
