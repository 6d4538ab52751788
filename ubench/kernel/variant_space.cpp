#include "ubench/kernel/variant_space.hpp"

#include <set>

#include "geometry/occupancy.hpp"
#include "ubench/base/parallel.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/kernel/job_launch.hpp"
#include "ubench/kernel/wrapped_body.hpp"

namespace ubench {
namespace {

/// Threads that wait at different barriers, and a carve-out, came with Volta.
constexpr int kOldestGeneration = 7;
/// The counts at which another warp fits on each of an SM's schedulers.
constexpr std::array kRegisterSteps{168, 128, 96, 80, 72, 64, 56, 48, 40, 32};

void add_coarsenings(const Launch& launch, const DeviceLimits& limits, std::vector<Variant>& variants) {
  const Grid& grid = launch.grid;
  const std::int64_t wave =
      std::int64_t{limits.sm_count} * occupancy(limits, launch.resources(), launch.block).blocks_per_sm;
  for (int axis = 0; axis < 3; ++axis) {
    const auto persistent =
        static_cast<int>(std::min(ceil_div(grid.blocks(), std::max<std::int64_t>(wave, 1)), grid[axis]));
    for (const int factor : std::set{2, 4, 8, 16, 32, persistent}) {
      if (factor < 2 || factor > grid[axis] || 2 * grid.blocks() < std::int64_t{factor} * limits.sm_count)
        continue;
      variants.push_back({Coarsening::adjacent, axis, factor});
      if (factor < grid[axis]) variants.push_back({Coarsening::strided, axis, factor});
      if (factor <= kMaxUnrolledFactor && (factor & (factor - 1)) == 0)
        variants.push_back({Coarsening::unrolled, axis, factor});
    }
  }
}

void add_orders(const Launch& launch, std::vector<Variant>& variants) {
  const Grid grid = coarsened_grid(launch.variant, launch.kernel_grid);
  const auto add = [&](BlockOrder order, bool differs) {
    if (differs) variants.emplace_back(launch.variant).order = order;
  };
  add(BlockOrder::exchange_xy, grid.x > 1 && grid.y > 1);
  add(BlockOrder::exchange_xz, grid.z > 1 && grid.x * grid.y > 1);
  add(BlockOrder::exchange_yz, grid.x > 1 && grid.y > 1 && grid.z > 1);
  add(BlockOrder::strips, grid.x > 1 && grid.y > kStripRows);
}

void add_register_caps(const Launch& launch, const DeviceLimits& limits, std::vector<Variant>& variants) {
  KernelResources capped = launch.resources();
  const int own = capped.registers;
  int resident = occupancy(limits, capped, launch.block).blocks_per_sm;
  for (int added = 0; const int registers : kRegisterSteps) {
    capped.registers = registers;
    const int more = occupancy(limits, capped, launch.block).blocks_per_sm;
    if (added == 2 || more <= resident || 2 * registers < own) continue;
    variants.emplace_back(launch.variant).max_registers = registers;
    resident = more;
    ++added;
  }
}

void add_resident_limits(const Launch& launch, const DeviceLimits& limits, std::vector<Variant>& variants) {
  const int resident = occupancy(limits, launch.resources(), launch.block).blocks_per_sm;
  for (const int blocks : std::set{resident * 3 / 4, resident / 2, resident / 4, resident / 8}) {
    if (launch.grid.blocks() <= std::int64_t{blocks} * limits.sm_count) continue;
    if (const auto limited =
            with_resident_limit(launch.variant, limits, launch.resources(), launch.block, blocks))
      variants.push_back(*limited);
  }
}

}  // namespace

VariantSpace::VariantSpace(const Problem& problem, const DeviceLimits& limits, const KernelJob* job)
    : problem_(&problem), limits_(limits), job_(job) {}

const Rewriter& VariantSpace::rewriter(const Config& config) {
  const Kernel* kernel = problem_->kernel_at(config);
  return rewriters_.try_emplace(kernel, kernel->ptx, kernel->entry).first->second;
}

std::optional<Diagnostic> VariantSpace::obstacle(const Config& config) {
  if (limits_.compute_major < kOldestGeneration) return Code::device_too_old;
  if (problem_->kernel().ptx.empty()) return Code::code_has_no_ptx;
  const Hazards& hazards = rewriter(config).hazards();
  return hazards.against_all ? hazards.against_all : hazards.against_coarsening;
}

bool VariantSpace::keeps_results(const Config& config) {
  const Variant& variant = config.settings.variant;
  if (!problem_->kernel().ptx.empty()) return rewriter(config).allows(variant, config.block);
  // Code that cannot be read might use the size of its shared memory, or count on all its blocks being
  // resident.
  const Launch launch = resolve(*problem_, config.as_written());
  const int resident = occupancy(limits_, launch.resources(), launch.block).blocks_per_sm;
  return variant.code().empty() && launch.shared_bytes == 0 &&
         launch.grid.blocks() > std::int64_t{resident} * limits_.sm_count;
}

std::vector<Config> VariantSpace::allowed(const Config& config, std::span<const Variant> variants) {
  std::vector<Config> configs;
  if (limits_.compute_major < kOldestGeneration) return configs;
  const Grid grid = resolve(*problem_, config.as_written()).grid;
  for (const Variant& variant : variants) {
    if (!keeps_results(config.with(variant)) || check_grid(limits_, launched_grid(variant, grid))) continue;
    if (job_ != nullptr && job_->variants == VariantScope::launch_only && !variant.code().empty()) continue;
    if (job_ == nullptr || job_->variants != VariantScope::source || !why_no_edit(config.with(variant)))
      configs.push_back(config.with(variant));
  }
  return configs;
}

std::vector<Config> VariantSpace::variants_of(const Config& config) {
  const Launch launch = resolve(*problem_, config);
  std::vector<Variant> variants;
  add_coarsenings(launch, limits_, variants);
  add_orders(launch, variants);
  add_register_caps(launch, limits_, variants);
  add_resident_limits(launch, limits_, variants);
  return allowed(config, variants);
}

std::vector<Config> VariantSpace::combinations_with(const Config& config) {
  const Launch launch = resolve(built(config)->kernel, config);
  const Variant& variant = launch.variant;
  std::vector<Variant> variants;
  // A limit holds only for the code that it was worked out for, so it comes last.
  if (variant.resident_blocks > 0) return {};
  if (variant.order == BlockOrder::rows) add_orders(launch, variants);
  if (variant.max_registers == 0) add_register_caps(launch, limits_, variants);
  add_resident_limits(launch, limits_, variants);
  return allowed(config, variants);
}

Config VariantSpace::code_key(const Config& config) const {
  return problem_->code_key(config).with(config.settings.variant.code());
}

const BuiltKernel* VariantSpace::built(const Config& config) const {
  if (config.settings.variant.code().empty()) return &problem_->built_at(config);
  const auto found = builds_.find(code_key(config));
  return found != builds_.end() && found->second ? &*found->second : nullptr;
}

std::vector<Config> VariantSpace::build(std::span<const Config> configs) {
  struct Order {
    const Config* config;
    const Rewriter* rewriter;
    std::optional<BuiltKernel>* result;
  };
  std::vector<Order> orders;
  for (const Config& config : configs) {
    if (config.settings.variant.code().empty()) continue;
    if (const auto [entry, is_new] = builds_.try_emplace(code_key(config)); is_new)
      orders.push_back({&config, &rewriter(config), &entry->second});
  }
  parallel_for(orders.size(), [&](std::size_t index) {
    const auto& [config, code, result] = orders[index];
    Kernel kernel = *problem_->kernel_at(*config);
    kernel.ptx = code->ptx(config->settings.variant);
    const std::string name = kernel.name;
    try {
      *result = assemble_kernel(std::move(kernel), name, code->target(),
                                job_ != nullptr ? job_->nvcc_options : std::vector<std::string>{}, limits_);
    } catch (const InputError&) {
      result->reset();  // As with parameters that leave no room for the grid's.
    }
  });
  std::vector<Config> launchable;
  std::ranges::copy_if(configs, std::back_inserter(launchable), [&](const Config& config) {
    return built(config) != nullptr && !check_launch(limits_, built(config)->kernel, config);
  });
  return launchable;
}

std::optional<Diagnostic> VariantSpace::why_no_edit(const Config& config) {
  const Variant& variant = config.settings.variant;
  if (variant.code().empty()) return std::nullopt;
  if (variant.coarsening == Coarsening::unrolled) return Code::edit_is_unrolled;
  if (job_ == nullptr || job_->captured || lower_case(job_->source.extension().string()) == ".ptx")
    return Code::edit_needs_source;
  if (!variant.remaps_blocks()) return std::nullopt;
  const Rewriter& code = rewriter(config);
  if (variant.coarsening != Coarsening::none &&
      (code.exits_explicitly() || code.hazards().trip_end == TripEnd::answer_barriers ||
       code.hazards().copies_asynchronously))
    return Code::edit_misses_barriers;
  const auto [known, is_new] = unwrappable_.try_emplace(problem_->kernel_at(config));
  if (is_new) known->second = why_body_cannot_be_wrapped(job_at(*job_, config), limits_, config.block);
  return known->second;
}

VariantOffer VariantSpace::offer(const Config& config, double time_us, double best_us) {
  const TripEnd end = problem_->kernel().ptx.empty() ? TripEnd::nothing : rewriter(config).hazards().trip_end;
  return {config,
          *built(config),
          time_us,
          best_us / time_us,
          end == TripEnd::nothing     ? ""
          : end == TripEnd::warp_sync ? "__syncwarp()"
                                      : "__syncthreads()",
          why_no_edit(config),
          problem_->verdict(config.as_written())};
}

}  // namespace ubench
