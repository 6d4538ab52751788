#include "ubench/sweep/journalled_bench.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "ubench/base/hash.hpp"
#include "ubench/base/json.hpp"
#include "ubench/base/stopwatch.hpp"
#include "ubench/messages/refusal.hpp"

namespace ubench {

JournalledBench::JournalledBench(Journal& journal, std::string name,
                                 std::function<std::unique_ptr<Bench>()> open)
    : journal_(&journal), name_(std::move(name)), open_(std::move(open)) {}

std::string JournalledBench::next_key(std::span<const Config> configs, std::span<const Metric> metrics) {
  std::string question;
  for (const Config& config : configs) question.append(to_string(config, 3)) += ',';
  for (const Metric& metric : metrics) question += metric.name;
  return fmt::format("{} {} {}", name_, batches_++, digest(question));
}

Bench& JournalledBench::bench() {
  if (!bench_) {
    const Stopwatch watch;
    bench_ = open_();
    opening_s_ = watch.seconds();
  }
  return *bench_;
}

TimedBatch JournalledBench::time_configs(std::span<const Config> configs) {
  const std::string key = next_key(configs, {});
  if (const auto record = journal_->find(key)) {
    TimedBatch batch{{}, (*record)["clock_mhz"].number(), (*record)["wall_s"].number()};
    for (const Field& item : (*record)["samples"].items()) {
      batch.samples.push_back(item.json().is_string()
                                  ? Sample{0, Diagnostic(NoLaunch::launch_failed, item.text())}
                                  : Sample{item.number(), {}});
    }
    replayed_s_ += batch.wall_s;
    return batch;
  }
  TimedBatch batch = bench().time_configs(configs);
  // Nothing was measured, and the cause may have passed by the next run.
  if (std::ranges::all_of(batch.samples, [](const Sample& sample) { return sample.failure.has_value(); }))
    return batch;
  Json samples = Json::array();
  for (const Sample& sample : batch.samples)
    samples.push_back(sample.failure ? Json(to_string(*sample.failure)) : Json(sample.time_us));
  journal_->append(
      key, {{"samples", std::move(samples)}, {"clock_mhz", batch.clock_mhz}, {"wall_s", batch.wall_s}});
  return batch;
}

CounterBatch JournalledBench::count_configs(std::span<const Config> configs,
                                            std::span<const Metric> metrics) {
  const std::string key = next_key(configs, metrics);
  if (const auto record = journal_->find(key)) {
    CounterBatch batch{{}, (*record)["passes"].small_integer(), (*record)["wall_s"].number()};
    for (const Field& row : (*record)["values"].items()) batch.values.push_back(row.column());
    replayed_s_ += batch.wall_s;
    return batch;
  }
  CounterBatch batch = bench().count_configs(configs, metrics);
  journal_->append(key, {{"values", batch.values}, {"passes", batch.passes}, {"wall_s", batch.wall_s}});
  return batch;
}

}  // namespace ubench
