#include "probes/generated/layout.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace ubench::probes {
namespace {

constexpr std::int64_t kMostDataBytes = std::int64_t{1} << 29;
/// In loads of a word, or arithmetic that takes as long: about 100 µs of an H100's.
constexpr std::int64_t kMostWorkPerSm = std::int64_t{1} << 20;
/// Atomics on one address take turns.
constexpr std::int64_t kMostAtomicsPerBin = 1 << 16;

struct Box {
  std::int64_t x = 1;
  std::int64_t y = 1;
  std::int64_t z = 1;
  std::int64_t trips = 1;

  std::int64_t points() const { return x * y * z; }
};

/// Strides that have yet to be shown to fit in an int.
struct WideStrides {
  std::int64_t x, y, z, trip;

  std::int64_t span(const Box& box) const {
    return x * (box.x - 1) + y * (box.y - 1) + z * (box.z - 1) + trip * (box.trips - 1) + 1;
  }
  Strides narrowed() const {
    return {static_cast<int>(x), static_cast<int>(y), static_cast<int>(z), static_cast<int>(trip)};
  }
};

enum class Pattern : std::uint8_t {
  planar,
  transposed,
  strided,
  own_row,  ///< Each thread walks a run of its own.
  window_along_row,
  window_down_rows,
  row_of_left_factor,
  column_of_right_factor,
  broadcast,
};

WideStrides strides_of(Pattern pattern, const Box& box, std::int64_t gap) {
  const auto [x, y, z, trips] = box;
  switch (pattern) {
    case Pattern::transposed:
      return z > 1 && gap % 2 == 1 ? WideStrides{z, z * x, 1, x * y * z}
                                   : WideStrides{y, 1, x * y, x * y * z};
    case Pattern::strided:
      return {gap, gap * x, gap * x * y, trips <= gap ? 1 : gap * x * y * z};
    case Pattern::own_row:
      return {trips, trips * x, trips * x * y, 1};
    case Pattern::window_along_row:
      return {1, x + trips, (x + trips) * y, 1};
    case Pattern::window_down_rows:
      return {1, x, x * (y + trips), x};
    case Pattern::row_of_left_factor:
      return {0, trips, trips * y, 1};
    case Pattern::column_of_right_factor:
      return {1, 0, x * trips, x};
    case Pattern::broadcast:
      return {0, 0, 0, 1};
    default:
      return {1, x, x * y, x * y * z};
  }
}

Pattern input_pattern(Draws& draws, const Recipe& recipe) {
  using enum Pattern;
  return recipe.unroll == 0
             ? draws.among(planar, planar, planar, planar, planar, transposed, strided,
                           column_of_right_factor)
             : draws.among(planar, planar, planar, own_row, own_row, window_along_row, window_down_rows,
                           row_of_left_factor, column_of_right_factor, transposed, strided);
}

/// A power of two, or else up to half as much again.
std::int64_t side_of(Draws& draws, int bits) {
  const int power = 1 << bits;
  return power + (draws.one_in(2) ? draws.below(power / 2 + 1) : 0);
}

Box box_of(Draws& draws, int axes, int bits, std::int64_t trips) {
  const int z_bits = axes == 3 ? std::max(bits / 3 - draws.below(3), 1) : 0;
  const int y_bits =
      axes > 1 ? std::clamp((bits - z_bits) / 2 + draws.below(5) - 2, 1, bits - z_bits - 2) : 0;
  const std::int64_t x = side_of(draws, bits - y_bits - z_bits);
  const std::int64_t y = side_of(draws, y_bits);
  return {x, y, side_of(draws, z_bits), trips};
}

int element_bytes(const Recipe& recipe) {
  return std::array{4, 8, 1, 16}.at(static_cast<std::size_t>(recipe.element));
}

std::int64_t work_of_trip(const Recipe& recipe) {
  const int step = std::array{0, 1, 4, 6, 12, 24}.at(static_cast<std::size_t>(recipe.math));
  const int words = std::max(element_bytes(recipe) / 4, 1);
  return recipe.arrays * recipe.taps * words + recipe.chains * recipe.steps * step * std::min(words, 2) / 8;
}

std::int64_t output_elements(Sink sink, int bins, std::int64_t array) {
  if (sink == Sink::atomic) return bins;
  if (sink == Sink::block_sum) return 1;
  return sink == Sink::three_stores ? 3 * array : array;
}

/// Nothing if it is too large with this many points.
std::optional<GeneratedLayout> layout_at(Draws draws, const Recipe& recipe, const Machine& machine, int bits,
                                         std::int64_t trips) {
  GeneratedLayout layout;
  const Box box = box_of(draws, recipe.decodes ? draws.among(2, 3) : recipe.rank, bits, trips);
  const Pattern even = input_pattern(draws, recipe);
  const Pattern odd = even == Pattern::row_of_left_factor ? Pattern::column_of_right_factor
                      : draws.one_in(2)                   ? even
                      : draws.one_in(3)                   ? Pattern::broadcast
                                                          : input_pattern(draws, recipe);
  const Pattern out = draws.among(Pattern::planar, Pattern::planar, Pattern::planar, Pattern::planar,
                                  Pattern::planar, Pattern::transposed, Pattern::strided);
  const int gap = draws.among(2, 2, 3, 3, 4, 5, 8, 16, 32);
  const bool is_gathered = recipe.source == Source::gathered;
  const Box gathered{std::max<std::int64_t>(box.points() >> draws.among(0, 0, 0, 3, 6, 10), 2), 1, 1, trips};
  const Box& even_box = is_gathered ? gathered : box;
  const Box out_box{box.x, box.y, box.z, recipe.sink == Sink::each_trip ? trips : 1};
  const WideStrides even_strides = strides_of(is_gathered ? Pattern::own_row : even, even_box, gap);
  const WideStrides odd_strides = strides_of(odd, box, gap);
  const WideStrides out_strides = strides_of(out, out_box, gap);
  const std::int64_t row = box.y > 1 ? box.x : 2;
  const std::int64_t plane = box.z > 1 ? box.x * box.y : 2 * row;
  constexpr std::int64_t kAlignment = 128;
  const std::int64_t array = round_up(
      std::max(even_strides.span(even_box), recipe.arrays > 1 ? odd_strides.span(box) : 0), kAlignment);
  const std::int64_t out_array = round_up(out_strides.span(out_box), kAlignment);
  const int bins = 1 << draws.among(0, 4, 8, 12, 16);
  layout.in_elements = recipe.arrays * array + (recipe.taps > 1 ? 2 * (plane + row + 1) : 0);
  layout.out_elements = output_elements(recipe.sink, bins, out_array);
  const std::int64_t bytes = (layout.in_elements + layout.out_elements) * std::max(element_bytes(recipe), 4);
  if (bytes > std::min(kMostDataBytes, machine.free_bytes / 4) ||
      box.points() * trips * work_of_trip(recipe) > kMostWorkPerSm * machine.sm_count ||
      (recipe.sink == Sink::atomic && box.points() > kMostAtomicsPerBin * bins) ||
      (recipe.sink == Sink::block_sum && box.points() > kMostAtomicsPerBin * kWarpSize))
    return std::nullopt;
  const auto narrow = [](std::int64_t wide) { return static_cast<int>(wide); };
  layout.sizes = {narrow(box.x),
                  narrow(box.y),
                  narrow(box.z),
                  narrow(trips),
                  even_strides.narrowed(),
                  odd_strides.narrowed(),
                  out_strides.narrowed(),
                  narrow(array),
                  narrow(out_array),
                  narrow(row),
                  narrow(plane),
                  bins - 1,
                  draws.among(0, 3, kTableSize - 1)};
  layout.extent = recipe.rank == 1 ? Extent{box.points(), 1, 1, 1} : Extent{box.x, box.y, box.z, recipe.rank};
  layout.gathered_range = narrow(gathered.x);
  layout.dynamic_shared_bytes = draws.one_in(12) ? draws.among(8, 16, 36) << 10 : 0;
  return layout;
}

}  // namespace

GeneratedLayout generated_layout(int seed, const Machine& machine) {
  constexpr int kFewestBits = 6;
  const Recipe recipe = recipe_of(recipe_number(seed));
  Draws draws(static_cast<std::uint64_t>(kRecipes + seed));
  std::int64_t trips = recipe.unroll > 0 ? side_of(draws, 1 + draws.below(10)) : 1;
  // One thread's trips follow one another, however many SMs there are.
  while (trips > 2 && trips * work_of_trip(recipe) > 8192) trips /= 2;
  // From a fraction of a wave to as many waves as fit the limits.
  const int wave_bits = std::bit_width(static_cast<unsigned>(machine.sm_count)) + 10;
  for (int bits = wave_bits + draws.among(-9, -7, -5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 4, 5, 5, 6, 6);;
       --bits) {
    if (bits < kFewestBits) trips = std::max<std::int64_t>(trips / 2, 1);
    if (const auto layout = layout_at(draws, recipe, machine, std::max(bits, kFewestBits), trips))
      return *layout;
    if (bits < kFewestBits && trips == 1)
      throw Error("too little of the GPU's memory is free for the generated probes");
  }
}

}  // namespace ubench::probes
