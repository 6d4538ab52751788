#pragma once

// Choosing a launch from a model, with no GPU. docs/choosing.md says how it works and where it fails.
// Everything here throws InputError if the input is bad, the model has no predictor or no candidate can be
// launched.

#include "ubench/search/answer.hpp"

namespace ubench {

struct RecommendOptions {
  std::vector<Shape> candidates;  ///< To choose among. Empty for every block of the extent's rank.
  std::vector<Shape> compare;     ///< To be predicted and explained beside the best.
};

/// A kernel as it is built and judged for one device.
struct Question {
  const Model* model = nullptr;  ///< It must outlive the question and its answer.
  KernelJob job;
  std::shared_ptr<const Problem> problem;
  Extent extent;  ///< To answer for. A probe's own may be a smaller one that stands in for it.
  std::string label = model->device.name;
  std::vector<Diagnostic> notes{};  ///< These two are added to the answer's.
  std::vector<Diagnostic> model_warnings{};
  std::optional<Anchor> anchor{};  ///< From `anchor_on_capture`. Without it, the times are the model's alone.
};

/// The job's kernel, compiled for the model's device, among the shapes that the job allows.
Question question_for(const Model& model, const KernelJob& job, const CompileProgress& progress = {});
/// A kernel from `load_kernel` brings its job's shapes, conditions and block macros.
Question question_about(const Model& model, const Kernel& kernel, const RecommendOptions& options = {});
/// A probe in place of the job's source: "stride:stride=8", or "stride" for its first default instance. The
/// job gives the extent, the shapes, and any registers or further shared memory.
Question question_like(const Model& model, const std::string& probe, const KernelJob& job);

struct ChoiceOptions {
  /// That of the questions. With it, and for one device, the variants that it allows are predicted too.
  const KernelJob* job = nullptr;
};

/// The search, with predicted times. The questions are one job's, and `ubench recommend` prints the answer.
Answer choose(std::span<const Question> questions, const ChoiceOptions& options = {});

/// A shape that was asked about.
struct Comparison {
  Shape block;
  std::optional<Prediction> prediction;  ///< Nothing if it cannot be launched, or may not be offered.
  std::string reason;                    ///< Why not, or why it loses to the best, or that it does not.
};

/// One device's answer, in words.
struct Recommendation {
  std::vector<Prediction> ranking;  ///< Those that do what the reference does, fastest first. Never empty.
  std::vector<Refusal> refused;     ///< The other candidates.
  std::vector<Comparison> compared;
  std::string reason;               ///< What limits the best, and what it does better than the usual block.
  std::vector<std::string> advice;  ///< What only a change to the code can mend.
  std::vector<std::string> notes;   ///< What was assumed.
  std::vector<std::string> doubts;  ///< The warnings. If there are any, confirm with `tune`.

  const Prediction& best() const { return ranking.front(); }
};

Recommendation recommend(const Model& model, const Kernel& kernel, const RecommendOptions& options = {});

/// Those of `shapes` that can be launched and do what the reference does, in their order.
std::vector<Prediction> predict(const Model& model, const Kernel& kernel, std::span<const Shape> shapes);

/// The job's one entry, compiled for the device and checked against the arguments. With block macros it is
/// compiled for the job's reference block, or else the usual one. It remembers the job, so that
/// `recommend` keeps to the job's shapes and compiles the others.
Kernel load_kernel(const KernelJob& job, const DeviceLimits& limits);

}  // namespace ubench
