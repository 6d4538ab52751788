#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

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

/// A number or a pointer that the host gives the kernel, in a parameter or in a `__constant__` variable.
struct ArgumentField {
  std::size_t argument = 0;  ///< Counted from 0. Unused if there is a `variable`.
  std::string variable{};    ///< As the PTX spells it.
  int offset = 0;
  int bytes = 0;  ///< 0 for the address of the `__device__` variable itself.

  friend bool operator==(const ArgumentField&, const ArgumentField&) = default;
  friend auto operator<=>(const ArgumentField&, const ArgumentField&) = default;
};

struct FixedValue {
  ArgumentField field;
  std::int64_t bits = 0;  ///< Read as a signed integer.
  bool is_float = false;

  friend bool operator==(const FixedValue&, const FixedValue&) = default;
  friend auto operator<=>(const FixedValue&, const FixedValue&) = default;
};

inline constexpr int kWidestAccessBytes = 16;

/// What is known at a launch, and is put into the code.
struct Specialisation {
  Shape block;                 ///< The `blockDim` that the kernel's code sees.
  std::optional<Grid> grid{};  ///< And its `gridDim`.
  std::vector<FixedValue> values{};
  /// Pointers that are multiples of `kWidestAccessBytes`, so that neighbouring accesses can be merged.
  std::vector<ArgumentField> aligned{};
  bool requires_block = false;  ///< ptxas is told of the block too, by `.reqntid`.
  /// ptxas may use what it knows to reorder a thread's accesses to one buffer, which racing lanes would
  /// notice.
  bool reorders_accesses = false;

  friend bool operator==(const Specialisation&, const Specialisation&) = default;
  friend auto operator<=>(const Specialisation&, const Specialisation&) = default;
};

struct CacheHints {
  bool prefetches = false;                ///< A load that misses L2 brings in 256 bytes.
  std::vector<ArgumentField> streamed{};  ///< The lines of these buffers are evicted first.

  friend bool operator==(const CacheHints&, const CacheHints&) = default;
  friend auto operator<=>(const CacheHints&, const CacheHints&) = default;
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
  std::optional<Specialisation> specialised{};
  CacheHints hints{};
  /// Its blocks run in the opposite order to those of the launch before, so it starts on what is still in L2.
  bool alternates = false;
  bool overlaps = false;  ///< It is launched while the kernel before it ends, and waits for that.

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

/// The parameters that follow the kernel's own: the `grid_words` if it remaps blocks, and `direction_word` if
/// it alternates.
std::vector<std::uint32_t> extra_arguments(const Variant& variant, const Grid& grid, bool is_backward = true);
constexpr std::uint32_t direction_word(bool is_backward) { return is_backward ? UINT32_MAX : 0; }

/// The variant with an SM held to `blocks`, at the least cost to L1. Nothing if no more fit anyway, or if no
/// carve-out gives that count. `kernel` has the launch's dynamic shared memory.
std::optional<Variant> with_resident_limit(Variant variant, const DeviceLimits& limits,
                                           KernelResources kernel, Shape block, int blocks);

/// "unrolled=4y resident=2", "remapped=16x16".
std::string to_string(const Variant& variant);

}  // namespace ubench
