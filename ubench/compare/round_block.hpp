#pragma once

#include "ubench/model/summary.hpp"

namespace ubench {

/// Which of the blocks this close to the fastest wins is mostly chance.
inline constexpr double kAsGoodMargin = 0.015;

/// The block to tell people of, with its own time. Among those that the model keeps and that are as good as
/// the fastest, it is a power of two in whole warps, or else either, or else the fastest itself.
ShapeTime round_best(const ProbeSummary& probe);

}  // namespace ubench
