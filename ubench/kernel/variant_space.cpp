#include "ubench/kernel/variant_space.hpp"

#include "geometry/legality.hpp"
#include "geometry/occupancy.hpp"
#include "geometry/shape.hpp"
#include "ubench/base/error.hpp"
#include "ubench/base/parallel.hpp"
#include "ubench/kernel/job_launch.hpp"
#include "ubench/kernel/pinned_code.hpp"
#include "ubench/kernel/wrapped_body.hpp"
#include "ubench/messages/no_variant.hpp"
#include "ubench/messages/refusal.hpp"
#include "ubench/passes/pin_fusion.hpp"

namespace ubench {
namespace {

/// Threads that wait at different barriers, and a carve-out, came with Volta.
constexpr int kOldestGeneration = 7;

bool is_shipped_launch(const Problem& problem, const Config& config) {
  return problem.has_reference() && config == problem.judged_by();
}

/// And not from a compiler such as Triton or XLA.
bool is_from_cuda_source(const Kernel& kernel) {
  return kernel.entry.starts_with("_Z") || kernel.ptx.find("NVIDIA NVVM Compiler") != std::string::npos;
}

}  // namespace

bool accepts(const KernelJob& job, const LaunchVerdict& verdict) {
  return verdict.is_proved() ? !job.keeps_bits || verdict.proof->is_bit_exact : job.accepts_tested;
}

VariantSpace::VariantSpace(const Problem& problem, const DeviceLimits& limits, const KernelJob* job)
    : problem_(&problem), limits_(limits), job_(job) {}

VariantSpace::Original& VariantSpace::original(const Config& config) {
  const Kernel* kernel = problem_->kernel_at(config);
  if (const auto found = originals_.find(kernel); found != originals_.end()) return found->second;
  // The proof of race freedom also shows that no unset register is used, but only for the shipped code.
  const bool has_proof = problem_->race_freedom &&
                         (problem_->builds.empty() ||
                          (problem_->reference && kernel == problem_->kernel_at(*problem_->reference)));
  Original& added =
      originals_.emplace(kernel, Original{{kernel->ptx, kernel->entry, has_proof}}).first->second;
  if (job_ != nullptr && job_->is_for_plan && job_->has_whole_allocations)
    added.pattern = pattern_with_buffers_apart(*problem_, added.rewriter.code());
  return added;
}

const Rewriter& VariantSpace::rewriter(const Config& config) { return original(config).rewriter; }

std::vector<std::string> VariantSpace::nvcc_options() const {
  return job_ != nullptr ? job_->nvcc_options : std::vector<std::string>{};
}

std::optional<Diagnostic> VariantSpace::obstacle(const Config& config) {
  if (limits_.compute_major < kOldestGeneration) return NoVariant::device_too_old;
  if (problem_->kernel().ptx.empty()) return NoVariant::code_has_no_ptx;
  if (!problem_->kernel().rule.cluster.empty()) return NoVariant::uses_clusters;
  const Hazards& hazards = rewriter(config).hazards();
  if (hazards.against_all || hazards.against_rewriting)
    return hazards.against_all ? hazards.against_all : hazards.against_rewriting;
  if (original(config).cannot_be_pinned()) return NoVariant::fusion_not_known;
  if (hazards.against_coarsening) return hazards.against_coarsening;
  const bool needs_proof = problem_->is_judged && job_ != nullptr && !job_->accepts_tested;
  return needs_proof && !problem_->race_freedom && !original(config).pattern
             ? std::optional<Diagnostic>(Unproved::order_may_matter)
             : std::nullopt;
}

bool VariantSpace::is_legal(const Config& config) {
  const Variant& variant = config.settings.variant;
  if (!problem_->kernel().rule.cluster.empty()) return false;
  if (!problem_->kernel().ptx.empty())
    return rewriter(config).allows(variant, config.block) &&
           (variant.code().empty() || !original(config).cannot_be_pinned());
  // Code that cannot be read might use the size of its shared memory, or count on all its blocks being
  // resident.
  const Launch launch = resolve(*problem_, config.as_written());
  const int resident = occupancy(limits_, launch.resources(), launch.block).blocks_per_sm;
  return variant.code().empty() && launch.shared_bytes == 0 &&
         launch.grid.blocks() > std::int64_t{resident} * limits_.sm_count;
}

bool VariantSpace::is_wanted(const Config& config) {
  if (job_ == nullptr) return true;
  if (job_->variants == VariantScope::launch_only && !config.settings.variant.code().empty()) return false;
  if (problem_->is_judged && !problem_->kernel().ptx.empty()) {
    const LaunchVerdict found = verdict(config);
    if (!accepts(*job_, found)) return false;
    if (found.is_proved() && job_->context.can_check && !job_->context.can_check(*found.proof)) return false;
  }
  return job_->variants != VariantScope::source || !why_no_edit(config);
}

/// The round blocks that are not proved for the kernel as written. Only the shipped launch is remapped, since
/// it needs no proof. So a plan also has it remapped to those that are.
std::vector<Shape> VariantSpace::blocks_to_remap_to(const Config& config) const {
  std::vector<Shape> blocks;
  if (!is_shipped_launch(*problem_, config)) return blocks;
  std::ranges::copy_if(
      all_shapes(limits_, problem_->kernel().block_rank()), std::back_inserter(blocks), [&](Shape block) {
        const bool suits_plan = job_ != nullptr && job_->is_for_plan && keeps_warps(config.block, block);
        return is_round(block) && (suits_plan || !problem_->proved.contains(problem_->config_for(block)));
      });
  return blocks;
}

/// Null where the code cannot be rewritten.
const KnownArguments* VariantSpace::known(const Config& config) {
  if (problem_->kernel().ptx.empty() || rewriter(config).hazards().against_all) return nullptr;
  const Config plain = config.as_written();
  if (const auto found = known_.find(plain); found != known_.end()) return &found->second;
  return &(known_[plain] = known_arguments(rewriter(plain).code(), resolve(*problem_, plain),
                                           job_ != nullptr ? job_->context : ProgramContext{}));
}

std::vector<Config> VariantSpace::variants_of(const Config& config, Transforms transforms) {
  std::vector<Config> configs;
  const Variant& variant = config.settings.variant;
  if (limits_.compute_major < kOldestGeneration) return configs;
  const BuiltKernel* code = built(config);
  const Launch launch = resolve(code != nullptr ? code->kernel : *problem_->kernel_at(config), config);
  const std::vector<Shape> other_blocks = blocks_to_remap_to(config);
  StartingPoint from{&limits_, variant, launch.block, launch.kernel_grid, launch.resources(), other_blocks};
  std::vector<Variant> variants;
  for (const Transform* transform : transforms) {
    const bool is_schedule = std::ranges::count(kScheduleTransforms, transform) > 0;
    if (transform->is_in(variant) || (is_schedule && kResidentLimit.is_in(variant))) continue;
    if (const KnownArguments* arguments = is_schedule ? nullptr : known(config)) {
      from.known = &arguments->all;
      from.large_buffers = arguments->large_buffers;
    }
    transform->add_candidates(from, variants);
  }
  for (const Variant& more : variants) {
    const Config candidate = config.with(more);
    if (!check_grid(limits_, launched_grid(more, launch.kernel_grid)) && is_legal(candidate) &&
        is_wanted(candidate))
      configs.push_back(candidate);
  }
  return configs;
}

LaunchVerdict VariantSpace::verdict(const Config& config) {
  LaunchVerdict found = verdict_at_any_values(config);
  const std::optional<Specialisation>& known = config.settings.variant.specialised;
  if (!known || !found.is_proved()) return found;
  Proof proof = *found.proof;
  for (const FixedValue& value : known->values) proof.assumes.emplace_back(assume::Specialised{value});
  for (const ArgumentField& pointer : known->aligned) proof.assumes.emplace_back(assume::Aligned{pointer});
  return LaunchVerdict::by(std::make_shared<const Proof>(std::move(proof)));
}

LaunchVerdict VariantSpace::verdict_at_any_values(const Config& config) {
  const Variant& variant = config.settings.variant;
  const auto unknown = [](Code code) { return LaunchVerdict{.reason = code}; };
  LaunchVerdict as_written = problem_->verdict(config.as_written());
  // The user's own launch is the reference, so it needs no proof.
  if (config.as_written() == problem_->reference && as_written.kind == LaunchVerdict::Kind::unknown)
    as_written = LaunchVerdict::by(no_assumptions_);
  if (variant.empty() || !as_written.is_proved()) return as_written;
  // Code that cannot be read may depend on anything, the blocks that are resident included.
  if (problem_->kernel().ptx.empty()) return unknown(NoVariant::code_has_no_ptx);
  const bool may_use_unset = !variant.code().empty() && rewriter(config).hazards().has_path_to_unset_register;
  const bool needs_race_freedom = assumes_race_freedom(variant) || may_use_unset;
  const bool changes_bits =
      (variant.remaps_blocks() || variant.alternates) && rewriter(config).hazards().shows_order_of_atomics;
  if (job_ != nullptr && job_->is_for_plan && is_shipped_launch(*problem_, config.as_written()) &&
      !may_use_unset) {
    if (std::optional<Proof> proof =
            proof_at_any_size(variant, original(config).pattern, problem_->race_freedom.get())) {
      proof->is_bit_exact = !changes_bits;
      return LaunchVerdict::by(std::make_shared<const Proof>(std::move(*proof)));
    }
  }
  if (needs_race_freedom && !problem_->race_freedom) return unknown(Unproved::order_may_matter);
  if (!needs_race_freedom && !changes_bits) return as_written;
  std::shared_ptr<const Proof>& shared = proofs_[{as_written.proof.get(), needs_race_freedom, changes_bits}];
  if (!shared) {
    Proof proof = *as_written.proof;
    if (needs_race_freedom) {
      // The shipped launch is right at any extent, whatever its proof says of that.
      if (is_shipped_launch(*problem_, config.as_written()))
        proof.largest_extent = problem_->race_freedom->largest_extent;
      proof = joint_proof(proof, *problem_->race_freedom);
    }
    proof.is_bit_exact = proof.is_bit_exact && !changes_bits;
    shared = std::make_shared<const Proof>(std::move(proof));
  }
  return LaunchVerdict::by(shared);
}

Config VariantSpace::code_key(const Config& config) const {
  Config key = problem_->code_key(config);
  key.settings.variant = config.settings.variant.code();
  return key;
}

const BuiltKernel* VariantSpace::built(const Config& config) const {
  if (config.settings.variant.code().empty()) return &problem_->built_at(config);
  const auto found = builds_.find(code_key(config));
  return found != builds_.end() && found->second ? &*found->second : nullptr;
}

bool VariantSpace::pin(const Config& config) {
  Original& code = original(config);
  if (code.rewriter.hazards().against_all || code.rewriter.hazards().against_rewriting) return false;
  if (!code.is_pinning_tried && leaves_fusion_open(code.rewriter.code().function())) {
    code.pinned = pinned_code(problem_->built_at(config), code.rewriter, nvcc_options(), limits_);
    code.is_pinning_tried = true;
  }
  return !code.cannot_be_pinned();
}

std::vector<Config> VariantSpace::build(std::span<const Config> configs) {
  struct Order {
    const Config* config;
    const Original* code;
    std::optional<BuiltKernel>* result;
  };
  std::vector<Order> orders;
  for (const Config& config : configs) {
    if (config.settings.variant.code().empty()) continue;
    if (const auto [entry, is_new] = builds_.try_emplace(code_key(config)); is_new && pin(config))
      orders.push_back({&config, &original(config), &entry->second});
  }
  parallel_for(orders.size(), [&](std::size_t index) {
    const auto& [config, code, result] = orders[index];
    Kernel kernel = *problem_->kernel_at(*config);
    const std::string name = kernel.name;
    try {
      kernel.ptx = variant_ptx(code->rewriter, config->settings.variant, code->pinned_function(),
                               target_for(code->rewriter.target(), limits_), nvcc_options());
      *result = assemble_kernel(std::move(kernel), name, code->rewriter.target(), nvcc_options(), limits_);
    } catch (const InputError&) {
      result->reset();  // For example, the added grid parameters exceed the limit on parameters.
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
  if (variant.coarsening == Coarsening::unrolled) return NoVariant::edit_is_unrolled;
  if (variant.hints != CacheHints{}) return NoVariant::edit_has_hints;
  if (variant.alternates || variant.overlaps) return NoVariant::edit_needs_launcher;
  if (job_ == nullptr || is_ptx(*job_) ||
      (job_->captured && !(job_->is_for_plan && is_from_cuda_source(problem_->kernel()))))
    return NoVariant::edit_needs_source;
  Original& code = original(config);
  if (!job_->is_for_plan && edit_may_fuse_otherwise(code.rewriter.code(), variant))
    return NoVariant::edit_may_round_otherwise;
  if (!variant.remaps_blocks()) return std::nullopt;
  const Hazards& hazards = code.rewriter.hazards();
  if (variant.remap && hazards.reads_lane) return Diagnostic(NoVariant::edit_misses_helpers, "%laneid");
  if (variant.coarsening != Coarsening::none &&
      (hazards.exits_explicitly || hazards.trip_end == TripEnd::answer_barriers ||
       hazards.copies_asynchronously))
    return NoVariant::edit_misses_barriers;
  if (job_->captured) return std::nullopt;
  const auto [known, is_new] = code.unwrappable.try_emplace(variant.remap.has_value());
  if (is_new)
    known->second = why_body_cannot_be_wrapped(job_at(*job_, config.as_written()), limits_,
                                               config.kernel_block(), known->first);
  return known->second;
}

std::string VariantSpace::general_ptx(const Config& config) {
  Config general = config;
  general.settings.variant.specialised.reset();
  const bool is_given = general != config && !general.settings.variant.empty() && is_legal(general) &&
                        verdict(general).is_proved() && !build({&general, 1}).empty();
  return is_given ? built(general)->kernel.ptx : "";
}

VariantOffer VariantSpace::offer(const Config& config, double time_us, double best_us) {
  const TripEnd end = problem_->kernel().ptx.empty() ? TripEnd::nothing : rewriter(config).hazards().trip_end;
  const bool is_remade = config.settings.variant.specialised && job_ != nullptr && job_->is_for_plan;
  return {config,
          *built(config),
          time_us,
          best_us / time_us,
          end == TripEnd::nothing     ? ""
          : end == TripEnd::warp_sync ? "__syncwarp()"
                                      : "__syncthreads()",
          why_no_edit(config),
          verdict(config),
          problem_->kernel_at(config)->ptx,
          false,
          is_remade ? rewriter(config).ptx({}, original(config).pinned_function()) : "",
          is_remade ? "" : general_ptx(config)};
}

}  // namespace ubench
