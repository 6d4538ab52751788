#pragma once

// Guesses at how a kernel numbers its threads. A wrong one proves nothing, and does no harm.

#include "ubench/kernel/problem.hpp"
#include "ubench/messages/unproved.hpp"
#include "ubench/verify/proof/comparison.hpp"

namespace ubench::symbolic {

/// A launch that is being judged.
struct Candidate {
  Config config;
  Grid launched;
  Grid grid;  ///< Unfolded.
  std::int64_t shared_bytes = 0;
  Outcome outcome = Diagnostic(Unproved::not_checked);

  bool is_open() const { return std::holds_alternative<Diagnostic>(outcome); }
};

/// The likeliest first.
std::vector<Scheme> likely_schemes(const Problem& problem, const Candidate& shipped);
/// Every axis and every side by itself, which suits any kernel, at its own launch.
Scheme scheme_of_one_launch();

/// By dimension, how many items a block might have for each of its threads. All ones come first.
std::vector<std::vector<std::int64_t>> likely_tiles(const Layout& layout, const Scheme& scheme,
                                                    const Config& config);

/// The blocks that have the same warps as this one are the multiples of the result, apart from the sides that
/// are shorter than a warp's, which stay.
std::optional<Shape> warp_of(Shape block);
bool is_made_of(Shape block, Shape warp);

/// The least family with these launches, and with room for their grids to grow along each axis.
Family family_of(Scheme scheme, Shape unit, std::span<Candidate* const> members, const Index& growth);

/// The part of a family that has this block. Its grid keeps room past the problem's end, so that the code's
/// guards stay the same whether or not the block divides the problem.
Family family_of_block(Family family, Shape block);

/// As far as the problem's indices stay within 32 bits.
ExtentRange extent_range(const Problem& problem);

}  // namespace ubench::symbolic
