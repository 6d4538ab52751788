#pragma once

// Chooses what one proof is to cover: how the kernel numbers its threads, which launches, and which sizes.
// These are guesses. A wrong one proves nothing, and does no harm.

#include "ubench/kernel/problem.hpp"
#include "ubench/messages/refusal.hpp"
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

/// The shape of a warp in this block, if its warps are boxes. Blocks with equal results have the same warps.
std::optional<Shape> warp_of(Shape block);

/// The least family with these launches, and with room for their grids to grow along each axis.
Family family_of(Scheme scheme, Shape unit, std::span<Candidate* const> members, const Index& growth);

/// The part of a family that has this block. Its grid keeps room past the problem's end, so that the code's
/// guards stay the same whether or not the block divides the problem.
Family family_of_block(Family family, Shape block);

/// The integers that a proof may assume something of, with their values: those that an address is made with,
/// and those that bound an index or a loop. A seed or a mode is neither, and stays free.
std::map<ArgumentField, Wide> find_sizes(const Terms& terms, const FamilyRun& run);

/// Each from 1, or from 0 if it is 0, to `growth` times its value. With no growth, each is its value.
SizeRanges size_ranges(const std::map<ArgumentField, Wide>& sizes, std::optional<std::int64_t> growth);

/// The extents at which the problem's indices stay within 32 bits.
ExtentRange extent_range(const Problem& problem);

}  // namespace ubench::symbolic
