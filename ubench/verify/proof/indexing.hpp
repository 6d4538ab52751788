#pragma once

#include "ubench/verify/symbolic/launch_symbols.hpp"

namespace ubench::symbolic {

/// What an item's own terms must not depend on.
inline constexpr Traits kOfLaunch = trait::kThread | trait::kBlock | trait::kShape | trait::kIndices |
                                    trait::kLane | trait::kExchanged | trait::kAllLanes;

/// By dimension, how many steps an item lies past its thread's index.
using Shift = std::vector<Term>;

/// Along each dimension a thread has an index, and works on the items `index + step * m` for some `m`. With a
/// tile of 1, the step is the count of all threads. With a larger one, each block has that many items for
/// each of its threads, and the step is the block's size.
class Indexing {
 public:
  Indexing(Terms& terms, const Family& family, const LaunchSymbols& launch, std::vector<std::int64_t> tiles);

  int dimensions() const { return static_cast<int>(tiles_.size()); }
  std::int64_t tile(int dimension) const { return tiles_[dimension]; }
  const DimensionTerms& launch(int dimension) const { return launch_->dimensions[dimension]; }
  Term index(int dimension) const { return indices_[dimension]; }
  Term step(int dimension) const {
    return tile(dimension) > 1 ? launch(dimension).threads : launch(dimension).count;
  }

  /// With the indices in place of `threadIdx`, as far as that removes `blockIdx` and `blockDim`.
  Term by_index(Term term);
  /// How far from the thread's index the first sum in these terms lies. `counters` are those of loops whose
  /// length follows the index.
  Shift find_shift(std::span<const Term> terms, std::span<const Term> counters);
  /// What turns indices into items, for `Terms::rewritten`.
  Terms::Memo to_items(const Shift& shift);

 private:
  Term shift_in(Term sum, int dimension, std::span<const Term> counters);
  std::optional<Term> step_in(Term sum, int dimension);

  Terms* terms_;
  const LaunchSymbols* launch_;
  std::vector<std::int64_t> tiles_;
  std::vector<Term> indices_;
  Terms::Memo by_index_;
};

/// It is the same symbol in every family, and has no bounds.
Term item_symbol(Terms& terms, int dimension);

}  // namespace ubench::symbolic
