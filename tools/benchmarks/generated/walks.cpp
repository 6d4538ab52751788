// How threads find their points. `@` stands for an axis, and `$B` for the shipped block's side along it.

#include <algorithm>

#include "tools/benchmarks/generated/draft.hpp"

namespace ubench::generated {
namespace {

constexpr int kStrides = 0;  ///< The grid is small, whatever the size.
constexpr int kChunk = -1;   ///< A block takes `kChunkPoints`, whatever its threads.
constexpr int kChunkPoints = 50;
/// Beyond its last point a kernel reads a few neighbours, and a ghost cell lies a few further.
constexpr int kSlack = 8;

struct AxisWalk : Piece {
  int points = 1;  ///< For each thread, or one of the above.
};

constexpr AxisWalk kPlain{{"walk: plain", 60, true, "{ $I @ = $GLOBAL; $GUARD"}};
constexpr AxisWalk kLiteral{
    {"walk: literal block", 4, false, "{ int @ = blockIdx.@ * $B + threadIdx.@; $GUARD"}};
constexpr std::array kLockStepWalks{kPlain, kLiteral};
constexpr std::array kAxisWalks{
    kPlain,
    kLiteral,
    AxisWalk{{"walk: reversed in the block", 2, true,
              "{ int @ = blockIdx.@ * blockDim.@ + (blockDim.@ - 1 - threadIdx.@); $GUARD"}},
    AxisWalk{{"walk: reversed grid", 2, true,
              "{ int @ = (gridDim.@ - 1 - blockIdx.@) * blockDim.@ + threadIdx.@; $GUARD"}},
    AxisWalk{{"walk: interleaved blocks", 1, true, "{ int @ = threadIdx.@ * gridDim.@ + blockIdx.@; $GUARD"}},
    AxisWalk{{"walk: grid-stride", 18, true, "for ($I @ = $GLOBAL; @ < n@; @ += gridDim.@ * blockDim.@) {"},
             kStrides},
    AxisWalk{{"walk: grid-stride to a wider size", 3, true,
              "for ($I @ = $GLOBAL; @ < (size_t)n@; @ += gridDim.@ * blockDim.@) {"},
             kStrides},
    AxisWalk{{"walk: blocks stride", 2, true,
              "for (int b@ = blockIdx.@ * blockDim.@; b@ < n@; b@ += gridDim.@ * blockDim.@) { int @ = b@ + "
              "threadIdx.@; $GUARD"},
             kStrides},
    AxisWalk{{"walk: two bounds", 2, true,
              "for (int k@ = threadIdx.@, @ = blockIdx.@ * $CHUNK + k@; k@ < $CHUNK && @ < n@; k@ += "
              "blockDim.@, @ += blockDim.@) {"},
             kChunk},
    AxisWalk{{"walk: literal stride", 2, false, "for (int @ = $GLOBAL; @ < n@; @ += gridDim.@ * $B) {"},
             kStrides},
    AxisWalk{{"walk: counted strides", 2, false,
              "for (int step@ = gridDim.@ * blockDim.@, k@ = 0, @ = $GLOBAL; k@ < n@ / step@; ++k@, @ += "
              "step@) {"},
             kStrides},
    AxisWalk{{"walk: at most two strides", 1, false,
              "for (int k@ = 0, @ = $GLOBAL; k@ < 2 && @ < n@; ++k@, @ += gridDim.@ * blockDim.@) {"},
             kStrides},
    AxisWalk{{"walk: adjacent items", 5, true,
              "for (int k@ = 0; k@ < 2; ++k@) { int @ = ($GLOBAL) * 2 + k@; $GUARD"},
             2},
    AxisWalk{
        {"walk: striped items", 5, true,
         "for (int k@ = 0; k@ < 3; ++k@) { int @ = (blockIdx.@ * 3 + k@) * blockDim.@ + threadIdx.@; $GUARD"},
        3},
    AxisWalk{{"walk: literal stripes", 2, false,
              "for (int k@ = 0; k@ < 3; ++k@) { int @ = blockIdx.@ * 3 * blockDim.@ + k@ * $B + threadIdx.@; "
              "$GUARD"},
             3},
    AxisWalk{
        {"walk: a chunk a block", 3, true,
         "for (int @ = blockIdx.@ * $CHUNK + threadIdx.@; @ < min(n@, (int)blockIdx.@ * $CHUNK + $CHUNK); "
         "@ += blockDim.@) {"},
        kChunk}};

struct Guard : Piece {
  bool is_strict = false;  ///< It keeps threads within the size, so rows need no padding.
};

constexpr std::array kGuards{
    Guard{{"guard: size", 66, true, "if (@ < n@) {"}, true},
    Guard{{"guard: interior", 8, true, "if (@ > 0 && @ < n@ - 1) {"}, true},
    Guard{{"guard: size and mode", 2, true, "if (@ < n@ - (mode & 3)) {"}, true},
    Guard{{"guard: size and constant", 2, true, "if (@ < n@ - (flags[2] & 3)) {"}, true},
    Guard{{"guard: none", 6, false, "{"}},
    Guard{{"guard: off by one", 5, false, "if (@ <= n@) {"}},
    Guard{{"guard: ghost cells", 4, false, "if (@ < n@ + 2) {"}},
    Guard{{"guard: widened by mode", 2, false, "if (@ < n@ + (mode & 3)) {"}},
    Guard{{"guard: lifted by mode", 1, false, "if (@ < n@ || mode == 2) {"}},
    Guard{{"guard: one far point", 2, false, "if (@ < n@ || @ == $COVERED + 1) {"}}};

/// Walks of a whole plane by a launch of another shape.
constexpr std::array kFlatWalks{
    Piece{"walk: flattened", 6, true, "{ int i = $GLOBAL, x = i % nx, y = i / nx; if (i < nx * ny) {"},
    Piece{"walk: flattened, guarded by row", 4, true,
          "{ int i = $GLOBAL, x = i % nx, y = i / nx; if (y < ny) {"},
    Piece{"walk: flattened, off by one", 1, false,
          "{ int i = $GLOBAL, x = i % nx, y = i / nx; if (i <= nx * ny) {"},
    Piece{"walk: flattened grid-stride", 3, true,
          "for (int i = $GLOBAL; i < nx * ny; i += gridDim.x * blockDim.x) { int x = i % nx, y = i / nx;"}};

constexpr std::array kBlockRowWalks{
    Piece{"walk: a block a row", 8, true, "for (int x = t; x < nx; x += all) {"},
    Piece{"walk: a block a row, literal stride", 1, false, "for (int x = t; x < nx; x += $ALL) {"},
    Piece{"walk: a block a row, one pass", 1, false, "{ int x = t; if (x < nx) {"}};

constexpr std::array kWarpRows{
    Piece{"walk: a warp a row", 4, true, "(blockIdx.x * blockDim.x + t) / 32"},
    Piece{"walk: a warp a row, by warps", 4, true, "blockIdx.x * (blockDim.x / 32) + t / 32"},
    Piece{"walk: a warp a row, literal warps", 1, false, "blockIdx.x * ($ALL / 32) + t / 32"}};

std::string along(std::string code, int axis) {
  code = with(std::move(code), "$GLOBAL", "blockIdx.@ * blockDim.@ + threadIdx.@");
  return "  " + with(std::move(code), "@", std::string(1, "xyz"[axis])) + "\n";
}

Shape choose_block(Draft& draft, int rank) {
  Dice& dice = draft.dice;
  if (!draft.cooperates && !draft.pairs_lanes && dice.chance(15))
    return std::array{Shape{dice.one_of({48, 96, 100})}, Shape{24, 5}, Shape{6, 3, 3}}.at(rank - 1);
  if (rank == 1) return {dice.one_of({32, 64, 64, 128, 256})};
  if (rank == 2) return dice.one_of<Shape>({{8, 8}, {16, 4}, {16, 8}, {32, 2}, {32, 4}, {16, 16}});
  return dice.one_of<Shape>({{8, 4, 2}, {8, 2, 4}, {16, 2, 2}, {32, 2, 2}});
}

/// Small, so that a launch is quick, and yet dozens of blocks.
void choose_sizes(Draft& draft, std::array<int, 3> typical) {
  GeneratedKernel& kernel = draft.kernel;
  for (int axis = 0; axis < 3 && typical.at(axis) > 1; ++axis) {
    int size = draft.dice.between(typical.at(axis) * 2 / 3, typical.at(axis) * 4 / 3);
    if (draft.dice.chance(35)) size = round_up(size, kernel.block[axis]);
    kernel.sizes.at(axis) = size;
    kernel.most.at(axis) = size + size / 8 + 2;
  }
}

struct WalkedAxis {
  std::int64_t blocks = 1;
  int reach = 1;  ///< No point lies this far.
  bool is_strict = true;
};

WalkedAxis walk_axis(Draft& draft, int axis) {
  const int side = draft.kernel.block[axis];
  const int size = draft.kernel.sizes.at(axis);
  const AxisWalk& walk = draft.pairs_lanes ? draft.choose(kLockStepWalks) : draft.choose(kAxisWalks);
  const int span = walk.points == kChunk ? kChunkPoints : side * std::max(walk.points, 1);
  int blocks = ceil_div(size, span);
  std::string code = walk.code;
  bool is_strict = true;
  if (walk.points == kStrides) {
    blocks = draft.dice.between(std::min(blocks, 2), std::min(blocks, 9));
  } else if (size > span && size % span != 0 && draft.dice.chance(4)) {
    draft.note("grid: rounded down", false);
    --blocks;
  } else if (draft.dice.chance(4)) {
    draft.note("grid: a block too many");
    ++blocks;
  }
  if (code.ends_with("$GUARD")) {
    const Guard& guard = draft.choose(kGuards);
    code = with(code, "$GUARD", guard.code);
    is_strict = guard.is_strict;
  }
  draft.has_loop = draft.has_loop || code.starts_with("for");
  code = with(with(with(code, "$B", side), "$COVERED", std::int64_t{blocks} * span), "$CHUNK", kChunkPoints);
  draft.walk +=
      along(with(code, "$I", draft.dice.one_of({"int", "int", "int", "unsigned", "long long"})), axis);
  return {blocks, std::max(blocks * span, draft.kernel.most.at(axis)) + 4, is_strict};
}

void walk_each_axis(Draft& draft) {
  GeneratedKernel& kernel = draft.kernel;
  const int rank = draft.dice.one_of({1, 1, 1, 1, 2, 2, 2, 3});
  draft.note(std::array{"rank: 1", "rank: 2", "rank: 3"}.at(rank - 1));
  kernel.block = choose_block(draft, rank);
  choose_sizes(draft,
               std::array<std::array<int, 3>, 3>{{{2400, 1, 1}, {80, 27, 1}, {30, 9, 7}}}.at(rank - 1));
  std::array<WalkedAxis, 3> axes;
  for (int axis = rank - 1; axis >= 0; --axis) axes.at(axis) = walk_axis(draft, axis);
  kernel.grid = {axes[0].blocks, axes[1].blocks, axes[2].blocks};
  const int row = round_up(axes[0].reach, kSlack);
  const int rows = rank == 1 ? 1 : round_up(axes[1].reach, 2);
  kernel.pitch = rank == 1 ? kSlack : row;
  kernel.elements = row * rows * axes[2].reach;
  const bool is_dense =
      !draft.pairs_lanes && std::ranges::all_of(axes, &WalkedAxis::is_strict) && draft.dice.chance(70);
  const std::array points{"x", is_dense ? "y * nx + x" : "y * pitch + x",
                          is_dense ? "(z * ny + y) * nx + x" : "(z * $ROWS + y) * pitch + x"};
  draft.walk += "    const int i = " + with(points.at(rank - 1), "$ROWS", rows) + ";\n";
}

void walk_flattened(Draft& draft) {
  GeneratedKernel& kernel = draft.kernel;
  kernel.block = choose_block(draft, 1);
  choose_sizes(draft, {60, 35, 1});
  const int blocks = ceil_div(kernel.sizes[0] * kernel.sizes[1], kernel.block.x);
  std::string code = draft.choose(kFlatWalks).code;
  draft.has_loop = code.starts_with("for");
  kernel.grid = {draft.has_loop ? draft.dice.between(2, 9) : blocks};
  if (!draft.has_loop && draft.dice.chance(25)) {
    draft.note("grid: folded");
    kernel.grid = {ceil_div(blocks, 3), 3};
    code = with(code, "$GLOBAL", "(blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x");
  }
  draft.walk = along(code, 0);
  kernel.pitch = kSlack;
  kernel.elements = kernel.most[0] * kernel.most[1] + 1;
}

void walk_rows(Draft& draft) {
  GeneratedKernel& kernel = draft.kernel;
  kernel.block = {draft.dice.one_of({32, 64, 128})};
  choose_sizes(draft, {draft.dice.one_of({40, 200}), 12, 1});
  if (draft.row_owner == RowOwner::warp) {
    kernel.grid = {ceil_div(kernel.sizes[1], kernel.block.warps())};
    draft.before += "  const int y = " + std::string(draft.choose(kWarpRows).code) + ";\n";
    draft.walk = "  if (y < ny) for (int x = t % 32; x < nx; x += 32) {\n";
    draft.has_loop = true;
  } else {
    const bool takes_rows_in_turn = draft.dice.chance(30);
    if (takes_rows_in_turn) {
      draft.note("walk: a block takes rows in turn");
      draft.row_loop = "  for (int y = blockIdx.x; y < ny; y += gridDim.x) {\n";
    } else {
      draft.before += "  const int y = blockIdx.x;\n";
    }
    kernel.grid = {takes_rows_in_turn ? 3 : kernel.sizes[1]};
    draft.walk = along(draft.choose(kBlockRowWalks).code, 0);
    draft.has_loop = draft.walk.starts_with("  for");
  }
  draft.walk += "    const int i = y * nx + x;\n";
  kernel.pitch = kSlack;
  kernel.elements = kernel.most[0] * kernel.most[1];
}

}  // namespace

void add_walk(Draft& draft) {
  if (!draft.pairs_lanes && draft.row_owner == RowOwner::nobody && draft.dice.chance(10))
    draft.row_owner = draft.dice.chance(60) ? RowOwner::block : RowOwner::warp;
  if (draft.row_owner != RowOwner::nobody) {
    walk_rows(draft);
  } else if (!draft.pairs_lanes && draft.dice.chance(15)) {
    walk_flattened(draft);
  } else {
    walk_each_axis(draft);
  }
  draft.kernel.elements = std::max(draft.kernel.elements + draft.kernel.pitch + kSlack, kIndexRange);
}

}  // namespace ubench::generated
