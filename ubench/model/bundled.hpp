#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "ubench/model/model.hpp"

namespace ubench {

/// One of the files ubench/model/bundled/<id>.model.json or <id>.device.json, not yet parsed.
struct BundledModel {
  std::string_view id;
  std::string_view text;
  bool is_description = false;  ///< It is estimated when loaded, so it never lags behind the predictor.
};

/// Ascending by id. The build generates its definition.
std::span<const BundledModel> bundled_models();

Model load_model(const BundledModel& bundled);

/// A file if one has this path, and otherwise a bundled id in any case and spacing, or a bundled device's
/// name as nvidia-smi prints it: "H100", "GTX 480", "NVIDIA A100-SXM4-80GB". Throws InputError, which lists
/// the ids if there is neither.
Model load_model(const std::string& name_or_path, std::span<const BundledModel> bundled = bundled_models());

/// The text of a model or of a device's description, found in the same way.
std::string load_model_or_description(const std::string& name_or_path);

/// The folder that holds share/ubench. Set it if that is not the one above the running program's.
std::filesystem::path& installation_prefix();

/// The sweep that a bundled model was fitted to. It is too large to build in, so it is looked for in the
/// installation and then in the source tree.
std::optional<std::filesystem::path> bundled_sweep_file(std::string_view id);

/// The path of a sweep that is named as `load_model` takes a model.
std::string find_sweep(const std::string& name_or_path);

}  // namespace ubench
