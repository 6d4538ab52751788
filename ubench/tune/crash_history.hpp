#pragma once

#include <array>
#include <set>
#include <span>
#include <vector>

#include "ubench/kernel/problem.hpp"

namespace ubench {

/// Each crash or hang costs a restart, so the shapes least like those that crashed are tried first. A trait
/// of a crashed shape, such as having over 256 threads, is suspect until a shape that has it survives.
class CrashHistory {
 public:
  explicit CrashHistory(const Extent& extent) : extent_(extent) {}

  void add_crash(Shape block) { crashed_.push_back(block); }
  /// The launch ended, rightly or not.
  void add_survivor(Shape block);
  bool has_survived(Shape block) const { return survivors_.contains(block); }

  /// For each shape: over all crashes, the sum of the shares of their suspect traits that it has too.
  std::vector<double> suspicion(std::span<const Shape> shapes) const;

 private:
  static constexpr std::size_t kFeatures = 7;
  using Features = std::array<int, kFeatures>;

  Features features_of(Shape block) const;

  Extent extent_;
  std::vector<Shape> crashed_;
  std::set<Shape> survivors_;
  std::array<std::set<int>, kFeatures> survived_values_;
};

}  // namespace ubench
