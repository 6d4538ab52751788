#pragma once

#include "ubench/advise/assessor.hpp"

namespace ubench {

/// Ranks a problem's configs on one device, and keeps the trace so that any other can be held against the
/// best. The model must outlive it.
class Adviser {
 public:
  /// Throws as `recommend` does.
  Adviser(const Model& model, const Kernel& kernel, const RecommendOptions& options);

  const Problem& problem() const { return assessor_.problem(); }
  const Assessor& assessor() const { return assessor_; }
  const Recommendation& recommendation() const { return result_; }
  Comparison compare(const Config& config) const;

 private:
  void rank();
  void state_findings();
  void explain();

  const Model* model_;
  Assessor assessor_;
  bool is_users_kernel_;  ///< A probe may store nothing on purpose.
  std::shared_ptr<const TracedKernel> best_;
  Recommendation result_;
};

}  // namespace ubench
