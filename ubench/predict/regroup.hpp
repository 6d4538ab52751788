#pragma once

// The warps of a shape, from the threads of a trace.

#include <vector>

#include "ubench/trace/trace.hpp"

namespace ubench {

/// Blocks that have the same part inside the extent: whole ones, or those at one of its edges.
struct BlockKind {
  Shape inside;   ///< The sides of the part that is inside the extent.
  Index first{};  ///< The first such block's index,
  Index count{};  ///< and how many there are along each axis.
  double blocks = 0;
};

/// At most eight kinds, the commonest first. Kinds too rare to matter are counted with the first.
std::vector<BlockKind> block_kinds(const Extent& extent, Shape block);

struct BusyWarps {
  double warps = 0;
  int in_fullest_block = 0;
  Box box{};  ///< What the lanes of one of them cover, on average.
};

BusyWarps busy_warps(Shape block, const std::vector<BlockKind>& kinds);

/// The requests of the whole launch, for each of the trace's groups.
std::vector<RequestCounts> group_requests(const Trace& trace, const Extent& extent, Shape block,
                                          const std::vector<BlockKind>& kinds, Coalescing rule);

/// One warp's work in the parts that are the same at every shape.
Work warp_work(const Trace& trace, const Extent& extent, const Box& box);

/// One warp's share of the parts that depend on the shape. The trace must have some.
BlockSample warp_sample(const Trace& trace, const Extent& extent, Shape block);

}  // namespace ubench
