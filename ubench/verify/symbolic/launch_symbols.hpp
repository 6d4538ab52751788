#pragma once

#include "geometry/shape.hpp"
#include "ubench/verify/symbolic/terms.hpp"

namespace ubench::symbolic {

/// Axes of the grid and sides of the block that number threads together, as `blockIdx.x * blockDim.x +
/// threadIdx.x` does. A scheme's dimensions have each axis and each side once, so they name each thread once.
struct Dimension {
  std::vector<int> axes;
  std::vector<int> sides;

  std::int64_t blocks(const Grid& grid) const;
  int threads(Shape block) const;
  friend auto operator<=>(const Dimension&, const Dimension&) = default;
};
using Scheme = std::vector<Dimension>;

/// Launches that one run of the code stands for.
struct Family {
  Scheme scheme;
  Shape unit;     ///< Each side of a block is a multiple of this,
  Shape largest;  ///< and at most this.
  Grid largest_grid;
  std::vector<std::int64_t> most_threads;  ///< By dimension.
  /// If set, the grid has one axis, and this many of its blocks make a row. The scheme's axes x and y are
  /// then the column and the row.
  std::optional<Term> columns{};
};

/// One dimension, as terms.
struct DimensionTerms {
  Term block = kZero;   ///< The index of the block. It is 0 exactly when `first` is.
  Term first = kZero;   ///< The index of the block's first thread.
  Term local = kZero;   ///< The index of the thread in its block.
  Term threads = kOne;  ///< The number of threads in a block.
  Term count = kOne;    ///< The number of threads in the launch.
  Term pivot = kZero;   ///< A symbol that `first + local` has once, and by itself. `kZero` if the index is 0.
};

/// What the special registers hold in a family of launches.
struct LaunchSymbols {
  /// From now on, `terms` has this family's names for products.
  LaunchSymbols(Terms& terms, const Family& family);

  std::array<Term, 3> thread_index{};
  std::array<Term, 3> block_size{};
  std::array<Term, 3> block_index{};
  std::array<Term, 3> grid_size{};
  Term lane = kZero;
  std::vector<DimensionTerms> dimensions;

  struct Folding {
    Term columns, column, row;
  };
  std::optional<Folding> folding;

  /// The symbols that a block's shape decides, other than `thread_index`.
  std::map<Term, Wide> values_at(const Terms& terms, Shape block) const;

 private:
  using Products = std::vector<std::pair<std::vector<Term>, Term>>;
  Term linear_block_index(Terms& terms, const Dimension& dimension, Wide most);
  void add_dimension(Terms& terms, const Family& family, int number, Products& products);

  /// Sizes that are a multiple of one symbol, each with the block's sides whose product it is.
  std::vector<std::pair<Term, std::vector<int>>> sizes_;
};

}  // namespace ubench::symbolic
