#pragma once

#include <span>

#include "probes/workloads/shape_study.hpp"

// The stages of a training step that are not matrix products. Each is written once and runs on either
// processor. A matrix has a column for each example, and a column is contiguous.

namespace ubench::workloads {

/// Where a network's arrays are, and so where its stages run.
struct Place {
  bool gpu = false;
  int cpu_threads = 1;
};

struct Stage {
  std::string name;
  /// On the GPU it queues the work and returns. Only a shape-free kernel uses the block.
  std::function<void(Shape)> run;
  std::optional<ShapeFreeKernel> shape_free;
  Shape block;  ///< The one that training uses; usual at first.
};

/// Numbers of words, each below `bound`.
struct Words {
  std::span<const int> numbers;
  int bound = 0;
};

using Floats = std::span<float>;

/// `inputs` becomes the column of `table` for each of the words.
Stage gather_stage(Place place, Words words, Floats table, Floats inputs);

/// outputs = tanh(sums + bias).
Stage bias_tanh_stage(Place place, Floats sums, Floats bias, Floats outputs);

/// Sets each example's cross-entropy under softmax(logits + bias), and turns `logits` into its gradient.
Stage softmax_stage(Place place, Words targets, Floats bias, Floats logits, Floats losses);

/// Carries `gradient` back through the tanh that gave `outputs`.
Stage tanh_gradient_stage(Place place, Floats outputs, Floats gradient);

/// bias += step * the sum of `gradient`'s columns.
Stage bias_update_stage(Place place, std::string name, float step, Floats gradient, Floats bias);

/// weights *= kept.
Stage decay_stage(Place place, float kept, Floats weights);

/// The reverse of the gather: each word's column of `table` += step * its column of `gradient`.
Stage scatter_stage(Place place, Words words, float step, Floats gradient, Floats table);

}  // namespace ubench::workloads
