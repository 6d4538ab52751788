#include "probes/workloads/cslm.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "geometry/baselines.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/base/statistics.hpp"
#include "ubench/base/stopwatch.hpp"
#include "ubench/gpu/cuda_bench.hpp"
#include "ubench/gpu/nothing.hpp"
#include "ubench/sweep/sampler.hpp"

namespace ubench::workloads {
namespace {

/// Makes networks that start from the same weights, and feeds them the same examples.
class Trainer {
 public:
  Trainer(const CslmRequest& request, const Corpus& corpus)
      : request_(&request), corpus_(&corpus), weights_(initial_weights(corpus.topology, request.seed)) {}

  Network network(int batch, Place place, const Blas& blas) const {
    Descent descent = request_->descent;
    descent.batch = batch;
    return {corpus_->topology, weights_, descent, place, blas};
  }

  Network network(int batch, const CpuBlas& blas) const {
    return network(batch, {false, blas.threads}, blas);
  }

  /// Each call trains on the next batch, and returns its loss.
  std::function<double()> stepper(Network& network, int batch) const {
    return [this, &network, batch, step = std::int64_t{0}]() mutable {
      return network.train(corpus_->batch(corpus_->training, batch * step++, batch));
    };
  }

  std::vector<double> losses(Network& network, int steps, const Progress& progress) const {
    const auto step = stepper(network, request_->descent.batch);
    std::vector<double> loss;
    while (std::ssize(loss) < steps) {
      progress("training", static_cast<double>(loss.size()) / steps);
      if (!std::isfinite(loss.emplace_back(step())))
        throw Error(fmt::format("the loss is not finite at step {}; lower --rate", loss.size()));
    }
    return loss;
  }

  Training train(Network& network, const Progress& progress) const {
    constexpr std::size_t kMostEvaluated = 4096;
    const auto held_out =
        std::span(corpus_->held_out).first(std::min(kMostEvaluated, corpus_->held_out.size()));
    Training training{.evaluated_examples = static_cast<int>(held_out.size()),
                      .perplexity_before = perplexity(network, held_out),
                      .unigram_perplexity = corpus_->unigram_perplexity(held_out)};
    const Stopwatch watch;
    training.loss = losses(network, request_->steps, progress);
    training.examples_per_s = request_->steps / watch.seconds() * request_->descent.batch;
    training.perplexity = perplexity(network, held_out);
    return training;
  }

  void time_on_cpu(const CpuBlas& blas, std::vector<BatchSpeed>& speeds, const Progress& progress) const {
    for (double done = 0; BatchSpeed & speed : speeds) {
      progress(fmt::format("CPU, batch of {}", speed.batch), done++ / static_cast<double>(speeds.size()));
      Network timed = network(speed.batch, blas);
      speed.cpu_us = sample_on_host(stepper(timed, speed.batch));
    }
  }

 private:
  double perplexity(Network& network, std::span<const int> examples) const {
    const int batch = request_->descent.batch;
    double sum = 0;
    for (std::int64_t first = 0; first < std::ssize(examples); first += batch) {
      const std::vector<float> loss = network.evaluate(corpus_->batch(examples, first, batch));
      // The last batch is filled up with examples that were already counted.
      sum = std::accumulate(loss.begin(),
                            loss.begin() + std::min(std::ssize(loss), std::ssize(examples) - first), sum);
    }
    return std::exp(sum / static_cast<double>(examples.size()));
  }

  const CslmRequest* request_;
  const Corpus* corpus_;
  Weights weights_;
};

/// Gives every shape-free stage of these networks its recommended block, in one call of `choose_shapes`.
void adopt_recommendations(std::span<Network> networks, const ShapeChooser& choose) {
  std::vector<Stage*> stages;
  std::vector<Kernel> kernels;
  for (Network& network : networks) {
    for (Stage& stage : network.stages()) {
      if (!stage.shape_free) continue;
      stages.push_back(&stage);
      kernels.push_back(stage.shape_free->kernel = describe(*stage.shape_free));
    }
  }
  const std::vector<Shape> shapes = choose_shapes(choose, kernels);
  for (std::size_t index = 0; index < stages.size(); ++index) stages[index]->block = shapes[index];
}

/// Whole steps of one network, under each set of shapes in turn. Rounds alternate which goes first.
void time_steps(Network& network, const std::function<void()>& step, BatchSpeed& speed) {
  constexpr double kTurnUs = 15e3;
  const std::span<Stage> stages = network.stages();
  const std::vector<Stage> recommended(stages.begin(), stages.end());
  const auto adopt = [&](bool baselines) {
    for (std::size_t index = 0; index < stages.size(); ++index) {
      const std::optional<ShapeFreeKernel>& free = stages[index].shape_free;
      if (free)
        stages[index].block = baselines ? usual_block(free->kernel.extent.rank) : recommended[index].block;
    }
  };
  step();
  const auto steps = static_cast<int>(std::ceil(kTurnUs / wall_time_us(step, 3)));
  for (std::size_t round = 0; round < kFullSamples; ++round) {
    for (const bool baselines : {round % 2 == 0, round % 2 != 0}) {
      adopt(baselines);
      (baselines ? speed.usual_us : speed.recommended_us).push_back(wall_time_us(step, steps));
    }
  }
  adopt(false);
}

/// Each stage alone, on the data that a step left. Repeating the updates spoils the network.
void time_stages(Network& network, const GpuSetting& gpu, BatchSpeed& speed) {
  for (const Stage& stage : network.stages()) {
    if (stage.shape_free) {
      CudaBench bench(stage.run);
      speed.shape_free.push_back(study_shapes(bench, stage.shape_free->kernel, stage.block, gpu));
    } else {
      speed.fixed.push_back({stage.name, sample_on_gpu([&] { stage.run(stage.block); })});
    }
  }
}

void compare_with_cpu(const CslmRequest& request, const Trainer& trainer, const Progress& progress,
                      CslmResult& result) {
  CpuBlas blas;
  try {
    blas = open_openblas(request.cpu_threads);
  } catch (const Error& failure) {
    result.cpu_missing_reason = failure.what();
    return;
  }
  result.cpu_blas = blas.description;
  Network network = trainer.network(request.descent.batch, blas);
  result.cpu_loss =
      trainer.losses(network, std::min(request.steps, kComparedSteps), part_of(progress, 0, 0.3));
  double largest = 0;
  for (std::size_t step = 0; const double loss : result.cpu_loss) {
    // A text that is learnt by heart has losses so near 0 that only their rounding differs.
    constexpr double kSmallestScale = 1e-2;
    largest =
        std::max(largest, std::abs(result.training.loss[step++] - loss) / std::max(loss, kSmallestScale));
  }
  result.loss_difference = largest;
  trainer.time_on_cpu(blas, result.speeds, part_of(progress, 0.3, 1));
}

std::vector<BatchSpeed> speeds_to_measure(const CslmRequest& request) {
  return map_to_vector(request.batches, [&](const int batch) { return BatchSpeed{.batch = batch}; });
}

}  // namespace

std::optional<double> BatchSpeed::gpu_over_cpu() const {
  if (cpu_us.empty() || recommended_us.empty()) return std::nullopt;
  return median(cpu_us) / median(recommended_us);
}

std::vector<double> BatchSpeed::gains() const {
  std::vector<double> ratios(usual_us.size());
  std::ranges::transform(usual_us, recommended_us, ratios.begin(), std::divides{});
  return ratios;
}

CslmResult run_cslm(const CslmRequest& request, const Corpus& corpus, const GpuSetting& gpu,
                    const Progress& progress) {
  constexpr Place kGpu{.gpu = true};
  const Trainer trainer(request, corpus);
  const Blas cublas = open_cublas(CublasMath::standard);
  CslmResult result{.speeds = speeds_to_measure(request), .gpu_blas = cublas.description};

  progress("choosing shapes", 0);
  std::vector<Network> networks;
  networks.reserve(request.batches.size() + 1);
  for (const int batch : request.batches) networks.push_back(trainer.network(batch, kGpu, cublas));
  Network& trained = networks.emplace_back(trainer.network(request.descent.batch, kGpu, cublas));
  adopt_recommendations(networks, gpu.choose);

  result.training = trainer.train(trained, part_of(progress, 0.1, 0.15));
  result.timer_floor_us = median(sample_on_gpu(launch_nothing));
  for (std::size_t index = 0; BatchSpeed & speed : result.speeds) {
    part_of(progress, 0.15, 0.7)(fmt::format("GPU, batch of {}", speed.batch),
                                 static_cast<double>(index) / static_cast<double>(result.speeds.size()));
    Network& network = networks[index++];
    time_steps(network, trainer.stepper(network, speed.batch), speed);
    time_stages(network, gpu, speed);
  }
  // Last, because OpenBLAS's idle threads spin, which would delay the host's launches.
  compare_with_cpu(request, trainer, part_of(progress, 0.7, 1), result);
  return result;
}

CslmResult run_cslm(const CslmRequest& request, const Corpus& corpus, const Progress& progress) {
  const Trainer trainer(request, corpus);
  const CpuBlas blas = open_openblas(request.cpu_threads);
  Network network = trainer.network(request.descent.batch, blas);
  const double training_share = request.batches.empty() ? 1 : 0.5;
  CslmResult result{.training = trainer.train(network, part_of(progress, 0, training_share)),
                    .speeds = speeds_to_measure(request),
                    .cpu_blas = blas.description};
  trainer.time_on_cpu(blas, result.speeds, part_of(progress, training_share, 1));
  return result;
}

}  // namespace ubench::workloads
