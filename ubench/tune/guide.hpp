#pragma once

#include <array>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "ubench/kernel/kernel.hpp"
#include "ubench/predict/prediction.hpp"

namespace ubench {

/// Says which shape to time next. It starts from the model's times and takes the model's error to be a
/// Gaussian process over shapes, so a measurement also corrects the shapes that resemble it. The next shape
/// is the one with the greatest expected gain: at first the leaders that differ most, later the winner's
/// neighbours.
class Guide {
 public:
  Guide(const Kernel& kernel, std::span<const Prediction> predictions);

  /// Nothing once every shape has been learnt or dropped.
  std::optional<Config> next() const;

  /// Shapes that were not predicted are ignored.
  void learn(const Config& config, double time_us);
  void drop(const Config& config);
  void drop_if(const std::function<bool(const Config&)>& unwanted);

 private:
  using Traits = std::array<double, 17>;
  struct Candidate {
    Config config;
    Traits traits{};
    double mean = 0;  ///< Of the logarithm of its time.
    double variance = 0;
    std::vector<double> loadings;  ///< On each measurement so far: a row of the Cholesky factor.
    bool open = true;
  };

  static Traits traits_of(const Kernel& kernel, const Prediction& prediction);
  static double covariance(const Candidate& a, const Candidate& b);

  std::vector<Candidate> candidates_;
  std::optional<double> best_;
  double offset_ = 0;  ///< Taken off every measurement, so that the first agrees with its prediction.
};

}  // namespace ubench
