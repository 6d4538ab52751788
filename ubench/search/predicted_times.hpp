#pragma once

#include "ubench/search/anchoring.hpp"
#include "ubench/search/launch_predictor.hpp"
#include "ubench/search/recommend.hpp"
#include "ubench/search/search.hpp"

namespace ubench {

/// A search's times, from a device's model. The question and any job must outlive it.
class PredictedTimes : public TimeSource {
 public:
  struct Assessment {
    std::vector<Prediction> offered;  ///< In the order asked.
    std::vector<Refusal> refused;
    std::vector<Prediction> unproven{};  ///< Of those refused that may yet be right.
  };

  /// With a job, the variants that it allows are predicted too.
  explicit PredictedTimes(const Question& question, const KernelJob* with_variants = nullptr);

  DeviceAnswer rank() override;
  void complete(DeviceAnswer& own, Answer& answer) override;
  LaunchResult compare(const Config& config, const DeviceAnswer& own) const override;

  /// The search of this device alone.
  Answer answer() { return search(question_->job, std::array<TimeSource*, 1>{this}); }
  Assessment assess(std::span<const Config> configs) const;
  const LaunchPredictor& predictor() const { return predictor_; }

 private:
  std::vector<Prediction> predict_at_full_extent(std::span<const Config> configs) const;
  /// Of the launch that is asked about, over the one that is traced.
  double size() const;
  void hold_against_probes(Assessment& all);
  void anchor_on_shipped(Assessment& all);
  std::optional<VariantOffer> variant_of(std::vector<LaunchResult> ranking) const;
  bool prove_promising(const Assessment& assessment);
  LaunchResult result_of(const Prediction& prediction) const;
  void explain(DeviceAnswer& own) const;

  const Question* question_;
  const KernelJob* with_variants_;
  std::shared_ptr<Problem> problem_;
  LaunchPredictor predictor_;
  std::shared_ptr<const TracedKernel> best_;
  std::optional<Familiarity> familiarity_;  ///< At the fastest launch. Its interval serves them all.
  std::optional<Anchoring> anchoring_;
};

/// One device's best launch, on another.
struct PortedLaunch {
  std::size_t from = 0;
  std::size_t to = 0;
  LaunchResult there;
};

struct Porting {
  std::vector<DeviceAnswer> devices;   ///< Each one's own answer.
  std::vector<PortedLaunch> launches;  ///< From the first device to each other, and back.
};

/// The questions are one kernel's. Throws as `recommend` does.
Porting port_launches(std::span<const Question> questions);

}  // namespace ubench
