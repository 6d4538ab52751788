// Blocks run backward if the launch before ran forward, so that they start on the data that it left in L2.

#include "ubench/passes/transform.hpp"

namespace ubench {
namespace alternate {
namespace {

using namespace ptx;

/// Each block of a strided variant walks the whole grid forward.
bool is_legal(const KernelFacts& /*kernel*/, const Variant& variant, Shape /*block*/) {
  return variant.coarsening != Coarsening::strided;
}

/// With every bit of the word set, `(index ^ word) + (blocks & word)` is `blocks - 1 - index`.
void rewrite(Rewriting& kernel, const Variant& /*variant*/) {
  std::vector<Variable>& parameters = kernel.function.parameters;
  parameters.push_back({"ub_direction", StateSpace::param, 4, 4});
  Builder out(kernel.function);
  const Operand word = out.parameter_word(static_cast<int>(parameters.size()) - 1);
  for (int axis = 0; axis < 3; ++axis) {
    if (!out.body_reads(Special::ctaid, axis)) continue;
    const Operand flipped = out.compute("xor.b32", {out.read(Special::ctaid, axis), word});
    const Operand end = out.compute("and.b32", {out.read(Special::nctaid, axis), word});
    out.substitute(Special::ctaid, axis, out.compute("add.u32", {flipped, end}));
  }
  out.add_body();
  out.finish();
}

}  // namespace
}  // namespace alternate

const Transform kAlternate{.name = "alternate",
                           .is_in = [](const Variant& variant) { return variant.alternates; },
                           .add_candidates =
                               [](const StartingPoint& from, std::vector<Variant>& variants) {
                                 variants.emplace_back(from.variant).alternates = true;
                               },
                           .is_legal = alternate::is_legal,
                           .assumes_race_freedom = [](const Variant&) { return true; },
                           .rewrite = alternate::rewrite,
                           .describe =
                               [](const Variant&) {
                                 return std::string(
                                     "Blocks run in the opposite order to those of the launch before, so "
                                     "they start on what is still in L2.");
                               }};

}  // namespace ubench
