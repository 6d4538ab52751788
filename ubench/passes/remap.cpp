// The remapped launch. Each thread takes its index in the whole grid from the real launch, leaves if the
// shipped launch has no such thread, and derives `threadIdx`, `blockIdx` and `blockDim` as shipped.

#include <fmt/core.h>

#include <algorithm>

#include "geometry/shape.hpp"
#include "ubench/passes/divide.hpp"
#include "ubench/passes/transform.hpp"

namespace ubench {
namespace remap {
namespace {

using namespace ptx;

bool is_in(const Variant& variant) { return variant.remap.has_value(); }

void add_candidates(const StartingPoint& from, std::vector<Variant>& variants) {
  if (!from.variant.empty()) return;
  for (const Shape block : from.other_blocks) {
    if (block != from.block) variants.push_back({.remap = Remap{from.block, block}});
  }
}

bool is_legal(const KernelFacts& kernel, const Variant& variant, Shape block) {
  return !kernel.hazards.sees_real_block && block == variant.remap->block;
}

bool assumes_race_freedom(const Variant& variant) {
  return !keeps_warps(variant.remap->shipped, variant.remap->block);
}

/// ptxas would work out an approximate function of a constant itself, to other bits than the GPU does.
bool approximates_block_size(const Function& function) {
  const KernelInfo code(function);
  for (int at = 0; const Instruction& one : function.instructions) {
    const Sources sources = code.uniformity().of_instruction[at++];
    if (one.is_approximate() && (sources & all_axes(kNtid)) != 0) return true;
  }
  return false;
}

void rewrite(Rewriting& kernel, const Variant& variant) {
  kernel.dropped.insert({".reqntid", ".maxntid", ".minnctapersm"});
  const Shape shipped = variant.remap->shipped;
  const bool hides_sides = approximates_block_size(kernel.function);
  Builder out(kernel.function);
  Operand is_beyond;
  Operand thread = literal(0);  // In the shipped block, counted through.
  for (int axis = 2; axis >= 0; --axis) {
    if (!variant.remap->changes(axis)) continue;
    const Operand side = literal(shipped[axis]);
    const Operand index = out.compute(
        "mad.lo.u32",
        {out.read(Special::ctaid, axis), out.read(Special::ntid, axis), out.read(Special::tid, axis)});
    const Operand block = integer_quotient(out, Type::u32, index, static_cast<std::uint64_t>(shipped[axis]));
    const Operand within = out.compute("sub.u32", {index, out.compute("mul.lo.u32", {block, side})});
    const Operand blocks = out.grid_word(axis);
    const Operand is_past = out.compute("setp.ge.u32", {block, blocks});
    is_beyond = is_beyond.is_register() ? out.compute("or.pred", {is_beyond, is_past}) : is_past;
    if (kernel.hazards->reads_lane) thread = out.compute("mad.lo.u32", {thread, side, within});
    out.substitute(Special::tid, axis, within);
    out.substitute(Special::ctaid, axis, block);
    // No grid has a side with its top bit set.
    const Operand zero = hides_sides ? out.compute("shr.u32", {blocks, literal(31)}) : literal(0);
    out.substitute(Special::ntid, axis, out.compute("add.u32", {zero, side}));
  }
  if (kernel.hazards->reads_lane)
    out.substitute(Special::laneid, 0, out.compute("and.b32", {thread, literal(kWarpSize - 1)}));
  if (is_beyond.is_register()) out.jump(Builder::end(), is_beyond);
  out.add_body();
  out.finish();
}

std::string describe(const Variant& variant) {
  const int rank = std::max(rank_of(variant.remap->block), rank_of(variant.remap->shipped));
  return fmt::format("The threads run in blocks of {}, and the code still sees its blocks of {}.",
                     to_string(variant.remap->block, rank), to_string(variant.remap->shipped, rank));
}

std::string launch_code(const Variant& variant) {
  std::string code;
  for (int axis = 0; axis < 3; ++axis) {
    if (variant.remap->changes(axis))
      code += fmt::format("  sides[{0}] = detail::cdiv(sides[{0}] * {1}, {2});\n", axis,
                          variant.remap->shipped[axis], variant.remap->block[axis]);
  }
  return code;
}

std::string edit_code(const Variant& variant, const std::string& /*between_blocks*/) {
  const auto [shipped, block] = *variant.remap;
  std::string code = fmt::format(
      "template <class Body>\n"
      "__device__ __forceinline__ void as_shipped(dim3 grid, uint3 block, Body body) {{\n"
      "  const dim3 shipped({}, {}, {});\n"
      "  const uint3 at = {{block.x * {} + threadIdx.x, block.y * {} + threadIdx.y, block.z * {} + "
      "threadIdx.z}};\n"
      "  const uint3 own = {{at.x / shipped.x, at.y / shipped.y, at.z / shipped.z}};\n"
      "  if (own.x >= grid.x || own.y >= grid.y || own.z >= grid.z) return;\n"
      "  body(uint3{{at.x % shipped.x, at.y % shipped.y, at.z % shipped.z}}, own, shipped, grid);\n"
      "}}\n",
      shipped.x, shipped.y, shipped.z, block.x, block.y, block.z);
  if (variant.coarsening == Coarsening::none && variant.order == BlockOrder::rows) return code;
  const auto side = [&](int axis) {
    return fmt::format("(grid.{} * {} + {}) / {}", kAxisNames.at(axis), variant.remap->shipped[axis],
                       variant.remap->block[axis] - 1, variant.remap->block[axis]);
  };
  return code +
         fmt::format(
             "\n__host__ __device__ inline dim3 remapped(dim3 grid) {{\n  return dim3({}, {}, {});\n}}\n",
             side(0), side(1), side(2));
}

}  // namespace
}  // namespace remap

const Transform kRemap{
    "remap",        remap::is_in,    remap::add_candidates, remap::is_legal, remap::assumes_race_freedom,
    remap::rewrite, remap::describe, remap::launch_code,    remap::edit_code};

}  // namespace ubench
