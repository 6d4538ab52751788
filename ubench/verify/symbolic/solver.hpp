#pragma once

#include <memory>

#include "ubench/verify/symbolic/terms.hpp"

namespace ubench::symbolic {

/// Asks Z3 about conditions, in linear integer arithmetic. What that cannot express may have any value in its
/// range, so "no" is certain and "yes" is not. Its limits count steps, so answers do not depend on the
/// machine.
class Solver {
 public:
  explicit Solver(Terms& terms);
  ~Solver();

  /// Whether `all` can hold together with one of `any`.
  bool may_hold(std::vector<Term> all, std::vector<Term> any = {kTrue});

 private:
  struct Context;

  Terms* terms_;
  std::unique_ptr<Context> context_;
  std::map<std::pair<std::vector<Term>, std::vector<Term>>, bool> answers_;
};

}  // namespace ubench::symbolic
