#include "ubench/model/device_model.hpp"

#include <fmt/format.h>

#include <cmath>

#include "ubench/base/error.hpp"
#include "ubench/base/files.hpp"
#include "ubench/model/bundled.hpp"
#include "ubench/model/model_file.hpp"
#include "ubench/sweep/profile.hpp"

namespace ubench {
namespace {

std::filesystem::path kept_file(const DeviceInfo& device) {
  const std::filesystem::path folder = user_folder("XDG_DATA_HOME", ".local/share");
  return folder.empty() ? folder : folder / (device_slug(device.name) + ".model.json");
}

double apart(double a, double b) { return std::abs(std::log((a + 1) / (b + 1))); }

double distance(const DeviceInfo& a, const DeviceInfo& b) {
  const auto bandwidth_per_sm = [](const DeviceInfo& some) {
    return some.peak_dram_gb_s() / some.limits.sm_count;
  };
  const bool has_same_sm =
      a.limits.compute_major == b.limits.compute_major && a.limits.compute_minor == b.limits.compute_minor;
  return (has_same_sm ? 1 : 2) + std::abs(a.limits.compute_major - b.limits.compute_major) +
         apart(bandwidth_per_sm(a), bandwidth_per_sm(b)) +
         apart(static_cast<double>(a.l2_bytes), static_cast<double>(b.l2_bytes));
}

ChosenModel described(Model model, std::string_view id, bool is_own) {
  const bool is_estimated = model.provenance == Provenance::estimated;
  return {std::move(model),
          fmt::format("{}, {}{}{}", id,
                      is_own ? "the bundled model of this product" : "the nearest bundled model",
                      is_estimated ? ", estimated" : "",
                      is_own && !is_estimated ? "" : "; `ubench profile` makes one of this device")};
}

}  // namespace

bool stands_for_device(const SweepOptions& options) {
  return !options.quick && options.shapes == SweepOptions{}.shapes &&
         options.cache == CacheState::back_to_back;
}

std::filesystem::path keep_device_model(const Model& model) {
  std::filesystem::path file = kept_file(model.device);
  if (file.empty()) throw Error("neither HOME nor XDG_DATA_HOME is set");
  require_writable_folder(file.parent_path());
  save_model(model, file);
  return file;
}

std::optional<ChosenModel> bundled_model_of(std::string_view product) {
  for (const BundledModel& bundled : bundled_models()) {
    if (bundled.text.find(product) == std::string_view::npos) continue;
    if (Model model = load_model(bundled); model.device.name == product)
      return described(std::move(model), bundled.id, true);
  }
  return std::nullopt;
}

ChosenModel model_for(const DeviceInfo& device) {
  if (const std::filesystem::path file = kept_file(device); std::filesystem::exists(file))
    return {load_model(file.string()), fmt::format("{}, the saved profile of this device", file.string())};
  if (std::optional<ChosenModel> own = bundled_model_of(device.name)) return *std::move(own);
  std::optional<ChosenModel> nearest;
  for (const BundledModel& bundled : bundled_models()) {
    Model model = load_model(bundled);
    if (!nearest || distance(model.device, device) < distance(nearest->model.device, device))
      nearest = described(std::move(model), bundled.id, false);
  }
  if (!nearest)
    throw InputError(fmt::format(
        "there is no model of the {}; run `ubench profile`, or name one with --model", device.name));
  return *std::move(nearest);
}

ChosenModel measured_model_of(const DeviceInfo& device) {
  if (std::optional<ChosenModel> own = bundled_model_of(device.name);
      own && own->model.provenance != Provenance::estimated)
    return *std::move(own);
  if (std::filesystem::exists(kept_file(device))) return model_for(device);
  throw InputError(
      fmt::format("there is no measured model of the {}; run `ubench profile` on a good one, and give its "
                  "model as --model",
                  device.name));
}

}  // namespace ubench
