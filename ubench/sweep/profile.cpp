#include "ubench/sweep/profile.hpp"

#include <fmt/core.h>

#include <cctype>
#include <deque>
#include <future>
#include <nlohmann/json.hpp>
#include <stop_token>
#include <thread>
#include "geometry/baselines.hpp"
#include "ubench/base/parallel.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/base/stopwatch.hpp"
#include "ubench/gpu/cuda.hpp"
#include "ubench/kernel/launch.hpp"
#include "ubench/kernel/shape_filter.hpp"
#include "ubench/sweep/counter_pass.hpp"
#include "ubench/sweep/generated_pass.hpp"
#include "ubench/sweep/journalled_bench.hpp"
#include "ubench/sweep/part_timing.hpp"
#include "ubench/sweep/probe_check.hpp"
#include "ubench/sweep/record_json.hpp"
#include "ubench/sweep/sampler.hpp"
#include "ubench/sweep/sweep_file.hpp"
#include "ubench/sweep/variant_pass.hpp"

namespace ubench {
namespace {

namespace fs = std::filesystem;

void set_earlier_profile_aside(const fs::path& folder, const std::string& slug,
                               const ProfileListener& listener) {
  if (!fs::exists(folder / (slug + ".sweep.json"))) return;
  fs::path kept;
  for (int number = 1; kept.empty() || fs::exists(kept); ++number)
    kept = folder / "earlier" / std::to_string(number);
  fs::create_directories(kept);
  // The sweep goes last: while it is there, a run that was killed here moves the rest when it resumes.
  for (const char* ending : {".html", ".model.json", ".sweep.json"}) {
    if (const fs::path name = slug + ending; fs::exists(folder / name))
      fs::rename(folder / name, kept / name);
  }
  listener.note(fmt::format("The earlier profile of this device is now in {}.", kept.string()));
}

void announce(const Journal& journal, const fs::path& folder, const std::string& slug,
              const ProfileListener& listener) {
  if (journal.resumes()) return listener.note(fmt::format("Resuming from {}.", journal.path().string()));
  for (const fs::path& other : fs::directory_iterator(folder.empty() ? "." : folder)) {
    if (other.extension() != ".journal" || other.stem().stem() != slug) continue;
    if (other.filename() == journal.path().filename()) continue;
    listener.note(fmt::format(
        "{} is of another card, driver, build, options or data size, so it is not resumed.", other.string()));
  }
}

class Profiler {
 public:
  Profiler(Device& device, const ProfileRequest& request, const ProfileListener& listener)
      : device_(&device), request_(&request), listener_(&listener) {
    sweep_.device = device.info();
    sweep_.run = start_run(request.options);
    configs_ = configs_of(select_shapes(request.options.shapes, sweep_.device.limits, 3));
    const Machine& machine = machine_ = profiled_machine(sweep_.device, device.free_bytes());
    for (const ProbeInstance& instance : request.instances) {
      const Extent extent = probe_extent(instance, machine);
      ProbeKernel probe = probe_kernel(instance, machine, extent);
      probe.kernel.buffer_sets = buffer_sets(instance, machine, extent);
      device.inspect(probe.handle, probe.kernel);
      check_probe(device, instance, machine);
      handles_.push_back(probe.handle);
      sweep_.kernels.push_back({.kernel = std::move(probe.kernel), .isolates = instance.probe->isolates});
    }
    require_a_legal_shape();
    // A misspelt --metric should not cost a timing pass. Otherwise CUPTI stays unloaded until timing is over.
    if (!request.options.extra_metrics.empty()) prepare_counters();
  }

  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;
  ~Profiler() { stop_.request_stop(); }

  ProfileResult run() {
    const std::string slug = device_slug(sweep_.device.name);
    Journal journal(request_->folder / fmt::format("{}.{}.journal", slug, fingerprint()));
    announce(journal, request_->folder, slug, *listener_);
    std::future<void> alongside;
    try {
      measure_ceilings(journal);
      build_variants();
      for (std::size_t index = 0; index < handles_.size(); ++index) time_probe(journal, index);
      time_variants(journal);
      time_generated(journal);
      if (request_->once_timed)
        alongside = std::async(std::launch::async, request_->once_timed, std::cref(sweep_));
      if (metrics_.empty()) prepare_counters();
      keep_metrics(journal);
      for (std::size_t index = 0; index < handles_.size(); ++index) count_probe(journal, index);
    } catch (const CudaError& failure) {
      throw Error(fmt::format("{}: {}. What was measured is kept, and the same command resumes", stage_,
                              failure.what()));
    }

    sweep_.run.wall_s = replayed_s_ + watch_.seconds();
    set_earlier_profile_aside(request_->folder, slug, *listener_);
    const fs::path file = request_->folder / (slug + ".sweep.json");
    save_sweep(sweep_, file);
    journal.discard();
    if (alongside.valid()) {
      listener_->note(fmt::format("Saved {}. Fitting the model.", file.string()));
      alongside.get();
    }
    return {std::move(sweep_), file};
  }

 private:
  /// Otherwise a mistake in --shapes would replace an earlier profile with an empty one.
  void require_a_legal_shape() const {
    std::string cause = "there are none";
    for (const KernelSweep& probe : sweep_.kernels) {
      for (const Config& config : configs_) {
        const auto reason = check_launch(sweep_.device.limits, probe.kernel, config);
        if (!reason) return;
        cause = fmt::format("for {}, {}", to_string(config, 3), to_string(*reason));
      }
    }
    throw InputError(fmt::format("--shapes '{}' has no legal shape: {}", request_->options.shapes, cause));
  }

  /// It names the journal, so runs that differ in anything here never see each other's work.
  std::string fingerprint() const {
    Json identity{{"device", sweep_.device}, {"run", RunRecord{{}, 0, sweep_.run.build, sweep_.run.options}}};
    identity["ceilings"] = request_->ceilings;
    identity["generated"] = request_->generated.size();
    for (const KernelSweep& probe : sweep_.kernels)
      identity["probes"].push_back({probe.kernel.name, probe.kernel.extent});
    return digest(to_text(identity));
  }

  void measure_ceilings(Journal& journal) {
    if (const auto record = journal.find("start")) {
      sweep_.run.started_at = (*record)["started_at"].text();
      sweep_.ceilings = read_ceilings((*record)["ceilings"]);
      replayed_s_ += (*record)["wall_s"].number();
      return;
    }
    const Stopwatch watch;
    if (request_->ceilings) {
      listener_->note("Measuring the ceilings.");
      try {
        sweep_.ceilings = device_->measure_ceilings({});
      } catch (const CudaError& failure) {
        throw Error(fmt::format("ceilings: {}. --no-ceilings profiles without them", failure.what()));
      }
    }
    journal.append(
        "start",
        {{"started_at", sweep_.run.started_at}, {"ceilings", sweep_.ceilings}, {"wall_s", watch.seconds()}});
  }

  std::unique_ptr<Bench> open(std::size_t index, const std::map<Variant, std::string>& images = {}) {
    return device_->open(handles_[index], sweep_.kernels[index].kernel, request_->options.cache, images);
  }

  std::vector<Config> baselines_of(const Kernel& kernel) const {
    std::vector<Config> blocks;
    for (const Baseline& baseline :
         baselines_for(sweep_.device.limits, kernel.resources, kernel.block_rank()))
      blocks.emplace_back(baseline.block);
    return blocks;
  }

  /// The part of the run that timing takes, from the costs of a launch and of a counted launch on an H100.
  double timing_share() const {
    const CounterScope scope = request_->options.counters;
    return scope == CounterScope::none  ? 1
           : scope == CounterScope::all ? 0.03
           : request_->options.quick    ? 0.5
                                        : 0.75;
  }

  double fraction_of_pass(std::size_t index, double done) const {
    return (static_cast<double>(index) + done) / static_cast<double>(handles_.size());
  }

  void time_probe(Journal& journal, std::size_t index) {
    KernelSweep& probe = sweep_.kernels[index];
    const Kernel& kernel = probe.kernel;
    std::vector<Config> configs = configs_;
    std::erase_if(configs, [&](const Config& config) { return rank_of(config.block) > kernel.block_rank(); });
    ConfigSpace space = split_launchable(sweep_.device.limits, kernel, configs.empty() ? configs_ : configs);
    probe.refused = std::move(space.refused);
    stage_ = kernel.name;
    JournalledBench bench(journal, stage_, [&] { return open(index); });
    Kernel in_turns = kernel;
    in_turns.buffer_sets = buffer_sets_for_parts(kernel, sweep_.device.l2_bytes);
    JournalledBench part_bench(journal, stage_ + " in parts", [&] {
      return device_->open(handles_[index], in_turns, request_->options.cache, {});
    });
    const PartBench parts{&part_bench, &kernel, &sweep_.device.limits};
    const bool has_room = buffer_bytes(kernel.arguments) * (kernel.buffer_sets + in_turns.buffer_sets) <
                          machine_.free_bytes / 2;
    const auto progress = [&](double done) {
      if (bench.is_measuring() || part_bench.is_measuring())
        listener_->progress(stage_, timing_share() * fraction_of_pass(index, done));
      return true;
    };
    try {
      time_configs(bench, space.legal,
                   {baselines_of(kernel), request_->options.seed + static_cast<std::uint32_t>(index),
                    progress, request_->options.least_samples,
                    has_room && kernel.rule.empty() ? &parts : nullptr, !request_->options.quick},
                   probe);
      probe.timing_wall_s +=
          bench.replayed_s() + part_bench.replayed_s() - bench.opening_s() - part_bench.opening_s();
    } catch (const CudaError& failure) {
      // Skipping a probe that is partly measured would throw those measurements away.
      const bool has_begun = bench.is_measuring() || bench.replayed_s() > 0;
      if (failure.status() != cudaErrorMemoryAllocation || has_begun) throw;
      probe.skipped_reason = failure.what();
    }
    replayed_s_ += bench.replayed_s() + part_bench.replayed_s();
    if (!probe.skipped_reason.empty())
      listener_->note(fmt::format("{} was skipped: {}", kernel.name, probe.skipped_reason));
    for (const std::string& flag : probe.stability.flags)
      listener_->note(fmt::format("{}: {}", kernel.name, flag));
  }

  /// In the background, while the shapes are timed. One core would take as long as that does, and all would
  /// disturb it.
  void build_variants() {
    if (request_->options.quick || !device_->loads_code()) return;
    for (const KernelSweep& probe : sweep_.kernels)
      samples_.emplace_back(probe.kernel, sweep_.device.limits, samples_.size());
    building_ = std::async(std::launch::async, [this, stop = stop_.get_token()] {
      parallel_for(samples_.size(), std::thread::hardware_concurrency() / 4, [&](std::size_t at) {
        if (!stop.stop_requested()) samples_[at].build();
      });
    });
  }

  void time_variants(Journal& journal) {
    try {
      if (building_.valid()) building_.get();
    } catch (const Error& failure) {
      return listener_->note(fmt::format("The profile goes on without variants: {}", failure.what()));
    }
    for (std::size_t index = 0; index < samples_.size(); ++index) {
      KernelSweep& probe = sweep_.kernels[index];
      stage_ = "variants of " + probe.kernel.name;
      listener_->progress(stage_, timing_share());
      JournalledBench bench(journal, stage_, [&] { return open(index, samples_[index].images()); });
      probe.variants = samples_[index].time(
          bench, probe, {.seed = request_->options.seed + static_cast<std::uint32_t>(index)});
      replayed_s_ += bench.replayed_s();
    }
  }

  void time_generated(Journal& journal) {
    const std::span<const ProbeInstance> instances = request_->generated;
    std::vector<ProbeKernel> probes(instances.size());
    parallel_for(probes.size(), [&](std::size_t index) {
      probes[index] = probe_kernel(instances[index], machine_, probe_extent(instances[index], machine_));
    });
    for (std::uint64_t seed = request_->options.seed; auto& [handle, kernel] : probes) {
      stage_ = kernel.name;
      listener_->progress("generated probes", timing_share());
      device_->inspect(handle, kernel);
      KernelSweep& probe = sweep_.generated.emplace_back(KernelSweep{std::move(kernel)});
      // Its size follows the memory that is free, which a resumed run may find changed.
      const std::string name = fmt::format("{} of {} bytes", stage_, buffer_bytes(probe.kernel.arguments));
      JournalledBench bench(journal, name, [&, code = handle] {
        return device_->open(code, probe.kernel, request_->options.cache, {});
      });
      ++seed;
      probe.timings = time_sampled(bench, sampled_configs(probe.kernel, sweep_.device.limits, seed), seed);
      replayed_s_ += bench.replayed_s();
    }
  }

  void prepare_counters() {
    if (request_->options.counters == CounterScope::none) {
      no_counters_ = "counters were not asked for";
    } else if (no_counters_.empty()) {
      stage_ = "counters";
      try {
        metrics_ = device_->prepare_counters(request_->options.extra_metrics);
      } catch (const CountersUnavailable& refusal) {
        no_counters_ = refusal.what();
        listener_->note(fmt::format("The profile goes on without counters: {}", no_counters_));
      }
    }
  }

  /// With the earlier run's metrics, its counters can be read back even if new ones are refused.
  void keep_metrics(Journal& journal) {
    if (!metrics_.empty()) {
      Json pairs = Json::array();
      for (const Metric& metric : metrics_) pairs.push_back(Json::array({metric.key, metric.name}));
      journal.append("metrics", pairs);
    } else if (const auto record = journal.find("metrics")) {
      for (const Field& pair : record->items()) metrics_.push_back({pair.texts().at(0), pair.texts().at(1)});
    }
  }

  void count_probe(Journal& journal, std::size_t index) {
    KernelSweep& probe = sweep_.kernels[index];
    if (metrics_.empty() || probe.timings.empty()) {
      probe.counters.missing_reason = probe.timings.empty() ? "nothing was timed" : no_counters_;
      return;
    }
    stage_ = "counters of " + probe.kernel.name;
    JournalledBench bench(journal, stage_, [&] {
      if (!no_counters_.empty()) throw CountersUnavailable(no_counters_);
      return open(index);
    });
    const auto progress = [&](double done) {
      if (bench.is_measuring())
        listener_->progress(stage_, std::lerp(timing_share(), 1, fraction_of_pass(index, done)));
    };
    probe.counters = count_configs(
        bench, configs_to_count(probe, baselines_of(probe.kernel), request_->options), metrics_, progress);
    replayed_s_ += bench.replayed_s();
    if (no_counters_.empty() && !probe.counters.missing_reason.empty())
      listener_->note(fmt::format("{} lacks counters: {}", probe.kernel.name, probe.counters.missing_reason));
  }

  Device* device_;
  const ProfileRequest* request_;
  const ProfileListener* listener_;
  Stopwatch watch_;
  Machine machine_;
  Sweep sweep_;
  std::vector<Config> configs_;
  std::vector<KernelHandle> handles_;
  std::vector<Metric> metrics_;
  std::string no_counters_;
  std::string stage_;
  double replayed_s_ = 0;
  std::deque<VariantSample> samples_;
  std::stop_source stop_;
  std::future<void> building_;
};

}  // namespace

ProfileResult run_profile(Device& device, const ProfileRequest& request, const ProfileListener& listener) {
  require_writable_folder(request.folder);
  return Profiler(device, request, listener).run();
}

std::string device_slug(std::string_view name) {
  std::string slug;
  for (const char c : lower_case(name)) {
    if (std::isalnum(static_cast<unsigned char>(c)) != 0) {
      slug += c;
    } else if (!slug.empty() && !slug.ends_with('-')) {
      slug += '-';
    }
  }
  if (slug.ends_with('-')) slug.pop_back();
  return slug.empty() ? "gpu" : slug;
}

}  // namespace ubench
