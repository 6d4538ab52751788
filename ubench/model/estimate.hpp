#pragma once

// A model of a device that was never measured, from a description of it: docs/comparing.md.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ubench/model/model.hpp"

namespace ubench {

struct DescribedFigure {
  std::string name;
  std::string value;  ///< As JSON.
  std::string source;
};

struct Estimate {
  Model model;
  std::vector<DescribedFigure> figures;
};

/// Each of `changes` is NAME=VALUE, and replaces or adds a figure. Throws InputError, naming `source` and the
/// figure.
Estimate estimate_device(std::string_view description, const std::string& source,
                         std::span<const std::string> changes = {});

/// From a description or a model, each in a file or bundled.
Estimate estimate_named(const std::string& name_or_path, std::span<const std::string> changes);

}  // namespace ubench
