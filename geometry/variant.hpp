#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "geometry/limits.hpp"

namespace ubench {

/// How one launched block runs several of the kernel's.
enum class Coarsening : std::uint8_t {
  none,
  adjacent,  ///< Neighbours, one after another.
  strided,   ///< One in every `gridDim`, one after another, as in a grid-stride loop.
  unrolled,  ///< Neighbours, interleaved instruction by instruction, so that their loads are issued together.
};

/// The order in which blocks are dispatched.
enum class BlockOrder : std::uint8_t { rows, exchange_xy, exchange_xz, exchange_yz, strips };

inline constexpr std::array<std::string_view, 4> kCoarseningNames{"none", "adjacent", "strided", "unrolled"};
inline constexpr std::array<std::string_view, 5> kBlockOrderNames{"rows", "exchange_xy", "exchange_xz",
                                                                  "exchange_yz", "strips"};

/// A strip is this many rows of blocks, walked column by column.
inline constexpr int kStripRows = 8;
inline constexpr int kMaxUnrolledFactor = 8;

/// The kernel's threads, by their index in the whole grid, run in other blocks than its code sees.
struct Remap {
  Shape shipped;  ///< The `blockDim` that the code sees.
  Shape block;    ///< The one that is launched. The code depends only on which axes it `changes`.

  /// Along any other axis, a block is one thread in both.
  bool changes(int axis) const { return shipped[axis] > 1 || block[axis] > 1; }

  friend bool operator==(const Remap&, const Remap&) = default;
  friend auto operator<=>(const Remap&, const Remap&) = default;
};

/// Keeps what each thread computes, and changes how it runs. The default is the kernel as it is written.
struct Variant {
  Coarsening coarsening = Coarsening::none;
  int axis = 0;    ///< Of the grid.
  int factor = 1;  ///< The kernel's blocks for each launched one.
  BlockOrder order = BlockOrder::rows;
  int max_registers = 0;
  /// The limit on an SM's blocks that the next two bring about.
  int resident_blocks = 0;
  int extra_shared_bytes = 0;  ///< Dynamic, and unused.
  int carveout_percent = 0;
  /// It comes first: the coarsening and the order are those of the blocks that it makes.
  std::optional<Remap> remap{};

  bool empty() const { return *this == Variant{}; }
  /// Such code takes the four `grid_words` after the kernel's own parameters.
  bool remaps_blocks() const { return coarsening != Coarsening::none || order != BlockOrder::rows || remap; }
  /// The part that the code depends on. Variants with one `code` differ only in how they are launched.
  Variant code() const;

  friend bool operator==(const Variant&, const Variant&) = default;
  friend auto operator<=>(const Variant&, const Variant&) = default;
};

/// For each axis of the launched grid, the kernel's axis that runs along it.
std::array<int, 3> axes_of(BlockOrder order);

/// The blocks that hold the threads of the kernel's grid. They differ from it only after a remap.
Grid remapped_grid(const Variant& variant, const Grid& grid);
/// That, with the coarsened axis divided by the factor.
Grid coarsened_grid(const Variant& variant, const Grid& grid);
/// That, in the variant's order. Where the code's 32-bit indices would overflow, a grid that no device takes.
Grid launched_grid(const Variant& variant, const Grid& grid);
/// The kernel's grid, and then the factor, or for a strided variant the stride.
std::array<std::uint32_t, 4> grid_words(const Variant& variant, const Grid& grid);

/// The variant with an SM held to `blocks`, at the least cost to L1. Nothing if no more fit anyway, or if no
/// carve-out gives that count. `kernel` has the launch's dynamic shared memory.
std::optional<Variant> with_resident_limit(Variant variant, const DeviceLimits& limits,
                                           KernelResources kernel, Shape block, int blocks);

/// "unrolled=4y resident=2", "remapped=16x16".
std::string to_string(const Variant& variant);

}  // namespace ubench
