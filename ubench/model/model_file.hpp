#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "ubench/model/model.hpp"

// The model file: docs/model.schema.json defines it.

namespace ubench {

inline constexpr int kModelFormatVersion = 2;

std::string model_to_text(const Model& model);

/// Throws InputError, naming `source` and the field.
Model model_from_text(std::string_view text, const std::string& source);

void save_model(const Model& model, const std::filesystem::path& path);

}  // namespace ubench
