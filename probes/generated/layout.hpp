#pragma once

#include "probes/generated/recipe.hpp"
#include "ubench/sweep/probe.hpp"

// What a seed makes of its recipe: the extent, the loop's length and the arrays' layout.

namespace ubench::probes {

/// In elements, along each axis and from one trip to the next.
struct Strides {
  int x;
  int y;
  int z;
  int trip;
};

/// A generated kernel's scalars.
struct Sizes {
  int nx;
  int ny;
  int nz;
  int trips;
  Strides even;  ///< Of the arrays with an even number.
  Strides odd;
  Strides out;
  int array;      ///< From one input array to the next.
  int out_array;  ///< The same, for the outputs.
  int row;        ///< How far the taps lie apart, across rows and planes.
  int plane;
  int bin_mask;    ///< Atomics go to one more bin than this.
  int table_mask;  ///< 0 if all lanes read the same entry of a table.
};

struct GeneratedLayout {
  Sizes sizes{};
  Extent extent;
  std::int64_t in_elements = 0;
  std::int64_t out_elements = 0;
  int gathered_range = 1;
  int dynamic_shared_bytes = 0;
};

inline int recipe_number(int seed) { return seed % kRecipes; }

/// It takes some microseconds to some hundreds on `machine`, and is smaller on one with fewer SMs.
GeneratedLayout generated_layout(int seed, const Machine& machine);

}  // namespace ubench::probes
