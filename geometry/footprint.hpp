#pragma once

#include <array>
#include <functional>
#include <optional>
#include <vector>

#include "geometry/shape.hpp"
#include "geometry/spans.hpp"

namespace ubench {

/// A box of threads, whose sides may be averages.
using Box = std::array<double, 3>;

/// Boxes whose sides are powers of two, or the extent's own. Others are interpolated between them.
class BoxLattice {
 public:
  using Node = std::array<int, 3>;
  struct Corner {
    int node = 0;
    double weight = 0;
  };
  /// The eight nodes around a box.
  using Place = std::array<Corner, 8>;

  explicit BoxLattice(const Extent& extent);

  int size() const { return counts_[0] * counts_[1] * counts_[2]; }
  int number(Node node) const { return (node[2] * counts_[1] + node[1]) * counts_[0] + node[0]; }
  Node node(int number) const;
  Index sides(Node node) const;
  Place place(const Box& box) const;

 private:
  Extent extent_;
  Node counts_{};
};

enum class Unit { sector, burst, line, page };
/// A burst is what DRAM delivers at once, and a page what it delivers without opening another row.
inline constexpr std::array<int, 4> kUnitBytes{32, 64, 128, 1024};

/// How much memory a box of threads touches, for every size of box.
class Footprint {
 public:
  /// Each thread touches `offsets`, moved by its index times `stride`.
  Footprint(const BoxLattice& lattice, Index stride, const Spans& offsets);

  /// `touched` gives the bytes of a box with these sides. Where it gives nothing they are extrapolated.
  Footprint(const BoxLattice& lattice, const std::function<std::optional<Spans>(BoxLattice::Node)>& touched);

  /// In whole units, for boxes that start at multiples of `alignment` bytes, a power of two.
  double bytes(const BoxLattice::Place& place, Unit unit, int alignment) const;

 private:
  static constexpr std::size_t kAlignments = 6;  ///< 4 to 128 bytes.
  using Sizes = std::array<double, kUnitBytes.size() * kAlignments>;

  Sizes extrapolate(const BoxLattice& lattice, BoxLattice::Node node) const;

  std::vector<Sizes> nodes_;
};

}  // namespace ubench
