#include "ubench/tune/guided_search.hpp"

#include <algorithm>
#include <set>

#include "ubench/base/statistics.hpp"
#include "ubench/tune/guide.hpp"
#include "ubench/tune/search_space.hpp"

namespace ubench {
namespace {

constexpr std::size_t kSamples = 4;
/// Once a shape has been wrong, the search keeps to those that prove right among this many leaders.
constexpr std::size_t kScreenedLeaders = 1024;

class GuidedSearch {
 public:
  GuidedSearch(const SearchSpace& space, std::vector<Prediction> predictions, KernelSweep& sweep)
      : space_(&space),
        sweep_(&sweep),
        predictions_(std::move(predictions)),
        guide_(space.kernel, predictions_) {}

  void run(std::size_t most_shapes) {
    for (const Config& config : space_->plan.baselines) try_config(config);
    for (bool screened = false; timed_.size() < most_shapes;) {
      if (!screened && space_->bench.verifies_before_timing()) {
        screen();
        screened = true;
      }
      const std::optional<Config> next = guide_.next();
      if (!next ||
          !space_->plan.progress(static_cast<double>(timed_.size()) / static_cast<double>(most_shapes)))
        break;
      try_config(*next);
    }
    time_configs(space_->bench, timed_, space_->plan, *sweep_);
  }

 private:
  /// Verified first, so that a fast wrong shape cannot lead the search astray.
  void try_config(const Config& config) {
    if (std::ranges::count(timed_, config) > 0) return;
    space_->bench.verify_configs(std::array{config});
    if (!keep_if_right(config)) return;
    std::vector<double> times_us;
    for (const Sample& sample : space_->bench.time_configs(std::vector(kSamples, config)).samples) {
      if (!sample.failure) times_us.push_back(sample.time_us);
    }
    timed_.push_back(config);
    times_us.empty() ? guide_.drop(config) : guide_.learn(config, quantile(times_us, 0.25));
  }

  bool keep_if_right(const Config& config) {
    if (space_->bench.is_right(config)) return true;
    guide_.drop(config);
    if (const auto failure = space_->bench.failure(config); failure && refused_.insert(config).second)
      sweep_->refused.push_back(*failure);
    return false;
  }

  /// Kernels that are wrong at some shapes are mostly right at powers of two, or at divisors of the extent.
  void screen() {
    const Extent& extent = space_->kernel.extent;
    std::ranges::sort(predictions_, {}, &Prediction::time_us);
    std::vector<Config> likely;
    std::vector<Config> others;
    for (const Prediction& prediction : predictions_) {
      const Config config = config_of(prediction);
      std::vector<Config>& list =
          is_power_of_two(config.block) || idle_share(extent, config.block) == 0 ? likely : others;
      if (list.size() < kScreenedLeaders / 2) list.push_back(config);
    }
    likely.insert(likely.end(), others.begin(), others.end());
    space_->bench.verify_configs(likely, [&](double) { return space_->plan.progress(0); });
    for (const Config& config : likely) keep_if_right(config);
    guide_.drop_if([&](const Config& config) { return !space_->bench.is_right(config); });
  }

  const SearchSpace* space_;
  KernelSweep* sweep_;
  std::vector<Prediction> predictions_;
  Guide guide_;
  std::vector<Config> timed_;
  std::set<Config> refused_;
};

}  // namespace

Model adapted_to(const DeviceInfo& device, Model model) {
  model.device.limits = device.limits;
  if (model.predictor) model.predictor->memory.l2_bytes = device.l2_bytes;
  return model;
}

void search_with_predictor(const SearchSpace& space, const LaunchPredictor& predictor,
                           std::size_t most_shapes, KernelSweep& sweep) {
  if (space.configs.size() <= most_shapes) return search_exhaustively(space, sweep);
  GuidedSearch(space, predictor.predict(space.configs), sweep).run(most_shapes);
}

void search_with_model(const SearchSpace& space, Model model, std::size_t most_shapes, KernelSweep& sweep) {
  model = adapted_to(space.bench.device(), std::move(model));
  search_with_predictor(space, LaunchPredictor(model, space.problem), most_shapes, sweep);
}

}  // namespace ubench
