#pragma once

#include <cstdint>
#include <vector>

namespace ubench {

/// Where in a line something starts, as weights by byte: over the blocks of a grid, or the trips of a loop.
class Phases {
 public:
  struct Share {
    int byte = 0;
    double weight = 0;
  };

  Phases() = default;
  Phases(std::int64_t offset, double weight);

  /// Shares each weight out evenly over `count` starts that lie `step` bytes apart.
  void spread(std::int64_t step, std::int64_t count);
  void add(const Phases& other);

  const std::vector<Share>& shares() const { return shares_; }

 private:
  std::vector<Share> shares_;
};

}  // namespace ubench
