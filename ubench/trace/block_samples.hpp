#pragma once

#include "ubench/trace/dependence.hpp"
#include "ubench/trace/interpreter.hpp"
#include "ubench/trace/trace.hpp"

namespace ubench {

AccessKind kind_of(const Step& step);

/// Traces one whole block of every shape in `block_lattice`, for the parts that depend on the shape.
void sample_blocks(const Program& program, const Kernel& kernel, const Index& sides,
                   const ShapeDependence& dependence, Coalescing rule, double share, Trace& trace);

}  // namespace ubench
