#pragma once

#include <map>
#include <mutex>

#include "ubench/compile/sass.hpp"
#include "ubench/predict/evidence.hpp"
#include "ubench/predict/launch_time.hpp"
#include "ubench/predict/prediction.hpp"
#include "ubench/predict/thread_view.hpp"

namespace ubench {

/// What a variant's code is like.
struct VariantCode {
  int registers = 0;
  Rework rework;
};

/// A kernel as it is traced for a device: once, or once for each view of its launches. The predictor and the
/// limits must outlive it. It may be used from many threads.
class TracedKernel {
 public:
  /// Without a setting, a kernel's rule must have no parameters.
  TracedKernel(const Predictor& predictor, const DeviceLimits& limits, Kernel kernel,
               std::optional<LaunchSetting> setting = {});
  /// For a Model. Throws InputError if it has no predictor.
  TracedKernel(const auto& model, Kernel kernel)
      : TracedKernel(predictor_of(model), model.device.limits, std::move(kernel)) {}
  TracedKernel(const TracedKernel&) = delete;
  TracedKernel& operator=(const TracedKernel&) = delete;

  /// For legal configs only, here and below.
  Demands demands(const Config& config) const { return demands(config, {kernel_.resources.registers, {}}); }
  Demands demands(const Config& config, const VariantCode& code) const;
  const Trace& trace(const Config& config) const {
    return part_for(thread_view(kernel_, setting_, config)).trace;
  }
  bool has_stand_in(const Config& config) const {
    return thread_view(kernel_, setting_, config).config.block.threads() != config.block.threads();
  }
  /// The threads that have work.
  Extent threads(const Config& config) const { return thread_view(kernel_, setting_, config).extent; }
  LaunchTime time(const Demands& demands) const;
  double time_us(const Config& config) const { return time(demands(config)).time_us; }
  Prediction prediction(const Config& config, const Demands& demands) const;
  std::vector<Prediction> predict(std::span<const Config> configs) const;
  /// Nothing if the model keeps no probes to compare with.
  std::optional<Familiarity> familiarity(const Config& config) const;
  /// What makes the launch's prediction less sure.
  std::vector<Diagnostic> warnings(const Config& config, const std::optional<Familiarity>& familiarity) const;

  const Kernel& kernel() const { return kernel_; }
  const Config& reference() const { return setting_.reference; }
  const DeviceLimits& limits() const { return *limits_; }
  const MemorySystem& memory() const { return predictor_->memory; }
  const Trace& trace() const { return trace(setting_.reference); }

 private:
  struct Part {
    std::once_flag traced;
    Kernel kernel;  ///< Over the view's extent.
    Trace trace;
    std::optional<Footprints> footprints;
  };

  const Part& part_for(const ThreadView& view) const;

  const Predictor* predictor_;
  const DeviceLimits* limits_;
  Kernel kernel_;
  LaunchSetting setting_;
  Sass machine_code_;
  mutable std::mutex mutex_;
  mutable std::map<decltype(ThreadView{}.key()), Part> parts_;
};

/// Before many kernels are traced, which were all assembled alike.
void read_machine_code_ahead(std::span<const Kernel* const> kernels);

}  // namespace ubench
