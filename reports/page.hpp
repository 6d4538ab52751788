#pragma once

#include <string>

#include "ubench/compare/compare.hpp"
#include "ubench/search/answer.hpp"

// One HTML file that needs no network. docs/profiling.md describes it.

namespace ubench {

/// A report on one device, or a comparison of several. It leaves shapes out to stay under 5 MB.
std::string page_html(const DeviceComparison& comparison);

/// The page of a sweep that was just made, of probes or of a user's kernel. `model` may be any device's: its
/// predictions are drawn only if it is of the same product.
std::string sweep_page_html(const Sweep& sweep, const std::optional<Model>& model);

/// Of a measured answer, with what the search left out, and what it did not verify.
std::string tune_page_html(const Answer& answer, const std::optional<Model>& model);

}  // namespace ubench
