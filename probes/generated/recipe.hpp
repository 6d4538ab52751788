#pragma once

#include <cstddef>
#include <cstdint>

#include "ubench/base/hash.hpp"

// What the code of a generated probe does. Each recipe is compiled once, and serves many seeds.

namespace ubench::probes {

inline constexpr int kRecipes = 128;
/// Of the tables in shared and constant memory.
inline constexpr int kTableSize = 256;

/// The same draws for a seed on every platform, and at compile time.
class Draws {
 public:
  UBENCH_HOST_DEVICE constexpr explicit Draws(std::uint64_t seed) : state_(mix_bits(seed)) {}

  /// From 0 to below `count`.
  UBENCH_HOST_DEVICE constexpr int below(int count) {
    state_ = mix_bits(state_);
    return static_cast<int>(state_ % static_cast<std::uint64_t>(count));
  }
  UBENCH_HOST_DEVICE constexpr bool one_in(int count) { return below(count) == 0; }

  /// A choice that is listed twice is twice as likely.
  template <class T, class... Others>
  UBENCH_HOST_DEVICE constexpr T among(T first, Others... others) {
    int left = below(1 + sizeof...(others));
    ((first = --left == 0 ? others : first), ...);
    return first;
  }

 private:
  std::uint64_t state_;
};

enum class Element : std::uint8_t { f32, f64, u8, f32x4 };

/// Where a trip's addresses come from, or its further operand.
enum class Source : std::uint8_t {
  direct,
  gathered,  ///< Every other array is read at an index that the thread loads.
  shared_table,
  constant_table,
};

enum class Math : std::uint8_t { none, fma, integer, special, divide, library };

enum class Divergence : std::uint8_t {
  none,
  by_data,       ///< Half of the lanes skip the arithmetic.
  uneven_trips,  ///< Neighbours differ in their number of trips.
  triangle,      ///< The trips grow along the last axis.
};

enum class Sink : std::uint8_t { store, three_stores, in_place, each_trip, atomic, block_sum };

struct Recipe {
  int rank = 1;
  bool decodes = false;  ///< It finds three coordinates from one index, by division.
  Element element = Element::f32;
  int arrays = 1;
  int taps = 1;    ///< The neighbours that it loads from each array.
  int unroll = 0;  ///< Of its loop. 0 if it has none.
  Source source = Source::direct;
  Math math = Math::none;
  int chains = 1;  ///< Independent ones, each in a register.
  int steps = 1;   ///< Along each chain, in each trip.
  Divergence divergence = Divergence::none;
  Sink sink = Sink::store;

  UBENCH_HOST_DEVICE constexpr bool has_plain_sink() const {
    return sink == Sink::store && math == Math::none;
  }
};

UBENCH_HOST_DEVICE constexpr Recipe recipe_of(int number) {
  constexpr int kMostLoads = 36;
  Draws draws(static_cast<std::uint64_t>(number));
  Recipe recipe;
  recipe.rank = draws.among(1, 1, 1, 2, 2, 3);
  recipe.decodes = recipe.rank == 1 && draws.one_in(3);
  using enum Element;
  recipe.element = draws.among(f32, f32, f32, f32, f32, f64, f64, u8, f32x4);
  recipe.arrays = draws.among(1, 1, 1, 2, 2, 2, 3, 4, 6, 12);
  recipe.taps = draws.among(1, 1, 1, 1, 1, 1, 3, 5, 7, 9);
  if (recipe.arrays * recipe.taps > kMostLoads) recipe.taps = 3;
  recipe.unroll = draws.among(0, 0, 0, 1, 4, 4);
  if (recipe.unroll * recipe.arrays * recipe.taps > kMostLoads) recipe.unroll = 1;
  recipe.source =
      draws.among(Source::direct, Source::direct, Source::direct, Source::direct, Source::direct,
                  Source::gathered, Source::gathered, Source::shared_table, Source::constant_table);
  recipe.math = draws.among(Math::none, Math::none, Math::none, Math::fma, Math::fma, Math::integer,
                            Math::integer, Math::special, Math::divide, Math::library);
  if (recipe.math != Math::none) {
    const bool is_long = recipe.math == Math::divide || recipe.math == Math::library;
    const int most = (is_long ? 8 : 128) / (recipe.unroll > 1 ? 2 : 1);
    recipe.chains = is_long ? draws.among(1, 1, 2, 4) : draws.among(1, 1, 2, 4, 8, 32, 64);
    recipe.steps = draws.among(1, 2, 4, 16, 64);
    if (recipe.steps * recipe.chains > most) recipe.steps = most / recipe.chains;
  }
  if (recipe.math != Math::none && draws.one_in(5)) recipe.divergence = Divergence::by_data;
  if (recipe.unroll > 0 && draws.one_in(4))
    recipe.divergence = draws.among(Divergence::uneven_trips, Divergence::triangle);
  recipe.sink = draws.among(
      Sink::store, Sink::store, Sink::store, Sink::store, Sink::store, Sink::three_stores, Sink::in_place,
      recipe.unroll > 0 ? Sink::each_trip : Sink::in_place, Sink::atomic, Sink::block_sum);
  return recipe;
}

}  // namespace ubench::probes
