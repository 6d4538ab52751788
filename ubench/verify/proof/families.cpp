#include "ubench/verify/proof/families.hpp"

#include <fmt/core.h>

#include <bit>

namespace ubench::symbolic {
namespace {

constexpr std::size_t kMostTilings = 10;
constexpr std::int64_t kMostTile = 256;
/// A grid that is rounded up may have this many more threads.
constexpr std::int64_t kLargestBlock = 1024;

/// With a dimension for each axis that is left, and for each side, or for all of those together.
Scheme completed(Scheme scheme, bool joins_sides) {
  const auto is_taken = [&](auto member, int number) {
    return std::ranges::any_of(
        scheme, [&](const Dimension& one) { return std::ranges::count(one.*member, number) > 0; });
  };
  for (int axis = 0; axis < 3; ++axis) {
    if (!is_taken(&Dimension::axes, axis)) scheme.push_back({{axis}, {}});
  }
  for (int side = 0, left = 0; side < 3; ++side) {
    if (is_taken(&Dimension::sides, side)) continue;
    if (left++ == 0 || !joins_sides) scheme.emplace_back();
    scheme.back().sides.push_back(side);
  }
  return scheme;
}

constexpr Traits kOfIndex = trait::kThread | trait::kBlock | trait::kCounters | trait::kCarried;

/// Whether a size that goes in is still a size when it comes out.
bool passes_sizes(const Terms& terms, Term term, bool is_address) {
  const Node& node = terms[term];
  const Operation& operation = terms.operation_of(term);
  if (operation.compute != nullptr || (is_address && operation.algebra == Algebra::bit_and)) return true;
  return node.kind == Kind::after || (node.kind >= Kind::sum && node.kind <= Kind::maximum &&
                                      (is_address || node.kind != Kind::remainder));
}

}  // namespace

Scheme scheme_of_one_launch() { return completed({}, false); }

std::vector<Scheme> likely_schemes(const Problem& problem, const Candidate& shipped) {
  const int rank = problem.kernel().block_rank();
  Scheme read;
  std::array<bool, 3> is_followed{};
  for (int axis = 0; axis < 3; ++axis) {
    Dimension& dimension = read.emplace_back(Dimension{{axis}, {}});
    for (int side = 0; side < 3; ++side) {
      if (problem.layout.axes[axis].follows[side] && !std::exchange(is_followed[side], true))
        dimension.sides.push_back(side);
    }
  }
  std::vector<Scheme> schemes{completed(read, false)};
  if (problem.layout.is_folded) return schemes;
  if (std::ranges::count(std::span(is_followed).first(rank), false) > 1)
    schemes.push_back(completed(read, true));
  Scheme usual;
  for (int axis = 0; axis < rank; ++axis) usual.push_back({{axis}, {axis}});
  if (completed(usual, false) != schemes[0]) schemes.push_back(completed(usual, false));
  if (rank > 1 || rank_of(shipped.grid) > 1) schemes.push_back({{{0, 1, 2}, {0, 1, 2}}});
  if (std::ranges::count(schemes, scheme_of_one_launch()) == 0 && rank > 1)
    schemes.push_back(scheme_of_one_launch());
  return schemes;
}

std::vector<std::vector<std::int64_t>> likely_tiles(const Layout& layout, const Scheme& scheme,
                                                    const Config& config) {
  std::vector<std::vector<std::int64_t>> all{std::vector<std::int64_t>(scheme.size(), 1)};
  for (std::size_t at = 0; at < scheme.size(); ++at) {
    if (scheme[at].axes.size() != 1 || scheme[at].sides.empty()) continue;
    const std::int64_t most = layout.axes[scheme[at].axes[0]].span(config) / scheme[at].threads(config.block);
    const std::size_t before = all.size();
    for (std::int64_t tile = std::min(most, kMostTile); tile > 1; --tile) {
      for (std::size_t other = before; most % tile == 0 && other-- > 0 && all.size() < kMostTilings;)
        all.emplace_back(all[other])[at] = tile;
    }
  }
  return all;
}

std::optional<Shape> warp_of(Shape block) {
  std::array sides{1, 1, 1};
  for (int side = 0, left = kWarpSize; side < 3; ++side) {
    if (block[side] % left == 0) {
      sides.at(side) = left;
      return Shape{sides[0], sides[1], sides[2]};
    }
    if (left % block[side] != 0) break;
    left /= sides.at(side) = block[side];
  }
  return std::nullopt;
}

Family family_of(Scheme scheme, Shape unit, std::span<Candidate* const> members, const Index& growth) {
  std::array block{1, 1, 1};
  Index grid{1, 1, 1};
  std::vector<std::int64_t> threads(scheme.size(), 1);
  for (const Candidate* member : members) {
    for (int at = 0; at < 3; ++at) {
      block.at(at) = std::max(block.at(at), member->config.block[at]);
      grid.at(at) = std::max(grid.at(at),
                             growth.at(at) > 1 ? (member->grid[at] + 1) * growth.at(at) : member->grid[at]);
    }
    for (std::size_t at = 0; at < scheme.size(); ++at) {
      const std::int64_t times = scheme[at].blocks({growth[0], growth[1], growth[2]});
      const std::int64_t own = scheme[at].blocks(member->grid) * scheme[at].threads(member->config.block);
      threads[at] =
          std::max(threads[at], own * times + (times > 1 && !scheme[at].sides.empty() ? kLargestBlock : 0));
    }
  }
  return {std::move(scheme),
          unit,
          {block[0], block[1], block[2]},
          {grid[0], grid[1], grid[2]},
          std::move(threads)};
}

Family family_of_block(Family family, Shape block) {
  family.unit = family.largest = block;
  Index grid{family.largest_grid.x, family.largest_grid.y, family.largest_grid.z};
  for (std::size_t at = 0; const Dimension& dimension : family.scheme) {
    std::int64_t& most = family.most_threads[at++];
    if (dimension.axes.empty()) most = dimension.threads(block);
    if (dimension.axes.size() != 1 || dimension.sides.empty()) continue;
    grid.at(dimension.axes[0]) = ceil_div<std::int64_t>(most + kLargestBlock, dimension.threads(block));
    most = grid.at(dimension.axes[0]) * dimension.threads(block);
  }
  family.largest_grid = {grid[0], grid[1], grid[2]};
  return family;
}

std::map<ArgumentField, Wide> find_sizes(const Terms& terms, const FamilyRun& run) {
  std::vector<Term> addresses;
  std::vector<Term> all;
  for (const Event& event : run.summary.events) {
    addresses.push_back(event.address);
    all.insert(all.end(), {event.path, event.address, event.value});
  }
  for (const LoopSummary& loop : run.summary.loops) all.push_back(loop.definition);
  std::vector<Term> bounds;
  terms.visit(all, kOfIndex | trait::kScalar, [&](Term term) {
    const Kind kind = terms[term].kind;
    if ((kind == Kind::nonnegative && terms.has(term, kOfIndex)) ||
        (kind == Kind::zero && terms.has(term, trait::kCounters)))
      bounds.push_back(terms[term].operands[0]);
    return true;
  });

  std::map<ArgumentField, Wide> sizes;
  for (const bool is_address : {true, false}) {
    terms.visit(is_address ? addresses : bounds, trait::kScalar, [&](Term term) {
      if (const auto found = run.host.scalars().find(term); found != run.host.scalars().end())
        sizes[found->second.field] = found->second.given;
      return passes_sizes(terms, term, is_address);
    });
  }
  return sizes;
}

SizeRanges size_ranges(const std::map<ArgumentField, Wide>& sizes, std::optional<std::int64_t> growth) {
  Wide largest = 0;
  for (const auto& [field, value] : sizes) largest = std::max(largest, value);
  SizeRanges ranges;
  for (const auto& [field, value] : sizes) {
    const Wide most = Range::of_width(8 * field.bytes, true).high;
    ranges[field] = !growth || value < 0 ? Range{value, value}
                                         : Range{std::min<Wide>(value, 1),
                                                 std::min((value > 0 ? value : largest) * *growth, most)};
  }
  return ranges;
}

ExtentRange extent_range(const Problem& problem) {
  // A loop that strides may look some grids ahead.
  const bool may_stride = std::ranges::any_of(problem.layout.axes, &GridAxis::may_stride);
  const std::int64_t most_elements = std::int64_t{1} << (may_stride ? 27 : 30);
  const Kernel& kernel = problem.kernel();
  const Extent& extent = kernel.extent;
  std::int64_t elements = extent.size();
  for (const Argument& argument : kernel.arguments)
    for_each_buffer(argument, [&](const Buffer& buffer) { elements = std::max(elements, buffer.count); });
  const auto room = static_cast<std::uint64_t>(std::max<std::int64_t>(most_elements / elements, 1));
  const int rank =
      std::max(3 - static_cast<int>(std::ranges::count(Index{extent.x, extent.y, extent.z}, 1)), 1);
  const std::int64_t growth = std::int64_t{1} << ((std::bit_width(room) - 1) / rank);
  const auto grown = [&](int axis) { return extent[axis] > 1 ? extent[axis] * growth : 1; };
  ExtentRange range{extent, {grown(0), grown(1), grown(2), extent.rank}};
  for (int axis = 0; axis < 3; ++axis) {
    const GridAxis& use = problem.layout.axes[axis];
    const std::string side(1, "XYZ"[axis]);
    const std::string usual = fmt::format("cdiv({}, {})", side, use.span_text());
    const std::string& rule = axis < std::ssize(kernel.rule.grid) ? kernel.rule.grid[axis] : usual;
    const bool is_plain = use.factor == 1 && use.offset == 0 && use.parameter.empty();
    range.rule_covers[axis] =
        kernel.rule.grid.empty() ? use.span_text() == kAxisNames.at(axis) : is_plain && rule == usual;
    range.rule_follows[axis] = range.rule_covers[axis] || rule == side ||
                               rule == fmt::format("min({}, waves*sms)", usual) ||
                               (extent[axis] == 1 && rule == usual);
  }
  return range;
}

}  // namespace ubench::symbolic
