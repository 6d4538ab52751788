#pragma once

#include <functional>
#include <memory>

#include "ubench/gpu/bench.hpp"
#include "ubench/sweep/journal.hpp"

namespace ubench {

/// Reads from the journal the batches that an earlier run measured, and journals the rest. Given the same
/// times, a sweep asks for the same batches, so it is resumed by running it again.
class JournalledBench : public Bench {
 public:
  /// `open` is called when the first batch has to be measured, so finished kernels never touch the GPU.
  JournalledBench(Journal& journal, std::string name, std::function<std::unique_ptr<Bench>()> open);

  TimedBatch time_configs(std::span<const Config> configs) override;
  CounterBatch count_configs(std::span<const Config> configs, std::span<const Metric> metrics) override;

  /// What the batches that came from the journal took when they were measured.
  double replayed_s() const { return replayed_s_; }
  double opening_s() const { return opening_s_; }
  bool is_measuring() const { return bench_ != nullptr; }

 private:
  std::string next_key(std::span<const Config> configs, std::span<const Metric> metrics);
  Bench& bench();

  Journal* journal_;
  std::string name_;
  std::function<std::unique_ptr<Bench>()> open_;
  std::unique_ptr<Bench> bench_;
  int batches_ = 0;
  double replayed_s_ = 0;
  double opening_s_ = 0;
};

}  // namespace ubench
