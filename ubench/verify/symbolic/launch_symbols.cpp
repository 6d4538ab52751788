#include "ubench/verify/symbolic/launch_symbols.hpp"

#include <fmt/core.h>

namespace ubench::symbolic {
namespace {

constexpr int kMostBlockThreads = 1024;

/// A symbol, or the constant if the range has one value.
Term bounded(Terms& terms, std::string_view name, int number, Range range, Traits traits) {
  return range.high <= range.low ? terms.constant(range.low)
                                 : terms.symbol(fmt::format("{} {}", name, number), range, traits);
}

}  // namespace

std::int64_t Dimension::blocks(const Grid& grid) const {
  std::int64_t product = 1;
  for (const int axis : axes) product *= grid[axis];
  return product;
}

int Dimension::threads(Shape block) const {
  int product = 1;
  for (const int side : sides) product *= block[side];
  return product;
}

LaunchSymbols::LaunchSymbols(Terms& terms, const Family& family) {
  terms.name_products({});
  for (int at = 0; at < 3; ++at) {
    thread_index[at] = bounded(terms, "thread index", at, {0, family.largest[at] - 1}, trait::kThread);
    const Term multiple =
        bounded(terms, "block size", at, {1, family.largest[at] / family.unit[at]}, trait::kShape);
    block_size[at] = terms.scaled(multiple, family.unit[at]);
    block_index[at] = bounded(terms, "block index", at, {0, family.largest_grid[at] - 1}, trait::kBlock);
    grid_size[at] = bounded(terms, "grid size", at, {1, family.largest_grid[at]}, trait::kShape);
  }
  Products products;
  for (int number = 0; number < std::ssize(family.scheme); ++number)
    add_dimension(terms, family, number, products);
  for (int side = 0; side < 3; ++side) sizes_.push_back({block_size[side], {side}});
  terms.name_products(std::move(products));

  if (family.columns) {
    folding = {*family.columns, block_index[0], block_index[1]};
    block_index = {terms.add(block_index[0], terms.multiply(block_index[1], *family.columns)), kZero, kZero};
    grid_size = {terms.symbol("folded grid size", {1, INT32_MAX}, trait::kShape), kOne, kOne};
  }
  const Term rows = terms.add(thread_index[1], terms.multiply(thread_index[2], block_size[1]));
  lane = terms.remainder(terms.add(thread_index[0], terms.multiply(rows, block_size[0])),
                         terms.constant(kWarpSize));
}

Term LaunchSymbols::linear_block_index(Terms& terms, const Dimension& dimension, Wide most) {
  const auto moving =
      std::ranges::find_if(dimension.axes, [&](int axis) { return block_index[axis] != kZero; });
  Term block = moving == dimension.axes.end() ? kZero : block_index[*moving];
  if (block != kZero && dimension.axes.size() > 1) {
    // The first axis makes up the rest of the blocks' linear index.
    block = block_index[*moving] = terms.symbol("linear block index", {0, most - 1}, trait::kBlock);
    Term stride = grid_size[*moving];
    for (const int axis : std::span(moving + 1, dimension.axes.end())) {
      block_index[*moving] = terms.subtract(block_index[*moving], terms.multiply(stride, block_index[axis]));
      stride = terms.multiply(stride, grid_size[axis]);
    }
  }
  return block;
}

void LaunchSymbols::add_dimension(Terms& terms, const Family& family, int number, Products& products) {
  const Dimension& dimension = family.scheme[number];
  const Wide unit = dimension.threads(family.unit);
  const Wide most = (dimension.axes.empty() ? std::min(dimension.threads(family.largest), kMostBlockThreads)
                                            : family.most_threads[number]) /
                    unit;
  // Intervals cannot see that a large block has a small grid, so such products are symbols of their own.
  const auto named = [&](std::string_view name, Term product, Range range, Traits traits) {
    const std::vector<Term> factors =
        product == kZero ? std::vector<Term>{} : terms.factors(terms.polynomial(product)[0].first);
    if (factors.empty()) return product;
    const Term symbol = terms.symbol(fmt::format("{} {} over {}", name, number, unit), range, traits);
    if (factors.size() > 1) products.emplace_back(factors, symbol);
    for (int at = 0; at < 3 && factors.size() == 1; ++at) {
      for (Term* special : {&block_size[at], &block_index[at], &grid_size[at]})
        *special = terms.substituted(*special, factors[0], symbol);
    }
    return terms.scaled(symbol, unit);
  };
  const auto size_of_block = [&] {
    Term size = kOne;
    for (const int side : dimension.sides) size = terms.multiply(size, block_size[side]);
    return size;
  };
  DimensionTerms& own = dimensions.emplace_back();
  Term blocks = kOne;
  for (const int axis : dimension.axes) blocks = terms.multiply(blocks, grid_size[axis]);
  own.count = named("count", terms.multiply(blocks, size_of_block()), {1, most}, trait::count(number));

  const Term block = linear_block_index(terms, dimension, most);
  own.first = terms.multiply(block, size_of_block());
  if (!terms.value_of(size_of_block())) own.first = named("first", own.first, {0, most - 1}, trait::kBlock);
  own.block = own.pivot = block;
  for (const int side : dimension.sides) {
    if (own.local == kZero && thread_index[side] != kZero) own.pivot = thread_index[side];
    own.local = terms.add(own.local, terms.multiply(own.threads, thread_index[side]));
    own.threads = terms.multiply(own.threads, block_size[side]);
  }
  if (blocks == kOne) sizes_.emplace_back(own.threads = own.count, dimension.sides);
}

std::map<Term, Wide> LaunchSymbols::values_at(const Terms& terms, Shape block) const {
  std::map<Term, Wide> values;
  for (const auto& [size, sides] : sizes_) {
    const auto [symbol, unit] = terms.polynomial(size).at(0);
    if (symbol != kOne) values[symbol] = Dimension{{}, sides}.threads(block) / unit;
  }
  return values;
}

}  // namespace ubench::symbolic
