#include "reports/model_summary.hpp"
#include "test/support/catch.hpp"
#include "test/support/fake_device.hpp"
#include "ubench/base/scratch.hpp"
#include "ubench/model/fit.hpp"
#include "ubench/model/model_file.hpp"
#include "ubench/sweep/profile.hpp"
#include "ubench/sweep/sweep_file.hpp"

namespace ubench::test {
namespace {

/// Coarsening halves the time, and no other variant changes it.
class CoarseningBench : public Bench {
 public:
  explicit CoarseningBench(std::map<Variant, std::string> images) : images_(std::move(images)) {}

  TimedBatch time_configs(std::span<const Config> configs) override {
    TimedBatch batch{{}, 1980, 0.01};
    for (const Config& config : configs) {
      const Variant code = config.settings.variant.code();
      if (!code.empty() && images_[code].empty()) throw Error("no code for " + to_string(code));
      batch.samples.push_back({bowl_us(config.block) * (code.coarsening == Coarsening::none ? 1 : 0.5), {}});
    }
    return batch;
  }
  CounterBatch count_configs(std::span<const Config> /*configs*/,
                             std::span<const Metric> /*metrics*/) override {
    return {};
  }

 private:
  std::map<Variant, std::string> images_;
};

class LoadingDevice : public FakeDevice {
 public:
  bool loads_code() const override { return true; }
  std::unique_ptr<Bench> open(KernelHandle handle, const Kernel& kernel, CacheState cache,
                              const std::map<Variant, std::string>& images) override {
    if (images.empty()) return FakeDevice::open(handle, kernel, cache, images);
    return std::make_unique<CoarseningBench>(images);
  }
};

TEST_CASE("A profile's variants reach its sweep, its model and its summary") {
  const Scratch folder;
  LoadingDevice device;
  const ProfileRequest request{
      select_instances({"empty"}), {.shapes = "pow2", .counters = CounterScope::none}, true, folder.path()};
  run_profile(device, request, {[](auto, auto) {}, [](auto) {}});
  const Sweep sweep = load_sweep(folder.path() / "fake-gpu-test.sweep.json");
  CHECK(sweep.kernels.at(0).variants.size() > 20);

  const std::string text = model_to_text(fit_model(sweep));
  const Model model = model_from_text(text, "model");
  CHECK(model_to_text(model) == text);
  CHECK(model.predictor.value().variant_fit.value().probes == 1);
  const ChangeTime& coarsened = model.probes.at(0).variants.at(0);
  CHECK(kChangeNames.at(coarsened.change) == "coarsening");
  CHECK(coarsened.time_us == 25);
  CHECK_THAT(model_summary(model), contains("fewer resident blocks") && contains("2.00"));
}

}  // namespace
}  // namespace ubench::test
