#pragma once

#include <memory>

#include "probes/workloads/blas.hpp"
#include "probes/workloads/corpus.hpp"
#include "probes/workloads/cslm_stages.hpp"

namespace ubench::workloads {

/// Matrices are column-major.
template <class Array>
struct Layers {
  Array projection;      ///< `projection` by `vocabulary`, shared by the context's words.
  Array hidden_weights;  ///< `hidden` by `inputs()`.
  Array hidden_bias;
  Array output_weights;  ///< `shortlist` by `hidden`.
  Array output_bias;
};

using Weights = Layers<std::vector<float>>;

Weights initial_weights(const Topology& topology, std::uint64_t seed);

/// Each step descends the batch's mean cross-entropy plus `decay` / 2 times the squares of all but the
/// biases.
struct Descent {
  int batch = 128;
  float rate = 1;
  float decay = 1e-5F;
};

/// A language model in training, at one batch size, on the processor that `blas` runs on.
class Network {
 public:
  Network(const Topology& topology, const Weights& weights, const Descent& descent, Place place,
          const Blas& blas);

  /// One step. Returns the batch's mean loss before the update.
  double train(const Batch& batch);
  /// Each example's loss. Nothing is learnt.
  std::vector<float> evaluate(const Batch& batch) { return run(batch, forward_stages_); }

  Weights weights() const;
  /// A training step's, in order.
  std::span<Stage> stages() { return stages_; }

 private:
  template <class T>
  std::span<T> make(std::size_t count);
  void copy(void* to, const void* from, std::size_t bytes) const;
  Floats upload(const std::vector<float>& values);
  std::vector<float> download(Floats values) const;

  void plan(const Topology& topology, const Descent& descent, const Blas& blas);
  std::vector<float> run(const Batch& batch, std::size_t stages);

  Place place_;
  std::vector<std::shared_ptr<void>> memory_;
  Layers<Floats> layers_;
  std::span<int> contexts_;
  std::span<int> targets_;
  Floats losses_;
  std::vector<Stage> stages_;
  std::size_t forward_stages_ = 0;
};

}  // namespace ubench::workloads
