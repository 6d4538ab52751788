#pragma once

#include "probes/workloads/network.hpp"

namespace ubench::workloads {

struct CslmRequest {
  Descent descent;
  int steps = 300;
  std::vector<int> batches;  ///< The sizes whose speed is compared.
  std::uint64_t seed = 1;
  std::optional<int> cpu_threads;
};

/// How many first steps of a training on the GPU are repeated on the CPU.
inline constexpr int kComparedSteps = 100;

struct Training {
  std::vector<double> loss;  ///< By step, in nats.
  double examples_per_s = 0;
  int evaluated_examples = 0;
  double perplexity_before = 0;  ///< On held-out examples, as are the next two.
  double perplexity = 0;
  double unigram_perplexity = 0;
};

/// A stage whose block size cannot be chosen.
struct FixedStage {
  std::string name;
  std::vector<double> samples_us;
};

/// Times of a whole step, and of its stages. Whatever belongs to a processor that did not run is empty.
struct BatchSpeed {
  int batch = 0;
  std::vector<double> cpu_us;
  std::vector<double> usual_us;        ///< By round.
  std::vector<double> recommended_us;  ///< By round; each was taken next to that round's usual one.
  std::vector<ShapeStudy> shape_free;
  std::vector<FixedStage> fixed;

  std::optional<double> examples_per_s(const std::vector<double>& step_us) const {
    return per_second(batch, step_us);
  }
  /// With the recommended shapes.
  std::optional<double> gpu_over_cpu() const;
  /// Each round's speed with the recommended shapes over that with the usual ones.
  std::vector<double> gains() const;
};

struct CslmResult {
  Training training;  ///< On the GPU, with the recommended shapes, unless there was none.
  std::vector<BatchSpeed> speeds;
  std::string cpu_blas;
  std::string cpu_missing_reason;
  // The rest is from a run on a GPU.
  std::string gpu_blas;
  std::vector<double> cpu_loss;
  std::optional<double> loss_difference;  ///< The largest over `cpu_loss`, relative to it.
  std::optional<double> timer_floor_us;   ///< What the timer reads for an empty kernel.
};

/// Trains on the GPU, and compares it with the CPU if OpenBLAS is there.
CslmResult run_cslm(const CslmRequest& request, const Corpus& corpus, const GpuSetting& gpu,
                    const Progress& progress);

/// Trains on the CPU alone.
CslmResult run_cslm(const CslmRequest& request, const Corpus& corpus, const Progress& progress);

}  // namespace ubench::workloads
