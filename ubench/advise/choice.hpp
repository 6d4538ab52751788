#pragma once  // Public interface.

// One block shape for one device or for several, beside the shapes that the user might have taken.

#include "ubench/advise/recommend.hpp"
#include "ubench/kernel/variant_offer.hpp"
#include "ubench/kernel/verdict.hpp"

namespace ubench {

/// A kernel as it is built for one device. question.hpp makes one from a job or a probe.
struct Question {
  const Model* model = nullptr;  ///< It must outlive the question.
  Kernel kernel;
  RecommendOptions options;
  std::vector<std::string> notes;  ///< These two are added to the answer's.
  std::vector<std::string> doubts;

  const Extent& extent() const { return options.full_extent ? *options.full_extent : kernel.extent; }
};

/// How one shape does on each device.
struct Contender {
  std::string name;  ///< Of a baseline: "reference", "16x16", "occupancy API".
  Shape block;
  std::vector<Comparison> on;  ///< By device, against that device's own best.
  /// Its time over a device's own best, where that is highest. Nothing if a device cannot launch it.
  std::optional<double> slowdown;
  std::size_t worst = 0;  ///< That device.
  Settings settings{};
};

struct ChoiceOptions {
  std::size_t top = 10;
  std::vector<Shape> blocks;  ///< If there are any, the ranking holds just these, each with its reasons.
  std::optional<Shape> reference;
  /// That of the questions. With it, and for one device, the variants that it allows are predicted too.
  const KernelJob* job = nullptr;
};

struct Choice {
  std::vector<Recommendation> devices;  ///< Each device's own answer, in the order of the questions.
  std::vector<Shape> order;             ///< What every device can launch, by rising slowdown. Never empty.
  std::size_t ties = 0;                 ///< How many of those tie with the first, which is included.
  Contender best;
  std::vector<Contender> ranking;       ///< Best first. All can be launched.
  std::vector<Contender> unlaunchable;  ///< The others that were asked about, the wrong and unproven too.
  std::vector<Contender> rivals;        ///< The reference, the usual blocks and the occupancy API's size.
  std::vector<Config> configs{};        ///< `order`, with each one's settings.
  std::optional<VariantOffer> variant{};
  std::vector<std::shared_ptr<const Problem>>
      problems{};  ///< By device, with the verdicts that the ranking rests on.

  /// What holds on every device. Each may run other code, with a proof of its own.
  LaunchVerdict verdict(const Config& config) const;
};

/// The shape whose worst slowdown on any device is least; for one device, its fastest. Throws InputError as
/// `recommend` does, and if the devices have no launchable shape in common.
Choice choose(std::span<const Question> questions, const ChoiceOptions& options = {});

}  // namespace ubench
