#pragma once

#include "ubench/kernel/layout.hpp"
#include "ubench/verify/exact_program.hpp"

namespace ubench {

/// What is known of a launch. What is left out may be anything, and `draw` picks one such launch.
struct Geometry {
  std::optional<Shape> block;
  Shape pinned;                   ///< The sides that no axis of the grid follows, if there is no `block`.
  Grid grid;                      ///< Unfolded. Without a `block`, only its fixed axes count.
  std::array<bool, 3> strides{};  ///< Along these axes, only the count of all threads may matter.
  std::uint64_t draw = 0;
};

/// Sums up every address, stored value and branch of the code as a polynomial in a thread's global index. If
/// two fingerprints are equal, threads with the same index do the same in both launches, whatever the data.
/// It says nothing if threads cooperate.
std::uint64_t fingerprint(const ExactProgram& exact, const Layout& layout, const Geometry& geometry);

}  // namespace ubench
