#include "ubench/predict/traced_kernel.hpp"

#include <utility>

#include "geometry/baselines.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/base/parallel.hpp"
#include "ubench/compile/disassembly.hpp"
#include "ubench/messages/job_note.hpp"
#include "ubench/messages/trace_note.hpp"
#include "ubench/predict/features.hpp"
#include "ubench/predict/older_memory.hpp"
#include "ubench/trace/find_layout.hpp"

namespace ubench {
namespace {

/// The factor by which the data that competes for L2 may differ from the launch's own.
constexpr double kL2DataFactor = 1.4;
constexpr double kMostL2Swing = 1.35;

std::optional<double> transactions(const MemorySystem& memory, const RequestCounts& counts) {
  if (counts.requests == 0) return std::nullopt;
  return (memory.coalescing == Coalescing::sectors ? counts.sectors : counts.lines) / counts.requests;
}

std::optional<Interval> time_ratios(const Predictor& predictor, Limiter limiter) {
  if (!predictor.fit) return std::nullopt;
  const auto found = predictor.fit->time_ratios.find(to_string(limiter));
  return found == predictor.fit->time_ratios.end() ? std::nullopt : std::optional(found->second);
}

LaunchSetting setting_of(const Kernel& kernel) {
  const Config usual = kernel.resources.required_block.value_or(usual_block(kernel.block_rank()));
  if (kernel.rule.grid.empty()) return {.reference = usual};
  Layout layout = find_layout(with_other_blocks(kernel, usual), resolve(kernel, usual).grid);
  layout.keep_sides(kernel.block_rank());
  return {layout, usual};
}

/// The same work, shared among another number of blocks.
void spread_over(Demands& demands, double blocks) {
  const double ratio = blocks / demands.blocks;
  const Work warp = std::exchange(demands.warp, {});
  demands.warp.add(warp, 1 / ratio);
  demands.far_rounds /= ratio;
  demands.busy_warps *= ratio;
  demands.blocks = blocks;
}

}  // namespace

void read_machine_code_ahead(std::span<const Kernel* const> kernels) {
  if (kernels.empty() || kernels.front()->assembly.target.empty()) return;
  const auto& [target, options] = kernels.front()->assembly;
  disassemble_ahead(
      map_to_vector(kernels, [](const Kernel* kernel) { return std::string_view(kernel->ptx); }), target,
      options);
}

TracedKernel::TracedKernel(const Predictor& predictor, const DeviceLimits& limits, Kernel kernel,
                           std::optional<LaunchSetting> setting)
    : predictor_(&predictor),
      limits_(&limits),
      kernel_(std::move(kernel)),
      setting_(setting ? std::move(*setting) : setting_of(kernel_)) {
  if (const auto& [target, options] = kernel_.assembly; !target.empty())
    machine_code_ = disassemble(kernel_.ptx, target, options);
}

const TracedKernel::Part& TracedKernel::part_for(const ThreadView& view) const {
  std::unique_lock lock(mutex_);
  Part& part = parts_[view.key()];
  lock.unlock();
  std::call_once(part.traced, [&] {
    part.kernel = {kernel_.name,
                   kernel_.entry,
                   kernel_.ptx,
                   view.extent,
                   arguments_at(kernel_, view.config),
                   kernel_.resources,
                   {},
                   kernel_.symbols};
    TraceOptions options = view.options;
    if (!machine_code_.empty()) options.machine_code = &machine_code_;
    part.trace = as_served_by(
        memory(), trace_kernel(part.kernel, memory().coalescing, predictor_->architecture, options));
    if (machine_code_.empty() && !kernel_.assembly.target.empty())
      part.trace.notes.insert(TraceNote::no_disassembly);
    if (view.has_stand_ins) part.trace.notes.insert(TraceNote::stands_in);
    part.footprints.emplace(part.trace, view.extent);
  });
  return part;
}

Demands TracedKernel::demands(const Config& config, const VariantCode& code) const {
  const Launch launch = resolve(kernel_, config);
  const ThreadView view = thread_view(kernel_, setting_, config);
  const Part& part = part_for(view);
  const Shape block = view.config.block;
  // Unrolled copies whose loads are mostly serial access memory as a rolled loop does.
  Variant walk = launch.variant;
  if (walk.coarsening == Coarsening::unrolled && code.rework.serial_loads > 0.5)
    walk.coarsening = Coarsening::adjacent;
  const Launch viewed{&part.kernel, grid_for(view.extent, block), block, launch.shared_bytes, {}, walk};
  KernelResources resources = viewed.resources();
  resources.registers = code.registers;
  Demands demands =
      launch_demands({part.trace, part.footprints.value(), memory(), predictor_->architecture,
                      part.kernel.extent, block, viewed.grid, BlockWalk(viewed.grid, walk, view.options.axes),
                      occupancy(*limits_, resources, block), 1.0 * limits_->sm_count});
  const Grid grid = remapped_grid(launch.variant, launch.kernel_grid);
  const auto blocks = static_cast<double>(grid.blocks());
  if (block.threads() == config.block.threads() && blocks != demands.blocks) spread_over(demands, blocks);
  demands.data_bytes *= kernel_.buffer_sets;
  demands.cluster_blocks = launch.cluster.value_or(kernel_.grid_unit).threads();
  demands.rework = code.rework;
  demands.rework.trips =
      blocks / static_cast<double>(coarsened_grid(launch.variant, launch.kernel_grid).blocks());
  if (const Variant& variant = launch.variant; variant.coarsening == Coarsening::unrolled) {
    const std::int64_t along = grid[variant.axis];
    const int side = view.options.axes.of_grid.at(variant.axis);
    const bool ends_in_part = view.extent[side] % block[side] != 0;
    demands.rework.rolled_trips = static_cast<double>(
        along % variant.factor > 0 || !ends_in_part ? along % variant.factor : variant.factor);
    demands.rework.rolled_share = demands.rework.rolled_trips / static_cast<double>(along);
  }
  if (demands.rework.trips > 1) spread_over(demands, demands.blocks / demands.rework.trips);
  return demands;
}

Prediction TracedKernel::prediction(const Config& config, const Demands& demands) const {
  const Launch launch = resolve(kernel_, config);
  const LaunchTime taken = time(demands);
  // The demands may be those of a block that stands in for this one.
  const int resident = demands.warps_per_block == launch.block.warps()
                           ? demands.resident_blocks
                           : occupancy(*limits_, launch.resources(), launch.block).blocks_per_sm;
  return {launch.block,
          launch.grid,
          taken.time_us,
          std::string(to_string(taken.limiter())),
          1.0 * resident * launch.block.warps() / limits_->max_warps_per_sm,
          transactions(memory(), demands.loads()),
          transactions(memory(), demands.of(AccessKind::store)),
          config.settings,
          launch.shared_bytes,
          time_ratios(*predictor_, taken.limiter())};
}

std::optional<Familiarity> TracedKernel::familiarity(const Config& config) const {
  if (!predictor_->evidence) return std::nullopt;
  const Demands asked = demands(config);
  const LaunchTime taken = time(asked);
  Familiarity found = predictor_->evidence->of(features_of(asked, taken, *predictor_, *limits_));
  // Probes keep clear of L2's edge, where times do not repeat, so their errors say nothing of it.
  const auto with_data = [&](double factor) {
    Demands other = asked;
    other.data_bytes *= factor;
    return time(other).time_us / taken.time_us;
  };
  const Interval by_l2{with_data(1 / kL2DataFactor), with_data(kL2DataFactor)};
  found.l2_swing = by_l2.high / by_l2.low;
  found.time_ratios = {std::min(found.time_ratios.low, by_l2.low),
                       std::max(found.time_ratios.high, by_l2.high)};
  return found;
}

std::vector<Diagnostic> TracedKernel::warnings(const Config& config,
                                               const std::optional<Familiarity>& familiarity) const {
  const std::set<Diagnostic>& warnings = trace(config).warnings;
  std::vector<Diagnostic> all(warnings.begin(), warnings.end());
  if (familiarity && familiarity->distance > 1) all.emplace_back(JobNote::unlike_probes);
  if (familiarity && familiarity->l2_swing > kMostL2Swing)
    all.emplace_back(JobNote::at_l2_edge, familiarity->l2_swing);
  return all;
}

LaunchTime TracedKernel::time(const Demands& demands) const {
  return launch_time(demands, *predictor_, *limits_);
}

std::vector<Prediction> TracedKernel::predict(std::span<const Config> configs) const {
  // The traces come first, so that no thread waits for one that another is taking.
  std::map<decltype(ThreadView{}.key()), ThreadView> distinct;
  for (const Config& config :
       configs.first(kernel_.rule.empty() ? std::min<std::size_t>(configs.size(), 1) : configs.size())) {
    const ThreadView view = thread_view(kernel_, setting_, config);
    distinct.try_emplace(view.key(), view);
  }
  parallel_for(distinct.size(), [&](std::size_t index) {
    part_for(std::next(distinct.begin(), static_cast<std::ptrdiff_t>(index))->second);
  });
  std::vector<Prediction> predictions(configs.size());
  parallel_for(configs.size(), [&](std::size_t index) {
    predictions[index] = prediction(configs[index], demands(configs[index]));
  });
  // A trace that was cut short would make its launches look the fastest.
  const auto is_cut = [&](const Prediction& one) {
    return trace(config_of(one)).warnings.contains(TraceNote::trace_cut_short);
  };
  std::vector<Prediction*> cut;
  std::vector<double> whole_us;
  for (Prediction& one : std::span(predictions).first(distinct.size() > 1 ? predictions.size() : 0))
    is_cut(one) ? cut.push_back(&one) : whole_us.push_back(one.time_us);
  const auto own = std::ranges::find(predictions, setting_.reference, config_of);
  if (whole_us.empty() && own != predictions.end()) whole_us.push_back(own->time_us);
  if (whole_us.empty()) return predictions;
  // But nothing shows that the user's own launch is slower than any other.
  const auto [fastest_us, slowest_us] = std::ranges::minmax(whole_us);
  for (Prediction* one : cut)
    one->time_us = std::max(one->time_us, config_of(*one) == setting_.reference ? fastest_us : slowest_us);
  return predictions;
}

}  // namespace ubench
