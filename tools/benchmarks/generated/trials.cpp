#include "tools/benchmarks/generated/trials.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <deque>

#include "tools/benchmarks/generated/offers.hpp"
#include "ubench/base/stopwatch.hpp"
#include "ubench/passes/transform.hpp"

namespace ubench::generated {
namespace {

/// So few that a launch of a few dozen blocks fills the device, and has variants.
constexpr int kSmCount = 2;
/// Relative. Reordering some thousand positive terms stays well under it, and losing one of a row does not.
constexpr double kTolerance = 1e-4;

struct TrialKind {
  Data data;
  bool flips_aliasing = false;
  bool draws_sizes = false;
  bool shrinks_extent = false;
};

constexpr std::array kTrialKinds{TrialKind{Data::wide}, TrialKind{Data::spikes, true},
                                 TrialKind{Data::small, false, true},
                                 TrialKind{Data::wide, false, true, true}};

/// Empty if they are the same.
std::string first_difference(const Output& expected, const Output& found, double tolerance) {
  if (!found.fault.empty()) return found.fault;
  for (std::size_t buffer = 0; buffer < expected.buffers.size(); ++buffer) {
    const Words& ones = expected.buffers.at(buffer);
    const Words& others = found.buffers.at(buffer);
    if (ones == others) continue;
    for (std::size_t at = 0; at < ones.size(); ++at) {
      const auto one = std::bit_cast<float>(ones[at]);
      const bool is_near = std::abs(std::bit_cast<float>(others[at]) - one) < tolerance * std::abs(one);
      if (ones[at] != others[at] && !is_near)
        return fmt::format("element {} of argument {} is {:#x}, not {:#x}", at, buffer + 1, others[at],
                           ones[at]);
    }
  }
  return {};
}

class Trials {
 public:
  Trials(const Batch& batch, std::uint64_t seed, Runner& runner, const TrialOptions& options)
      : batch_(&batch),
        kernel_(&batch.generated(seed)),
        runner_(&runner),
        options_(options),
        dice_(~seed),
        judged_(judged_inputs(*kernel_, dice_)),
        outcome_{seed} {}

  Outcome run() {
    DeviceLimits limits = runner_->limits();
    limits.sm_count = kSmCount;
    const Stopwatch stopwatch;
    problem_ = judge(*batch_, *kernel_, judged_, limits, dice_);
    outcome_.judging_s = stopwatch.seconds();
    outcome_.is_offered = std::ranges::any_of(
        problem_.proved, [&](const auto& entry) { return entry.first.block != kernel_->block; });
    if (!outcome_.is_offered) outcome_.refusal = commonest_refusal(problem_);
    offers_ = choose_offers(problem_, limits, options_.most_launches, dice_);
    for (const TrialKind& kind : kTrialKinds) {
      if (!offers_.empty() && outcome_.unscored.empty() && !runner_->is_lost()) run_trial(kind);
    }
    for (const Offer& offer : offers_) {
      if (offer.config.settings.variant.specialised && outcome_.unscored.empty() && !runner_->is_lost())
        run_at_own_values(offer);
    }
    for (const Offer& offer : offers_) {
      for (const Transform* transform : compared_.contains(&offer)
                                            ? transforms_in(offer.config.settings.variant)
                                            : std::vector<const Transform*>{})
        ++outcome_.by_transform[std::string(transform->name)];
      ++(!compared_.contains(&offer)             ? outcome_.never_run
         : offer.config.settings.variant.remap   ? outcome_.remapped
         : offer.config.settings.variant.empty() ? outcome_.launches
                                                 : outcome_.variants);
    }
    return outcome_;
  }

 private:
  /// Smaller by as much as the sizes that the proof ties to it, which are made no larger than they were.
  std::optional<Extent> shrink_extent(Inputs& inputs, const Proof& proof) const {
    if (!proof.largest_extent || problem_.reference->settings.grid) return std::nullopt;
    Extent extent = problem_.kernel().extent;
    for (const Assumption& assumption : proof.assumes) {
      const auto* bound = std::get_if<assume::WithinExtent>(&assumption);
      if (bound == nullptr || !bound->size.variable.empty()) continue;
      const std::size_t which = bound->size.argument - inputs.buffers.size();
      if (which > Inputs::nz) continue;
      std::uint32_t& size = inputs.scalars.at(which);
      size = std::min(size, judged_.scalars.at(which));
      *std::array{&extent.x, &extent.y, &extent.z}.at(bound->axis) =
          std::max<std::int64_t>(bound->side - (judged_.scalars.at(which) - size), 1);
    }
    return extent == problem_.kernel().extent ? std::nullopt : std::optional(extent);
  }

  void run_trial(const TrialKind& kind) {
    Inputs inputs = fresh_inputs(*kernel_, kind.data, dice_);
    inputs.is_aliased =
        judged_.is_aliased != (kind.flips_aliasing && kernel_->may_alias && !options_.keeps_sizes);
    std::optional<Extent> extent;
    if (kind.draws_sizes && !options_.keeps_sizes) draw_sizes(inputs, *kernel_, dice_);
    const Proof& proof = *offers_.at(dice_.word() % offers_.size()).proof;
    clamp_to(inputs, proof);
    if (kind.shrinks_extent && !options_.keeps_sizes) extent = shrink_extent(inputs, proof);
    std::vector<const Offer*> due;
    const bool may_round_otherwise = options_.runs_unfused && kernel_->is_float && kind.data != Data::small;
    for (const Offer& offer : offers_) {
      if (offer.rewritten && may_round_otherwise) continue;
      const std::optional<Specialisation>& known = offer.config.settings.variant.specialised;
      const bool has_one_grid = offer.config.settings.grid || (known && known->grid);
      if (meets(inputs, *offer.proof, extent) && !(extent && has_one_grid)) due.push_back(&offer);
    }
    if (!due.empty()) compare(due, inputs, extent);
  }

  void run_at_own_values(const Offer& offer) {
    Inputs inputs = fresh_inputs(*kernel_, options_.runs_unfused ? Data::small : Data::wide, dice_);
    inputs.is_aliased = judged_.is_aliased;
    clamp_to(inputs, *offer.proof);
    if (meets(inputs, *offer.proof, {})) compare(std::array{&offer}, inputs, {});
  }

  Run run_of(const Offer& offer, const std::optional<Extent>& extent) {
    Kernel& kernel = launched_.emplace_back(offer.rewritten ? offer.rewritten->kernel : problem_.kernel());
    kernel.extent = extent.value_or(kernel.extent);
    if (!offer.rewritten) return {resolve(kernel, offer.config), batch_->image()};
    return {resolve(kernel, offer.config), options_.loads_ptx ? kernel.ptx : offer.rewritten->image};
  }

  void compare(std::span<const Offer* const> due, const Inputs& inputs, const std::optional<Extent>& extent) {
    Run shipped = run_of({*problem_.reference}, extent);
    // It is the generator that says what is shipped, not the rule that was inferred from it.
    if (!extent) shipped.launch.grid = kernel_->grid;
    const std::vector<Output> expected = runner_->run(std::array{shipped, shipped}, inputs);
    const std::string unsound =
        expected[0].fault.empty() ? first_difference(expected[0], expected[1], 0) : expected[0].fault;
    if (!unsound.empty()) {
      outcome_.unscored = fmt::format("with {}: {}", to_string(inputs), unsound);
      return;
    }
    std::vector<Run> runs;
    for (const Offer* offer : due) runs.push_back(run_of(*offer, extent));
    const std::vector<Output> found = runner_->run(runs, inputs);
    for (std::size_t at = 0; const Offer* offer : due) {
      const bool is_exact = !kernel_->is_float || offer->proof->is_bit_exact;
      const std::string difference = first_difference(expected[0], found[at], is_exact ? 0 : kTolerance);
      compared_.insert(offer);
      if (!difference.empty() && differing_.insert(offer).second) {
        outcome_.differences.push_back(fmt::format(
            "block {} in a grid of {}, against a grid of {}, with {}: {}", to_string(offer->config, 1),
            to_string(runs[at].launch.grid), to_string(shipped.launch.grid), to_string(inputs), difference));
      }
      ++at;
    }
    const auto count = static_cast<int>(due.size());
    const bool has_judged_sizes =
        std::equal(kernel_->sizes.begin(), kernel_->sizes.end(), inputs.scalars.begin());
    outcome_.comparisons += count;
    outcome_.at_other_sizes += has_judged_sizes ? 0 : count;
    outcome_.at_other_extents += extent ? count : 0;
    outcome_.aliased += inputs.is_aliased ? count : 0;
  }

  const Batch* batch_;
  const GeneratedKernel* kernel_;
  Runner* runner_;
  TrialOptions options_;
  Dice dice_;
  Inputs judged_;
  Outcome outcome_;
  Problem problem_;
  std::vector<Offer> offers_;
  std::deque<Kernel> launched_;  ///< Launches point to these.
  std::set<const Offer*> compared_;
  std::set<const Offer*> differing_;
};

}  // namespace

Outcome try_kernel(const Batch& batch, std::uint64_t seed, Runner& runner, const TrialOptions& options) try {
  return Trials(batch, seed, runner, options).run();
} catch (const std::exception& failure) {
  return {.seed = seed, .failure = failure.what()};
}

}  // namespace ubench::generated
