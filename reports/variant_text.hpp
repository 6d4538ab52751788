#pragma once

// A variant in words, and as an edit to paste into the source.

#include <span>

#include "ubench/base/json.hpp"
#include "ubench/kernel/variant_offer.hpp"

namespace ubench {

/// A sentence for each change.
std::vector<std::string> variant_changes(const Variant& variant);

/// "argument 3 is 4096; argument 1 is aligned to 16 bytes": what a specialised launch's arguments and grid
/// must be. Empty if any will do.
std::string specialisation_needs(const Launch& launch);

/// The pieces of an edit, each empty if it is not needed.
struct VariantEdit {
  std::string helper;     ///< Goes above the kernel.
  std::string attribute;  ///< Goes before the kernel's name.
  std::string parameter;  ///< Comes after its others.
  std::string before_body;
  std::string after_body;
  std::string launch;     ///< With the attributes to set first.
  std::string constants;  ///< A comment that names what to make template parameters.
};

/// The offer must have no `why_no_edit`. `names` are those of the kernel's parameters, where they are known.
VariantEdit variant_edit(const VariantOffer& offer, std::span<const std::string> names = {});

/// The calls that come before the launch. `shared_bytes` is an expression.
std::string attribute_lines(const Launch& launch, std::string_view name, std::string_view shared_bytes);
/// Whether the kernel has `__launch_bounds__`, which the edit must remove.
bool drops_launch_bounds(const VariantOffer& offer);
/// The pieces around a kernel of this name.
std::string edit_text(const VariantOffer& offer, const VariantEdit& edit, std::string_view name);
Json edit_json(const VariantEdit& edit, const std::string& text);

/// `provenance` is "measured", "predicted" or "estimated".
std::string variant_text(const KernelJob& job, const VariantOffer& offer, std::string_view provenance);
/// Null without an offer.
Json variant_json(const KernelJob& job, const std::optional<VariantOffer>& offer);

}  // namespace ubench
