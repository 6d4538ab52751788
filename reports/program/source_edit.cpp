#include "reports/program/source_edit.hpp"

#include <fmt/format.h>

#include "reports/launch_text.hpp"
#include "reports/verdict_text.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/compile/kernel_name.hpp"
#include "ubench/kernel/expression.hpp"

namespace ubench {
namespace {

constexpr std::size_t kMostNamedValues = 4;

/// C++ for each side of a grid. No operator that binds less than `*` is outside brackets.
using Sides = std::array<std::string, 3>;

Sides sides_named(std::string_view grid) {
  return {fmt::format("{}.x", grid), fmt::format("{}.y", grid), fmt::format("{}.z", grid)};
}

/// The blocks of `to` points that cover `side` blocks of `from`.
std::string rescaled(const std::string& side, std::int64_t from, std::int64_t to) {
  if (from % to == 0) return from == to ? side : fmt::format("{} * {}", side, from / to);
  return fmt::format("({} + {}) / {}", rescaled(side, from, 1), to - 1, to);
}

std::string grid_expression(const Sides& sides) {
  return sides == sides_named("grid") ? "grid" : fmt::format("dim3({})", fmt::join(sides, ", "));
}

/// As `launched_grid`.
Sides launched_sides(const VariantOffer& offer, Sides sides) {
  const Variant& variant = offer.config.settings.variant;
  for (int axis = 0; axis < 3 && variant.remap; ++axis)
    sides[axis] = rescaled(sides[axis], variant.remap->shipped[axis], variant.remap->block[axis]);
  std::string& coarse = sides.at(variant.axis);
  coarse = offer.is_persistent && variant.order == BlockOrder::rows
               ? fmt::format("min({}, {}u)", coarse, offer.launch().grid[variant.axis])
               : rescaled(coarse, 1, variant.factor);
  if (variant.order == BlockOrder::strips)
    return {rescaled(sides[0], kStripRows, 1), rescaled(sides[1], 1, kStripRows), sides[2]};
  const auto [x, y, z] = axes_of(variant.order);
  return {sides[x], sides[y], sides[z]};
}

/// The grid that the kernel's own code sees, by the rule that `infer_rule` wrote for it.
class KernelGrid {
 public:
  KernelGrid(const LaunchShape& shipped, const VariantOffer& offer)
      : kernel_(&offer.code.kernel), config_(offer.config.as_written()), shipped_(shipped) {
    const Grid wanted = offer.launch().kernel_grid;
    is_shipped = config_.block == shipped.block && wanted == shipped.grid;
    if (is_shipped) return;
    std::vector<std::string> rule = grid_rule(*kernel_);
    for (int axis = 0; axis < std::ssize(rule); ++axis) sides[axis] = side(rule[axis], axis, wanted[axis]);
  }

  bool is_shipped = true;  ///< With the shipped block.
  Sides sides = sides_named("grid");
  std::string preamble;  ///< The lines that name what else they read.

 private:
  std::int64_t value_at(std::string_view text, Shape block) const {
    const Config config(block, config_.settings);
    return evaluate_with(text, "the launch rule",
                         launch_variables(kernel_->extent, config, kernel_->rule.sms));
  }

  std::string side(std::string_view rule, int axis, std::int64_t wanted) {
    if (rule.starts_with("min(")) {
      const std::vector<std::string_view> bounds = split_list(rule.substr(4, rule.size() - 5), "(", ")");
      if (value_at(bounds.at(0), config_.block) == wanted) return side(bounds[0], axis, wanted);
      preamble +=
          "int device = 0, sms = 0;\ncudaGetDevice(&device);\n"
          "cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, device);\n";
      return rescaled("sms", wanted / kernel_->rule.sms, 1);
    }
    const std::vector<std::string_view> factors = outer_factors(rule);
    const bool is_programs = factors.size() == 1 && value_at(rule, shipped_.block) == shipped_.grid[axis];
    std::vector<std::string> parts;
    for (const std::string_view factor : factors) {
      const auto terms = factor.starts_with("cdiv(")
                             ? split_list(factor.substr(5, factor.size() - 6), "(", ")")
                             : std::vector<std::string_view>{factor, "1"};
      const std::int64_t span = value_at(terms.at(1), config_.block);
      if (is_programs) return rescaled(sides[axis], value_at(terms[1], shipped_.block), span);
      // The program's grid does not tell the size: it is fixed, or two axes are folded into it.
      const std::string size = fmt::format("size_{}", kAxisNames.at(parts.size() + axis));
      preamble += fmt::format("// {} is the size that the kernel checks its index against, {} in this run.\n",
                              size, value_at(terms[0], config_.block));
      parts.push_back('(' + rescaled(size, 1, span) + ')');
    }
    return join(parts, " * ");
  }

  static std::vector<std::string_view> outer_factors(std::string_view rule) {
    for (std::size_t at = 0, depth = 0; at < rule.size(); ++at) {
      depth += static_cast<std::size_t>(rule[at] == '(') - static_cast<std::size_t>(rule[at] == ')');
      if (depth == 0 && rule[at] == '*') return {rule.substr(0, at), rule.substr(at + 1)};
    }
    return {rule};
  }

  const Kernel* kernel_;
  Config config_;
  LaunchShape shipped_;
};

/// A replay gives a larger block more in proportion, since one launch does not show whether it needs it.
std::string shared_expression(const LaunchShape& shipped, const Config& config) {
  const int threads = std::max(config.kernel_block().threads(), shipped.block.threads());
  std::vector<std::string> terms;
  if (shipped.shared_bytes > 0) terms.push_back(rescaled("shared_bytes", threads, shipped.block.threads()));
  if (const int extra = config.settings.variant.extra_shared_bytes; extra > 0)
    terms.push_back(std::to_string(extra));
  return join(terms, " + ");
}

/// Several kernels of one file may be edited, and their helpers differ.
void name_helpers_after(const std::string& kernel, VariantEdit& edit) {
  for (std::string* text : {&edit.helper, &edit.before_body}) {
    for (const std::string_view call : {"for_each_block(", "as_shipped(", "remapped("}) {
      for (std::size_t at = 0; (at = text->find(call, at)) != std::string::npos;
           at += kernel.size() + 1 + call.size())
        text->insert(at, kernel + '_');
    }
  }
}

std::string steps_in_words(Shape shipped, const VariantOffer& offer, const VariantEdit& pieces,
                           const std::string& grid, bool shows_grid) {
  const Variant& variant = offer.config.settings.variant;
  const Shape block = offer.config.block;
  const int rank = std::max(rank_of(block), rank_of(shipped));
  std::vector<std::string> steps;
  if (!pieces.attribute.empty())
    steps.push_back(fmt::format("put {} before the kernel's name{}", pieces.attribute,
                                drops_launch_bounds(offer) ? ", in place of __launch_bounds__" : ""));
  if (const auto& known = variant.specialised) {
    std::vector<std::string> names =
        map_to_vector(known->values, [](const FixedValue& value) { return describe(value.field); });
    if (names.size() > kMostNamedValues) names = {fmt::format("{} values", names.size())};
    steps.push_back(fmt::format("make constants of {}the block{}", names.empty() ? "" : join(names) + " and ",
                                known->aligned.empty() ? "" : ", and assume aligned pointers"));
  }
  if (variant.remaps_blocks()) steps.emplace_back("wrap the body");
  const std::string in_grid = shows_grid && grid != "grid" ? grid : "";
  if (block != shipped) {
    steps.push_back(fmt::format("launch blocks of {} in place of {}{}", to_string(block, rank),
                                to_string(shipped, rank),
                                in_grid.empty() ? "" : ", in a grid of " + in_grid));
  } else if (grid != "grid") {
    steps.push_back(in_grid.empty() ? "launch another grid" : "launch a grid of " + in_grid);
  }
  if (variant.resident_blocks > 0)
    steps.push_back(fmt::format("limit an SM to {} blocks", variant.resident_blocks));
  return join(steps, "; ");
}

}  // namespace

SourceEdit source_edit(const KernelShare& kernel, const VariantOffer& offer) {
  const LaunchShape& shipped = kernel.group.key.shape;
  const Variant& variant = offer.config.settings.variant;
  const Shape block = offer.config.block;
  const bool is_template = kernel.name.ends_with('>');
  const std::string name = base_name(kernel.name);
  const std::string callee = is_template ? name + "<...>" : name;

  const KernelGrid seen(shipped, offer);
  const std::string grid = grid_expression(launched_sides(offer, seen.sides));
  const std::string shared = shared_expression(shipped, offer.config);
  const bool changes_launch =
      grid != "grid" || block != shipped.block || variant.remaps_blocks() || variant.extra_shared_bytes > 0;

  SourceEdit edit{
      variant_edit(offer), {}, seen.preamble.empty() && !variant.remaps_blocks() && !variant.specialised, {}};
  VariantEdit& pieces = edit.pieces;
  const std::string callable = callable_in(kernel.name);
  name_helpers_after(underscored(callable.empty() ? name : callable), pieces);
  const std::string attributes = attribute_lines(offer.launch(), callee, shared.empty() ? "0" : shared);
  const bool sets_attributes = !attributes.empty() && (changes_launch || variant.resident_blocks > 0);
  pieces.launch = sets_attributes ? attributes : "";
  if (changes_launch)
    pieces.launch = fmt::format(
        "// `grid` is the dim3 that you launch now with blocks of {}{}.\n{}{}{}<<<{}, {}{}>>>(...{});\n",
        to_string(shipped.block, rank_of(shipped.block)),
        shipped.shared_bytes > 0 ? ", and `shared_bytes` their dynamic shared memory" : "", seen.preamble,
        attributes, callee, grid,
        rank_of(block) == 1 ? std::to_string(block.x)
                            : fmt::format("dim3({}, {}, {})", block.x, block.y, block.z),
        shared.empty() ? "" : ", " + shared,
        variant.remaps_blocks() ? ", " + grid_expression(seen.sides) : "");
  if (is_template && !variant.code().empty())
    edit.text =
        fmt::format("// Edit a copy of the template {}, unless all its instances are to change.\n", name);
  edit.text += edit_text(offer, pieces, name);

  edit.summary = steps_in_words(shipped.block, offer, pieces, grid, edit.summary_is_whole);
  // A variant of the shipped launch is right by construction, at any size.
  const Proof* proof = offer.verdict.proof.get();
  if (!seen.is_shipped && (proof == nullptr || !proof->largest_extent)) {
    edit.summary += " (checked at this size only)";
    edit.text.insert(0, "// Its results are checked at this run's size only.\n");
  }
  if (sets_attributes || (changes_launch && !shared.empty() && shared != "shared_bytes"))
    edit.summary_is_whole = false;
  return edit;
}

}  // namespace ubench
