#pragma once

#include <functional>

#include "ubench/model/model.hpp"

namespace ubench {

struct SearchSpace;

/// Times the launches that it finds worth timing, the reference among them, into the sweep. It need not
/// verify any: `tune` does that for the leaders, and drops those that are wrong.
using Search = std::function<void(const SearchSpace&, KernelSweep&)>;

inline constexpr int kMostGuidedShapes = 512;

/// Times the baselines and then the shapes that the model and the times so far point to, `most_shapes` in
/// all. A model of another device is given this one's limits.
void search_with_model(const SearchSpace& space, Model model, std::size_t most_shapes, KernelSweep& sweep);

/// Every legal shape.
void search_exhaustively(const SearchSpace& space, KernelSweep& sweep);

}  // namespace ubench
