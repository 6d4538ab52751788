#include "reports/variant_text.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "reports/launch_text.hpp"
#include "reports/numbers.hpp"
#include "reports/table.hpp"
#include "reports/verdict_text.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/kernel/declarations.hpp"
#include "ubench/kernel/source.hpp"
#include "ubench/messages/no_variant.hpp"
#include "ubench/passes/transform.hpp"
#include "ubench/sweep/kernel_json.hpp"

namespace ubench {
namespace {

/// The helper that gives the body the blocks of a coarsened or reordered launch.
std::string block_helper(const Variant& variant, const std::string& between_blocks) {
  return "template <class Body>\n__device__ __forceinline__ void for_each_block(dim3 grid, Body body) {\n" +
         kReorder.edit_code(variant, between_blocks) +
         (kCoarsen.is_in(variant) ? kCoarsen.edit_code(variant, between_blocks) : "  body(block, grid);\n") +
         "}\n";
}

/// Null for a buffer, and for a program's kernel, whose arguments are not kept.
const Value* value_passed(const Launch& launch, const ArgumentField& field) {
  const std::vector<Argument>& all = launch.arguments();
  return field.argument < all.size() ? std::get_if<Value>(&all[field.argument]) : nullptr;
}

/// As its argument's type has it, where that is unsigned.
std::string typed_text(const FixedValue& value, const Launch& launch) {
  const ArgumentField& field = value.field;
  if (value.is_float || !field.variable.empty()) return value_text(value);
  const Value* passed = value_passed(launch, field);
  if (passed == nullptr || !passed->type || !to_string(*passed->type).starts_with('u'))
    return value_text(value);
  return std::to_string(as_unsigned(value));
}

/// By its parameter's name if that is known, and else by its number.
std::string field_name(const ArgumentField& field, const Launch& launch, std::span<const std::string> names) {
  if (!field.variable.empty() || field.argument >= names.size() || names[field.argument].empty())
    return describe(field);
  const std::string& name = names[field.argument];
  const Value* passed = value_passed(launch, field);
  if (passed == nullptr || (passed->type && std::ssize(passed->bytes) == field.bytes)) return name;
  return fmt::format("the {} bytes at offset {} of {}", field.bytes, field.offset, name);
}

std::string constant_lines(const Launch& launch, std::span<const std::string> names) {
  const Specialisation& known = launch.variant.specialised.value();
  std::string text =
      "// Make these template parameters, or constexpr, and keep this kernel as it is for other values:\n";
  for (const FixedValue& value : known.values)
    text += fmt::format("//   {} = {}\n", field_name(value.field, launch, names), typed_text(value, launch));
  text += fmt::format("//   blockDim = dim3({}, {}, {})\n", known.block.x, known.block.y, known.block.z);
  if (const auto& grid = known.grid)
    text += fmt::format("//   gridDim = dim3({}, {}, {})\n", grid->x, grid->y, grid->z);
  if (known.aligned.empty()) return text;
  text += fmt::format("// Pass each of these through __builtin_assume_aligned(pointer, {}):\n",
                      kWidestAccessBytes);
  for (const ArgumentField& pointer : known.aligned)
    text += fmt::format("//   {}\n", field_name(pointer, launch, names));
  return text;
}

std::string launch_lines(const Launch& launch) {
  std::string line = launch_line(launch);
  const Grid& grid = launch.kernel_grid;
  if (launch.variant.remaps_blocks())
    line.insert(line.size() - 2, fmt::format(", dim3({}, {}, {})", grid.x, grid.y, grid.z));
  return attribute_lines(launch, launch.kernel->name, std::to_string(launch.shared_bytes)) + line + '\n';
}

/// With the parameters' names, if it needs them and the source gives them.
VariantEdit edit_for(const KernelJob& job, const VariantOffer& offer) {
  if (!offer.config.settings.variant.specialised || job.captured || is_ptx(job)) return variant_edit(offer);
  const Kernel& kernel = offer.code.kernel;
  return variant_edit(
      offer, parameter_names(kernel_declarations(users_code(job)), kernel.name, kernel.arguments.size()));
}

std::string whole_edit(const VariantOffer& offer, const VariantEdit& edit) {
  const std::string& name = offer.code.kernel.name;
  return edit_text(offer, edit, name.substr(0, name.find('<')));
}

std::string indented(std::string_view text) {
  std::string lines;
  for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos; text.remove_prefix(end + 1))
    lines += (end == 0 ? "" : "  " + printable(text.substr(0, end))) + '\n';
  return lines;
}

}  // namespace

std::vector<std::string> variant_changes(const Variant& variant) {
  std::vector<std::string> changes;
  for (const Transform* transform : transforms_in(variant)) changes.push_back(transform->describe(variant));
  return changes;
}

std::string specialisation_needs(const Launch& launch) {
  const std::optional<Specialisation>& known = launch.variant.specialised;
  if (!known) return "";
  std::vector<std::string> needs;
  for (const FixedValue& value : known->values)
    needs.push_back(fmt::format("{} is {}", describe(value.field), typed_text(value, launch)));
  for (const ArgumentField& pointer : known->aligned) needs.push_back(describe(assume::Aligned{pointer}));
  if (const std::optional<Grid>& grid = known->grid)
    needs.push_back(fmt::format("the kernel's grid is {}x{}x{}", grid->x, grid->y, grid->z));
  return join(needs, "; ");
}

VariantEdit variant_edit(const VariantOffer& offer, std::span<const std::string> names) {
  const Variant& variant = offer.config.settings.variant;
  VariantEdit edit{.launch = launch_lines(offer.launch())};
  if (kRegisterCap.is_in(variant)) edit.attribute = kRegisterCap.edit_code(variant, {});
  if (variant.specialised) edit.constants = constant_lines(offer.launch(), names);
  if (!variant.remaps_blocks()) return edit;
  const bool moves_blocks = kCoarsen.is_in(variant) || kReorder.is_in(variant);
  edit.parameter = "dim3 whole_grid";
  edit.after_body = "});";
  if (moves_blocks) edit.helper = block_helper(variant, offer.between_blocks);
  if (!kRemap.is_in(variant)) {
    edit.before_body = "for_each_block(whole_grid, [=](uint3 blockIdx, dim3 gridDim) mutable {";
    return edit;
  }
  edit.helper += (moves_blocks ? "\n" : "") + kRemap.edit_code(variant, {});
  // By reference, since a copy of a struct that is indexed at run time would go to local memory.
  edit.before_body =
      "as_shipped(whole_grid, blockIdx, [&](uint3 threadIdx, uint3 blockIdx, dim3 blockDim, dim3 gridDim) {";
  if (!moves_blocks) return edit;
  edit.before_body.insert(0, "for_each_block(remapped(whole_grid), [=](uint3 blockIdx, dim3) mutable { ");
  edit.after_body += " });";
  return edit;
}

std::string attribute_lines(const Launch& launch, std::string_view name, std::string_view shared_bytes) {
  std::string text;
  if (kResidentLimit.is_in(launch.variant))
    text +=
        fmt::format("cudaFuncSetAttribute({}, {});\n", name, kResidentLimit.edit_code(launch.variant, {}));
  if (launch.shared_bytes + launch.kernel->resources.static_shared_bytes > kDefaultSharedBytes)
    text += fmt::format("cudaFuncSetAttribute({}, cudaFuncAttributeMaxDynamicSharedMemorySize, {});\n", name,
                        shared_bytes);
  return text;
}

bool drops_launch_bounds(const VariantOffer& offer) {
  const Variant& variant = offer.config.settings.variant;
  return (kRegisterCap.is_in(variant) || variant.remap) && offer.code.kernel.resources.max_threads;
}

std::string edit_text(const VariantOffer& offer, const VariantEdit& edit, std::string_view name) {
  if (offer.config.settings.variant.code().empty()) return edit.launch;
  std::string text = edit.helper.empty() ? "" : edit.helper + '\n';
  text += edit.constants;
  text += fmt::format("__global__ void {}{}(...{})", edit.attribute.empty() ? "" : edit.attribute + ' ', name,
                      edit.parameter.empty() ? "" : ", " + edit.parameter);
  text += edit.helper.empty() ? " { ... }"
                              : fmt::format(" {{\n  {}\n    // The body, as it is.\n  {}\n}}",
                                            edit.before_body, edit.after_body);
  if (drops_launch_bounds(offer)) text += "  // Without __launch_bounds__.";
  return text + (edit.launch.empty() ? "\n" : "\n\n" + edit.launch);
}

Json edit_json(const VariantEdit& edit, const std::string& text) {
  return {{"text", text},
          {"helper", edit.helper},
          {"constants", edit.constants},
          {"attribute", edit.attribute},
          {"parameter", edit.parameter},
          {"before_body", edit.before_body},
          {"after_body", edit.after_body},
          {"launch", edit.launch}};
}

std::string variant_text(const KernelJob& job, const VariantOffer& offer, std::string_view provenance) {
  const Kernel& kernel = offer.code.kernel;
  std::string text = fmt::format("\nFaster still: {}, {} at {}, {:.2f}x the best\n",
                                 to_string(offer.config, kernel.block_rank()), provenance,
                                 format_time(offer.time_us), offer.gain);
  text += paragraph(join(variant_changes(offer.config.settings.variant), " "), 0);
  text += launch_needs(job, kernel, offer.config) + verdict_lines(offer.verdict);
  if (!offer.why_no_edit) return text + "To get it:\n\n" + indented(whole_edit(offer, edit_for(job, offer)));
  return text +
         paragraph(
             fmt::format("To get it, use `--emit header`, which holds the rewritten code and a launcher, or "
                         "`--emit ptx` or `--emit cubin`. There is no edit to paste, as {}.{}",
                         to_string(*offer.why_no_edit),
                         offer.why_no_edit->code == NoVariant::edit_is_unrolled
                             ? " `--variants source` keeps to those that have one."
                             : ""),
             0);
}

Json variant_json(const KernelJob& job, const std::optional<VariantOffer>& offer) {
  if (!offer) return {};
  const Launch launch = offer->launch();
  Json json = launch_json(offer->config, launch.grid, launch.shared_bytes);
  json.update({{"time_us", rounded(offer->time_us, 5)},
               {"gain", rounded(offer->gain)},
               {"changes", launch.variant},
               {"description", join(variant_changes(launch.variant), " ")},
               {"kernel_grid", launch.kernel_grid},
               {"define", definitions_at(job, offer->config)},
               {"registers", launch.kernel->resources.registers},
               {"entry", launch.kernel->entry},
               {"extra_arguments", extra_arguments(launch.variant, launch.kernel_grid)},
               {"edit", nullptr},
               {"no_edit_reason", offer->why_no_edit ? Json(to_string(*offer->why_no_edit)) : Json()}});
  json.update(verdict_json(offer->verdict));
  if (offer->why_no_edit) return json;
  const VariantEdit edit = edit_for(job, *offer);
  json["edit"] = edit_json(edit, whole_edit(*offer, edit));
  return json;
}

}  // namespace ubench
