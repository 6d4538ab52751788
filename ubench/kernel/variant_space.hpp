#pragma once

#include "ubench/kernel/general_proof.hpp"
#include "ubench/kernel/known_arguments.hpp"
#include "ubench/kernel/problem.hpp"
#include "ubench/kernel/variant_offer.hpp"
#include "ubench/passes/rewriter.hpp"

namespace ubench {

/// Whether the job lets a launch with this verdict be offered.
bool accepts(const KernelJob& job, const LaunchVerdict& verdict);

/// The variants of a problem's launches, and their code, which is built when it is first wanted. The problem
/// must outlive this object.
class VariantSpace {
 public:
  /// The job gives the compiler's options and the scope. It may be null.
  VariantSpace(const Problem& problem, const DeviceLimits& limits, const KernelJob* job);

  /// Why this launch has no variants, or none that is coarsened.
  std::optional<Diagnostic> obstacle(const Config& config);
  /// Those that add one change to a launch as it is written, or one of another kind to a variant. Once the
  /// problem is judged they are all proved, unless the job accepts tested ones, and keep the bits if it says
  /// so.
  std::vector<Config> variants_of(const Config& config, Transforms transforms = kScheduleTransforms);
  /// That of the launch as it is written, with what the variant's changes assume.
  LaunchVerdict verdict(const Config& config);

  /// Assembles what these need, and returns those that can be launched.
  std::vector<Config> build(std::span<const Config> configs);
  /// Variants with one key share their code.
  Config code_key(const Config& config) const;
  /// Null until it is built.
  const BuiltKernel* built(const Config& config) const;
  const Rewriter& rewriter(const Config& config);

  /// Nothing if an edit to the source can make it.
  std::optional<Diagnostic> why_no_edit(const Config& config);
  /// For one that is built.
  VariantOffer offer(const Config& config, double time_us, double best_us);

 private:
  /// What is known of one build of the kernel as it is written.
  struct Original {
    Rewriter rewriter;
    bool is_pinning_tried = false;
    std::optional<ptx::Function> pinned{};
    /// By whether the edit also hides the threads' indices.
    std::map<bool, std::optional<Diagnostic>> unwrappable{};
    std::optional<ptx::StorePattern> pattern{};  ///< For a plan.

    const ptx::Function* pinned_function() const { return pinned ? &*pinned : nullptr; }
    bool cannot_be_pinned() const { return is_pinning_tried && !pinned; }
  };

  Original& original(const Config& config);
  std::vector<std::string> nvcc_options() const;
  std::vector<Shape> blocks_to_remap_to(const Config& config) const;
  const KnownArguments* known(const Config& config);
  LaunchVerdict verdict_at_any_values(const Config& config);
  std::string general_ptx(const Config& config);
  bool is_legal(const Config& config);
  bool is_wanted(const Config& config);
  /// Returns whether its code can be rewritten.
  bool pin(const Config& config);

  const Problem* problem_;
  DeviceLimits limits_;
  const KernelJob* job_;
  std::map<const Kernel*, Original> originals_;
  std::map<Config, KnownArguments> known_;               ///< By launch as it is written.
  std::map<Config, std::optional<BuiltKernel>> builds_;  ///< Nothing where there is no such code.
  std::shared_ptr<const Proof> no_assumptions_ = std::make_shared<const Proof>();
  /// By the proof of the launch as it is written, whether race freedom is assumed, and whether bits may
  /// change.
  std::map<std::tuple<const Proof*, bool, bool>, std::shared_ptr<const Proof>> proofs_;
};

}  // namespace ubench
