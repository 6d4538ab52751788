// Blocks are dispatched in another order: with two axes exchanged, or in strips.

#include <fmt/core.h>

#include "ubench/passes/transform.hpp"

namespace ubench {
namespace reorder {
namespace {

using namespace ptx;

bool is_in(const Variant& variant) { return variant.order != BlockOrder::rows; }

void add_candidates(const StartingPoint& from, std::vector<Variant>& variants) {
  const Grid grid = coarsened_grid(from.variant, from.kernel_grid);
  const auto add = [&](BlockOrder order, bool differs) {
    if (differs) variants.emplace_back(from.variant).order = order;
  };
  add(BlockOrder::exchange_xy, grid.x > 1 && grid.y > 1);
  add(BlockOrder::exchange_xz, grid.z > 1 && grid.x * grid.y > 1);
  add(BlockOrder::exchange_yz, grid.x > 1 && grid.y > 1 && grid.z > 1);
  add(BlockOrder::strips, grid.x > 1 && grid.y > kStripRows);
}

bool is_legal(const KernelFacts& /*kernel*/, const Variant& /*variant*/, Shape /*block*/) { return true; }

/// A block may count on an earlier one having started, or ended.
bool assumes_race_freedom(const Variant& /*variant*/) { return true; }

/// The last strip may have rows that the grid lacks.
void walk_strips(Builder& out, const Variant& variant, std::array<Operand, 3>& index) {
  static_assert(kStripRows == 1 << 3);
  index[1] = out.compute("mad.lo.u32", {index[1], literal(kStripRows),
                                        out.compute("and.b32", {index[0], literal(kStripRows - 1)})});
  index[0] = out.compute("shr.u32", {index[0], literal(3)});
  if (variant.coarsening == Coarsening::strided && variant.axis == 1) {
    out.jump_if(index[1], "ge", out.grid_word(kStepWord), Builder::end());
  } else if (!variant.remap || !variant.remap->changes(1)) {
    out.jump_if(index[1], "ge", out.grid_word(1), Builder::end());
  }
}

void rewrite(Rewriting& kernel, const Variant& variant) {
  Builder out(kernel.function);
  std::array<Operand, 3> index;
  for (int launched = 0; const int axis : axes_of(variant.order))
    index.at(axis) = out.read(Special::ctaid, launched++);
  if (variant.order == BlockOrder::strips) walk_strips(out, variant, index);
  for (int axis = 0; axis < 3; ++axis) out.substitute(Special::ctaid, axis, index.at(axis));
  out.add_body();
  out.finish();
}

std::string describe(const Variant& variant) {
  if (variant.order == BlockOrder::strips)
    return fmt::format("Blocks are dispatched in strips of {} rows.", kStripRows);
  return fmt::format("Blocks are dispatched with the grid's {} and {} exchanged.",
                     variant.order == BlockOrder::exchange_yz ? 'y' : 'x',
                     variant.order == BlockOrder::exchange_xy ? 'y' : 'z');
}

std::string launch_code(const Variant& variant) {
  if (variant.order == BlockOrder::strips)
    return fmt::format("  sides[0] *= {0};\n  sides[1] = detail::cdiv(sides[1], {0});\n", kStripRows);
  const int first = variant.order == BlockOrder::exchange_yz ? 1 : 0;
  return fmt::format("  std::swap(sides[{}], sides[{}]);\n", first, axes_of(variant.order).at(first));
}

/// It also serves a variant that keeps the order.
std::string edit_code(const Variant& variant, const std::string& /*between_blocks*/) {
  if (variant.order != BlockOrder::strips) {
    const auto [x, y, z] = axes_of(variant.order);
    return fmt::format("  uint3 block = {{blockIdx.{}, blockIdx.{}, blockIdx.{}}};\n", "xyz"[x], "xyz"[y],
                       "xyz"[z]);
  }
  const bool shares_rows = variant.coarsening != Coarsening::none && variant.axis == 1;
  return fmt::format(
      "  uint3 block = {{blockIdx.x / {0}, blockIdx.y * {0} + blockIdx.x % {0}, blockIdx.z}};\n"
      "  if (block.y >= {1}) return;\n",
      kStripRows,
      shares_rows ? fmt::format("(grid.y + {}) / {}", variant.factor - 1, variant.factor) : "grid.y");
}

}  // namespace
}  // namespace reorder

const Transform kReorder{"reorder",
                         reorder::is_in,
                         reorder::add_candidates,
                         reorder::is_legal,
                         reorder::assumes_race_freedom,
                         reorder::rewrite,
                         reorder::describe,
                         reorder::launch_code,
                         reorder::edit_code};

}  // namespace ubench
