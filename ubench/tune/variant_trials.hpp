#pragma once

#include <set>

#include "ubench/kernel/variant_space.hpp"
#include "ubench/search/answer.hpp"
#include "ubench/sweep/ranking.hpp"
#include "ubench/tune/search_space.hpp"

namespace ubench {

/// Builds, verifies and times variants for a search, and says which one wins. All that it is given must
/// outlive it.
class VariantTrials {
 public:
  /// `ranking` is of the kernel as it is written, with the launch that is offered first.
  VariantTrials(const SearchSpace& shapes, const KernelJob& job, std::vector<RankedShape> ranking);

  const SearchSpace& shapes() const { return *shapes_; }
  const std::vector<RankedShape>& ranking() const { return ranking_; }
  VariantSpace& space() { return space_; }
  bool is_for_plan() const { return is_for_plan_; }

  /// The launches whose variants are worth a try: the leaders, those that the user named, and the round ones
  /// that are right.
  std::vector<Config> starting_points();
  /// Returns those that can be launched. Each must come through here before it is timed.
  std::vector<Config> load(std::span<const Config> configs);
  /// A few samples, once it is verified, or those that it has. Nothing if it is wrong.
  std::optional<double> try_out(const Config& config);
  /// More samples for those that lead.
  void time_all(std::vector<Config> configs);
  /// Verified, fastest first.
  std::vector<Config> leaders(std::size_t count, bool may_be_specialised = true);

  /// Times the leaders again beside the best launch as written, so that luck in the search does not count.
  /// Those that are clearly faster, the best first. For a plan they need only beat the shipped launch.
  std::vector<VariantOffer> finish();
  std::vector<VariantTiming> timings() const;
  /// Those that gave another result than the reference.
  std::vector<Refusal> refused() const;

 private:
  /// Those that are timed again beside the best.
  std::vector<Config> finalists();

  SamplingPlan next_plan();
  std::vector<VariantTiming> known_timings(std::span<const Config> configs, const RankedShape& best) const;

  const SearchSpace* shapes_;
  std::vector<RankedShape> ranking_;
  VariantSpace space_;
  bool is_for_plan_;
  std::set<Config> loaded_;  ///< By code key.
  std::set<Config> tried_;
  std::map<Config, VariantTiming> timings_;
  std::uint32_t passes_ = 0;
};

/// Every variant of every starting point that is not hopeless, and then combinations with the leaders.
void search_all_variants(VariantTrials& trials);

/// At most `most` variants, which the model and the times so far point to.
void search_variants_with_model(VariantTrials& trials, const LaunchPredictor& predictor, std::size_t most);

/// Tries each way to specialise a launch as it is written, and returns the fastest.
std::optional<Config> specialise_launch(VariantTrials& trials, const Config& launch);
/// Specialises the fastest variants so far in the way of that one, and adds other changes to it.
void specialise_leaders(VariantTrials& trials, const Config& specialised, double as_written_us);

/// The offers, the best launch as it is written and the shipped one, with the changes between launches that
/// gain. `shipped` gets what is measured of that one.
std::vector<VariantOffer> search_sequences(VariantTrials& trials, std::vector<VariantOffer> offers,
                                           const ProgramContext& context, RunTimes& shipped);

}  // namespace ubench
