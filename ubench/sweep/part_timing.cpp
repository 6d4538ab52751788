#include "ubench/sweep/part_timing.hpp"

#include <Eigen/Cholesky>
#include <cmath>

#include "geometry/occupancy.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/base/parallel.hpp"
#include "ubench/base/statistics.hpp"
#include "ubench/kernel/launch.hpp"
#include "ubench/sweep/steady_timer.hpp"

namespace ubench {
namespace {

/// A part's ends move its time by about a microsecond, so a shorter one would not scale well.
constexpr std::array kPartTimesUs{38.0, 60.0, 100.0};
/// What a launch takes however few its blocks. The fit corrects it.
constexpr double kPartLaunchUs = 4.5;
constexpr double kClearLoss = 1.12;
constexpr double kLargestPart = 0.8;
constexpr double kFewestPartWaves = 2;
/// Of the whole grid, in blocks' threads that lie beyond the extent along the axis that is cut.
constexpr double kMostOverhang = 0.12;
constexpr double kPartTolerance = 0.05;
constexpr double kLeastShareWithin = 0.9;
constexpr std::size_t kFewestChecked = 48;

/// What a part's error follows from.
using PartTraits = Eigen::Matrix<double, 7, 1>;

struct Part {
  Config config;
  int axis = 0;
  double scale = 1;  ///< The whole's points over its own.
  double overhang = 0;
  double rounding = 0;  ///< How much more of it than of the whole is SMs that wait for a last block.
  double waves = 0;     ///< Of the whole.
  double time_us = 0;

  double scaled_us() const { return kPartLaunchUs + (time_us - kPartLaunchUs) * scale; }
  PartTraits traits() const {
    return {1,
            kPartLaunchUs * (scale - 1) / scaled_us(),
            overhang,
            rounding,
            axis == 1 ? 1.0 : 0,
            axis == 0 ? 1.0 : 0,
            (scale - 1) / waves};
  }
  double whole_us(const PartTraits& weights) const { return scaled_us() * (1 + weights.dot(traits())); }
};

class PartPlanner {
 public:
  PartPlanner(const PartBench& on, std::span<const Timing> known)
      : on_(on),
        known_(known),
        places_(map_to_vector(known, [](const Timing& one) { return place_of(one.block); })) {}

  double best_us() const { return best_us_; }

  /// In their order, without those that are to be launched whole.
  std::vector<Part> parts_of(std::span<const Config> configs, double part_us) const {
    std::vector<std::optional<Part>> planned(configs.size());
    parallel_for(configs.size(), [&](std::size_t at) { planned[at] = part_of(configs[at].block, part_us); });
    std::vector<Part> parts;
    for (std::optional<Part>& part : planned) {
      if (part) parts.push_back(std::move(*part));
    }
    return parts;
  }

 private:
  using Place = Eigen::Vector4d;

  /// A block's size and its warps' width decide most of its time.
  static Place place_of(Shape block) {
    return {3 * std::log(block.threads()), 3 * std::log(std::min(block.x, kWarpSize)), std::log(block.y),
            std::log(block.z)};
  }

  /// That of the nearest other shape.
  double expected_us(Shape block) const {
    const Place own = place_of(block);
    std::pair<double, std::size_t> nearest{HUGE_VAL, 0};
    for (std::size_t at = 0; at < places_.size(); ++at) {
      if (known_[at].block != block) nearest = std::min(nearest, {(places_[at] - own).squaredNorm(), at});
    }
    return known_[nearest.second].time_us();
  }

  /// The outermost axis that can be cut is, since that keeps the order of the accesses.
  std::optional<Part> part_of(Shape block, double part_us) const {
    const double whole_us = expected_us(block);
    if (whole_us < std::max(kClearLoss * best_us_, part_us)) return std::nullopt;
    const Launch launch = resolve(*on_.kernel, block);
    const double sms = on_.limits->sm_count;
    const auto blocks = static_cast<double>(launch.grid.blocks());
    const double waves = blocks / (sms * occupancy(*on_.limits, launch.resources(), block).blocks_per_sm);
    const double share =
        std::max((part_us - kPartLaunchUs) / (whole_us - kPartLaunchUs), kFewestPartWaves / waves);
    const auto rounded_up = [&](double some) { return std::ceil(some / sms) * sms / some; };
    for (int axis = 2; axis >= 0; --axis) {
      const auto layers = static_cast<double>(launch.grid[axis]);
      const double filled = static_cast<double>(on_.kernel->extent[axis]) / block[axis];
      const double kept = std::round(share * layers);
      if (kept < 2 || kept > kLargestPart * layers || 1 - filled / layers > kMostOverhang) continue;
      Grid grid = launch.grid;
      *std::array{&grid.x, &grid.y, &grid.z}.at(axis) = static_cast<std::int64_t>(kept);
      return Part{{block, {.grid = grid}},
                  axis,
                  filled / kept,
                  1 - filled / layers,
                  rounded_up(blocks * kept / layers) / rounded_up(blocks) - 1,
                  waves};
    }
    return std::nullopt;
  }

  PartBench on_;
  std::span<const Timing> known_;
  std::vector<Place> places_;
  double best_us_ = std::ranges::min(known_, {}, &Timing::time_us).time_us();
};

/// Those that fail are left out.
void time_parts(SteadyTimer& timer, std::vector<Part>& parts,
                const std::function<void(std::size_t)>& advance) {
  auto next = parts.begin();
  timer.time_in_batches(map_to_vector(parts, &Part::config),
                        [&](std::span<const Config> batch, std::span<const Sample> samples) {
                          for (const Sample& sample : samples)
                            (next++)->time_us = sample.failure ? 0 : sample.time_us;
                          if (advance) advance(batch.size());
                          return true;
                        });
  std::erase_if(parts, [](const Part& part) { return part.time_us <= kPartLaunchUs; });
}

/// Least absolute errors, by reweighting. Returns each part's error.
std::vector<double> fit_parts(std::span<const Part> parts, std::span<const Timing> wholes,
                              PartTraits& weights) {
  constexpr int kFitRounds = 6;
  constexpr double kNoise = 0.02;
  const std::vector<double> wholes_us = map_to_vector(parts, [&](const Part& part) {
    return std::ranges::find(wholes, part.config.block, &Timing::block)->time_us();
  });
  std::vector<double> errors(parts.size(), 1);
  for (int round = 0; round < kFitRounds; ++round) {
    Eigen::Matrix<double, 7, 7> normal = 1e-2 * Eigen::Matrix<double, 7, 7>::Identity();
    PartTraits moment = PartTraits::Zero();
    for (std::size_t at = 0; at < parts.size(); ++at) {
      const PartTraits weighted = parts[at].traits() / std::max(errors[at], kNoise);
      normal += weighted * parts[at].traits().transpose();
      moment += weighted * (wholes_us[at] / parts[at].scaled_us() - 1);
    }
    weights = normal.llt().solve(moment);
    for (std::size_t at = 0; at < parts.size(); ++at)
      errors[at] = std::abs(parts[at].whole_us(weights) / wholes_us[at] - 1);
  }
  return errors;
}

}  // namespace

int buffer_sets_for_parts(const Kernel& kernel, std::int64_t l2_bytes) {
  const bool stays_in_l2 = 4 * buffer_bytes(kernel.arguments) * kernel.buffer_sets <= 3 * l2_bytes;
  return kernel.buffer_sets * (stays_in_l2 ? 1 : 4);
}

std::vector<Timing> time_in_parts(const PartBench& on, std::span<const Timing> known, std::size_t drawn,
                                  std::span<const Config> open,
                                  const std::function<void(std::size_t)>& advance, KernelSweep& result) {
  const PartPlanner planner(on, known);
  const std::span<const Timing> draw = known.last(drawn);
  std::optional<SteadyTimer> timer;
  std::vector<Timing> timings;
  for (const double part_us : kPartTimesUs) {
    std::vector<Part> checked = planner.parts_of(map_to_vector(draw, config_of), part_us);
    if (checked.size() < kFewestChecked) break;
    if (!timer) timer.emplace(*on.bench, config_of(known.front()));
    time_parts(*timer, checked, {});
    PartTraits weights;
    const std::vector<double> errors = fit_parts(checked, draw, weights);
    const auto within = static_cast<double>(
        std::ranges::count_if(errors, [](double error) { return error <= kPartTolerance; }));
    if (checked.size() < kFewestChecked || within < kLeastShareWithin * static_cast<double>(checked.size()))
      continue;
    result.part_check = {static_cast<int>(checked.size()), median(errors),
                         within / static_cast<double>(checked.size())};
    std::vector<Part> parts = planner.parts_of(open, part_us);
    time_parts(*timer, parts, advance);
    for (const Part& part : parts) {
      const double whole_us = part.whole_us(weights);
      if (whole_us > (1 + kPartTolerance) * planner.best_us())
        timings.push_back({part.config.block, {whole_us}, {}, true});
    }
    break;
  }
  if (timer) {
    result.kernel_time_s += timer->kernel_time_s();
    for (const std::string& flag : timer->stability().flags)
      result.stability.flags.push_back("in parts, " + flag);
  }
  return timings;
}

}  // namespace ubench
