#include "ubench/sweep/sampler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "ubench/base/hash.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/base/statistics.hpp"
#include "ubench/base/stopwatch.hpp"
#include "ubench/messages/refusal.hpp"
#include "ubench/sweep/part_timing.hpp"
#include "ubench/sweep/steady_timer.hpp"

namespace ubench {
namespace {

/// Shapes within `margin` of the best, at most `most` of them, are brought up to `samples`.
struct Round {
  double margin;
  std::size_t most;
  std::size_t samples;
};

// The first margin is wide because a leader's only sample may have been a slow one.
constexpr std::array<Round, 3> kRounds{{{0.10, 320, 3}, {0.04, 96, 7}, {0.02, 32, kFullSamples}}};

constexpr Round kSettling{0.05, 12, 3 * kFullSamples};
constexpr std::array<std::size_t, 4> kSettlingSteps{3, 7, kFullSamples, kSettling.samples};

// On Hopper about two launches in five of a 40 µs kernel take 2 µs longer, so a median of a few samples jumps
// by 4%. A block that may be named to people is therefore dropped later than others, and sampled until its
// median is known to kSettledWidth.
constexpr std::array<Round, 3> kRoundBlockRounds{{{0.10, 96, 3}, {0.08, 56, 7}, {0.06, 40, kFullSamples}}};
constexpr std::array<Round, 2> kUnsettledRounds{
    {{0.06, 32, kSettling.samples}, {0.05, 24, 3 * kSettling.samples}}};
constexpr double kSettledWidth = 0.02;
/// One block of each kind that may be named, the roundest first.
constexpr std::array<Shape, 3> kRoundKinds{{{32, 1, 1}, {16, 2, 1}, {16, 6, 1}}};

/// The shapes that are drawn to be timed both whole and in part, in a sweep of many times as many.
constexpr std::size_t kDrawnShapes = 400;

constexpr double kOutlierRatio = 1.10;
constexpr double kFirstPassShare = 0.95;

struct ConfigHash {
  std::size_t operator()(const Config& config) const noexcept {
    return (static_cast<std::size_t>(config.block.x) * 1031 + config.block.y) * 67 + config.block.z;
  }
};

/// The last is not tried: if it fails too, the timer reports it.
Config first_that_runs(Bench& bench, std::span<const Config> candidates) {
  return *std::find_if(candidates.begin(), candidates.end() - 1, [&](const Config& config) {
    return !bench.time_configs({&config, 1}).samples.at(0).failure;
  });
}

class Sampler {
 public:
  Sampler(Bench& bench, std::span<const Config> configs, const SamplingPlan& plan) : plan_(&plan) {
    entries_.reserve(configs.size());
    for (const Config& config : configs) entries_.push_back({{config.block, {}, config.settings}, {}});
    if (!std::ranges::is_sorted(configs)) std::ranges::sort(entries_, {}, key_of);
    by_config_.reserve(entries_.size());
    for (Entry& entry : entries_) by_config_.emplace(key_of(entry), &entry);
    for (const Config& config : plan.baselines) {
      if (find(config) != nullptr && std::ranges::count(baselines_, config) == 0)
        baselines_.push_back(config);
    }
    std::vector<Config> candidates = baselines_;
    const auto threads = [](const Config& config) { return config.block.threads(); };
    candidates.push_back(std::ranges::max(configs, {}, threads));
    candidates.push_back(std::ranges::min(configs, {}, threads));
    timer_.emplace(bench, first_that_runs(bench, candidates));
  }

  void run(KernelSweep& result) {
    time_every_shape(result);
    const std::size_t spoilt = recheck_outliers();
    top_up(baselines_, kFullSamples);
    for (const Round& round : kRounds) top_up(leaders(round), round.samples);
    // Where many shapes are about equal, one with a few lucky samples may now rank ahead of the leaders.
    for (const Round& round : kRounds) top_up(ahead_of_best_proven(kFullSamples), round.samples);
    if (plan_->settles_best) settle_best();

    Stability stability = timer_->stability();
    std::ranges::move(result.stability.flags, std::back_inserter(stability.flags));
    result.stability = std::move(stability);
    result.kernel_time_s += timer_->kernel_time_s();
    if (spoilt > 8 + entries_.size() / 200) {
      result.stability.flags.push_back(fmt::format(
          "{} first samples were too slow and did not repeat: another process may be using the GPU", spoilt));
    }
    result.timings.reserve(entries_.size());
    for (Entry& entry : entries_) {
      if (entry.is_timed()) {
        result.timings.push_back(std::move(entry.timing));
      } else {
        result.refused.push_back(refuse(key_of(entry), entry.failure.value_or(NotRun::not_reached)));
      }
    }
    std::ranges::sort(result.refused, {}, config_of);
  }

 private:
  struct Entry {
    Timing timing;
    std::optional<Diagnostic> failure;

    bool is_timed() const { return !failure && !timing.samples_us.empty(); }
  };

  using Scored = std::vector<std::pair<double, const Entry*>>;

  static Config key_of(const Entry& entry) { return config_of(entry.timing); }

  Entry* find(const Config& config) {
    const auto found = by_config_.find(config);
    return found != by_config_.end() ? found->second : nullptr;
  }

  void measure(std::span<const Config> queue, double progress_per_shape) {
    if (stopped_) return;
    timer_->time_in_batches(queue, [&](std::span<const Config> batch, std::span<const Sample> samples) {
      for (std::size_t index = 0; index < batch.size(); ++index) {
        Entry& entry = *find(batch[index]);
        if (samples[index].failure) {
          entry.failure = samples[index].failure;
        } else {
          if (std::exchange(entry.timing.is_in_part, false)) entry.timing.samples_us.clear();
          entry.timing.samples_us.push_back(samples[index].time_us);
        }
      }
      done_ += progress_per_shape * static_cast<double>(batch.size());
      stopped_ = plan_->progress && !plan_->progress(done_);
      return !stopped_;
    });
  }

  /// Times the first of the queue whole, and those of the rest that it can in part. Returns what is left.
  std::vector<Config> time_losers_in_part(std::vector<Config> queue, double progress_per_shape,
                                          KernelSweep& result) {
    // A model keeps the times of the powers of two, so those are whole.
    const auto others =
        std::stable_partition(queue.begin() + std::ssize(baselines_), queue.end(),
                              [](const Config& config) { return is_power_of_two(config.block); });
    const std::span<const Config> first(queue.begin(), others + kDrawnShapes);
    measure(first, progress_per_shape);
    if (!std::ranges::all_of(first, [&](const Config& config) { return find(config)->is_timed(); }))
      return {others + kDrawnShapes, queue.end()};
    const auto advance = [&](std::size_t shapes) {
      done_ = std::min(done_ + progress_per_shape * static_cast<double>(shapes), kFirstPassShare);
      if (plan_->progress) plan_->progress(done_);
    };
    for (Timing& timing : time_in_parts(
             *plan_->parts, map_to_vector(first, [&](const Config& config) { return find(config)->timing; }),
             kDrawnShapes, std::span(queue).subspan(first.size()), advance, result))
      find(timing.block)->timing = std::move(timing);
    std::erase_if(queue, [&](const Config& config) { return find(config)->is_timed(); });
    return queue;
  }

  void time_every_shape(KernelSweep& result) {
    std::vector<Config> queue;
    queue.reserve(entries_.size());
    for (const Entry& entry : entries_) {
      if (std::ranges::count(baselines_, key_of(entry)) == 0) queue.push_back(key_of(entry));
    }
    shuffle_configs(queue, plan_->seed);
    queue.insert(queue.begin(), baselines_.begin(), baselines_.end());
    const double progress_per_sample =
        kFirstPassShare / static_cast<double>(queue.size()) / plan_->least_samples;
    if (plan_->parts != nullptr && plan_->least_samples == 1 && queue.size() > 10 * kDrawnShapes)
      queue = time_losers_in_part(std::move(queue), progress_per_sample, result);
    measure(queue, progress_per_sample);
    if (plan_->least_samples > 1)
      top_up(queue, static_cast<std::size_t>(plan_->least_samples), progress_per_sample);
  }

  /// Repeats of different shapes are interleaved, so that a passing disturbance spoils one sample of each.
  void top_up(std::span<const Config> configs, std::size_t samples, double progress_per_sample = 0) {
    std::vector<Config> queue;
    for (const Config& config : configs) {
      const Entry& entry = *find(config);
      const std::size_t whole = entry.timing.is_in_part ? 0 : entry.timing.samples_us.size();
      if (entry.is_timed()) queue.insert(queue.end(), samples - std::min(samples, whole), config);
    }
    shuffle_configs(queue, plan_->seed + ++passes_);
    measure(queue, progress_per_sample);
  }

  /// How much slower the shape was than those one step away. The slowest of them is left out, because a
  /// step down from a small side can double the time.
  double excess_over_neighbours(const Timing& timing) {
    const auto [x, y, z] = timing.block;
    std::vector<double> times;
    times.reserve(6);
    for (const Shape block : {Shape{x - 1, y, z}, Shape{x + 1, y, z}, Shape{x, y - 1, z}, Shape{x, y + 1, z},
                              Shape{x, y, z - 1}, Shape{x, y, z + 1}}) {
      if (const Entry* entry = find({block, timing.settings}); entry != nullptr && entry->is_timed())
        times.push_back(entry->timing.samples_us.front());
    }
    if (times.empty()) return 1;
    std::ranges::sort(times, std::greater{});
    return timing.samples_us.front() / times.at(times.size() > 2 ? 1 : 0);
  }

  /// Returns how many first samples turned out to be wrong.
  std::size_t recheck_outliers() {
    Scored suspects;
    for (const Entry& entry : entries_) {
      const double excess = entry.is_timed() ? excess_over_neighbours(entry.timing) : 1;
      if (excess > kOutlierRatio) suspects.emplace_back(-excess, &entry);
    }
    std::vector<Config> queue = lowest(std::move(suspects), 32 + entries_.size() / 100);
    // For a time from a part, one whole launch is the second opinion.
    const auto in_part = std::ranges::stable_partition(
        queue, [&](const Config& config) { return !find(config)->timing.is_in_part; });
    top_up(in_part, 1);
    queue.erase(in_part.begin(), in_part.end());
    top_up(queue, 2);
    // Most suspects are truly slow, and a second sample that agrees settles it.
    std::erase_if(queue, [&](const Config& config) {
      const std::vector<double>& samples = find(config)->timing.samples_us;
      return std::abs(samples.front() / samples.back() - 1) < 0.03;
    });
    top_up(queue, 3);
    return static_cast<std::size_t>(std::ranges::count_if(queue, [&](const Config& config) {
      const std::vector<double>& samples = find(config)->timing.samples_us;
      return samples.front() > kOutlierRatio * samples.back() + kEventJitterUs;
    }));
  }

  Scored times_so_far() const {
    Scored times;
    for (const Entry& entry : entries_) {
      if (entry.is_timed()) times.emplace_back(entry.timing.time_us(), &entry);
    }
    return times;
  }

  /// The shapes that rank before the first that has so many samples.
  std::vector<Config> ahead_of_best_proven(std::size_t samples) const {
    Scored::value_type proven{HUGE_VAL, nullptr};
    for (const Entry& entry : entries_) {
      if (entry.is_timed() && entry.timing.samples_us.size() >= samples)
        proven = std::min(proven, {entry.timing.time_us(), &entry});
    }
    Scored times = times_so_far();
    std::erase_if(times, [&](const auto& time) { return time >= proven; });
    return lowest(std::move(times), entries_.size());
  }

  void settle_round_blocks(int least_roundness) {
    for (const Round& round : kRoundBlockRounds) top_up(leaders(round, least_roundness), round.samples);
    for (const Round& round : kUnsettledRounds) {
      std::vector<Config> chosen = leaders(round, least_roundness);
      std::erase_if(chosen, [&](const Config& config) {
        const auto [low, high] = median_interval(find(config)->timing.samples_us);
        return high <= low * (1 + kSettledWidth);
      });
      top_up(chosen, round.samples);
    }
  }

  /// The fastest of hundreds that tie is fastest by luck, which more samples take out. Round shapes compete
  /// among themselves too, since one of them is what people are told to use.
  void settle_best() {
    top_up(leaders(kRounds.front(), roundness(kRoundKinds[1])), kRounds.front().samples);
    top_up(leaders(kSettling), kSettling.samples);
    for (const Shape kind : kRoundKinds) {
      settle_round_blocks(roundness(kind));
      const bool is_as_good = !leaders({kSettledWidth / 2, 1, 0}, roundness(kind)).empty();
      if (is_as_good) break;
    }
    while (!stopped_ && !ahead_of_best_proven(kSettling.samples).empty()) {
      for (const std::size_t samples : kSettlingSteps)
        top_up(ahead_of_best_proven(kSettling.samples), samples);
    }
  }

  std::vector<Config> leaders(const Round& round, int least_roundness = 0) const {
    Scored times = times_so_far();
    if (times.empty()) return {};
    const double cut_us = std::ranges::min(times).first * (1 + round.margin);
    std::erase_if(times, [&](const auto& time) {
      return time.first > cut_us || roundness(time.second->timing.block) < least_roundness;
    });
    // In a small sweep, the full rounds would cost more than the first pass.
    return lowest(std::move(times), std::min(round.most, std::max(entries_.size() / 8, kRounds.back().most)));
  }

  static std::vector<Config> lowest(Scored scored, std::size_t most) {
    std::vector<Config> configs(std::min(most, scored.size()));
    std::ranges::partial_sort(scored, scored.begin() + std::ssize(configs));
    for (std::size_t index = 0; index < configs.size(); ++index)
      configs[index] = key_of(*scored[index].second);
    return configs;
  }

  const SamplingPlan* plan_;
  std::vector<Entry> entries_;
  /// Hashed, because the GPU idles during the eight look-ups that each shape needs.
  std::unordered_map<Config, Entry*, ConfigHash> by_config_;
  std::vector<Config> baselines_;
  std::optional<SteadyTimer> timer_;
  std::uint64_t passes_ = 0;
  double done_ = 0;
  bool stopped_ = false;
};

}  // namespace

void shuffle_configs(std::vector<Config>& configs, std::uint64_t seed) {
  const std::uint64_t stream = mix_bits(seed);
  for (std::size_t count = configs.size(); count > 1; --count)
    std::swap(configs[count - 1], configs[mix_bits(stream + count) % count]);
}

void time_configs(Bench& bench, std::span<const Config> configs, const SamplingPlan& plan,
                  KernelSweep& result) {
  if (configs.empty()) {
    result.skipped_reason = "none of the chosen shapes is legal for this kernel";
    return;
  }
  const Stopwatch watch;
  Sampler(bench, configs, plan).run(result);
  result.timing_wall_s = watch.seconds();
}

}  // namespace ubench
