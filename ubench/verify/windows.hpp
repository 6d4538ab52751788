#pragma once

#include "ubench/verify/subject.hpp"

namespace ubench {

/// A box of a grid's blocks.
struct BlockBox {
  Index first{};
  Index end{};

  double count() const;
  std::vector<Index> blocks() const;
  friend auto operator<=>(const BlockBox&, const BlockBox&) = default;
};

/// A part of the problem that whole blocks of both launches cover.
struct SharedWindow {
  BlockBox reference;
  BlockBox tried;

  friend bool operator==(const SharedWindow&, const SharedWindow&) = default;
};

/// At the start, in the middle, and wherever the problem or either grid ends. `further` more are spread
/// about.
std::vector<SharedWindow> shared_windows(const Layout& layout, const Subject& reference, const Subject& tried,
                                         int further);

}  // namespace ubench
