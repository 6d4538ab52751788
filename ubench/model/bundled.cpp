#include "ubench/model/bundled.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <numeric>
#include <utility>

#include "ubench/base/error.hpp"
#include "ubench/base/files.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/model/estimate.hpp"
#include "ubench/model/model_file.hpp"

namespace ubench {
namespace {

std::string as_id(std::string_view name) {
  std::string id = lower_case(trim(name));
  std::erase_if(id, [](char letter) { return letter == ' ' || letter == '-' || letter == '_'; });
  for (const std::string_view brand : {"nvidia", "geforce", "tesla", "quadro"}) {
    if (id.starts_with(brand)) id.erase(0, brand.size());
  }
  return id;
}

/// Empty if the model is damaged, so that the others can still be found.
std::string product_name(const BundledModel& model) try {
  return load_model(model).device.name;
} catch (const InputError&) {
  return {};
}

const BundledModel* named_model(const std::string& id, std::span<const BundledModel> bundled) {
  auto found = std::ranges::find(bundled, id, [](const BundledModel& model) { return as_id(model.id); });
  if (found == bundled.end())
    found =
        std::ranges::find(bundled, id, [](const BundledModel& model) { return as_id(product_name(model)); });
  return found == bundled.end() ? nullptr : &*found;
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t at = 1; at < row.size(); ++at)
      diagonal = std::exchange(
          row[at], std::min({row[at] + 1, row[at - 1] + 1, diagonal + (letter == b[at - 1] ? 0 : 1)}));
  }
  return row.back();
}

/// For a name that looks like a product's. Another card of a family, such as "H100 PCIe", holds its id.
std::string suggestion_for(const std::string& name, std::span<const BundledModel> bundled) {
  const std::string wanted = as_id(name);
  if (bundled.empty() || wanted.size() > 60 || wanted.find_first_of("./") != std::string::npos ||
      wanted.find_first_of("0123456789") == std::string::npos)
    return "";
  const std::string_view nearest =
      std::ranges::min(bundled, {}, [&](const BundledModel& model) {
        const std::string id = as_id(model.id);
        const std::size_t place = wanted.find(id);
        const bool ends_word = std::ranges::any_of(
            split(name, " -_"), [&](std::string_view word) { return as_id(word).ends_with(id); });
        const bool is_part =
            ends_word || (place != std::string::npos &&
                          std::isdigit(static_cast<unsigned char>(wanted[place + id.size()])) == 0);
        // Letters and first digits name a generation, so of equals the one that starts alike wins.
        return std::tuple(!is_part, edit_distance(wanted, id),
                          wanted.end() - std::ranges::mismatch(id, wanted).in2);
      }).id;
  return fmt::format(
      ". The nearest name is {0}; `ubench estimate {0} --set sm_count=N -o FILE` adapts it, and `ubench "
      "profile` measures a card",
      nearest);
}

/// Null if the name is a file's. `what` words the error.
const BundledModel* find_bundled(const std::string& name_or_path, std::span<const BundledModel> bundled,
                                 std::string_view what) {
  // A folder named h100, as `profile -o h100` makes, must not hide the bundled model.
  std::error_code failure;
  const std::filesystem::file_status status = std::filesystem::status(name_or_path, failure);
  if (exists(status) && !is_directory(status)) return nullptr;
  if (const BundledModel* model = named_model(as_id(name_or_path), bundled)) return model;
  std::vector<std::string> ids;
  for (const BundledModel& model : bundled) ids.emplace_back(model.id);
  throw InputError(fmt::format("'{0}' is neither a {1} file ({2}) nor a bundled {1} ({3}){4}", name_or_path,
                               what, failure ? failure.message() : "it is a folder",
                               ids.empty() ? "this build has none" : join(ids),
                               what == "model" ? suggestion_for(name_or_path, bundled) : ""));
}

}  // namespace

Model load_model(const BundledModel& bundled) {
  const std::string source = fmt::format("the bundled model {}", bundled.id);
  return bundled.is_description ? estimate_device(bundled.text, source).model
                                : model_from_text(bundled.text, source);
}

Model load_model(const std::string& name_or_path, std::span<const BundledModel> bundled) {
  const BundledModel* found = find_bundled(name_or_path, bundled, "model");
  return found != nullptr ? load_model(*found) : model_from_text(read_file(name_or_path), name_or_path);
}

std::string load_model_or_description(const std::string& name_or_path) {
  const BundledModel* found = find_bundled(name_or_path, bundled_models(), "model");
  return found != nullptr ? std::string(found->text) : read_file(name_or_path);
}

std::filesystem::path& installation_prefix() {
  static std::filesystem::path prefix;
  return prefix;
}

std::optional<std::filesystem::path> bundled_sweep_file(std::string_view id) {
  namespace fs = std::filesystem;
  const BundledModel* model = named_model(as_id(id), bundled_models());
  if (model == nullptr) return std::nullopt;
  const fs::path name = std::string(model->id) + ".sweep.json";
  std::error_code absent;
  const fs::path prefix = installation_prefix().empty()
                              ? fs::read_symlink("/proc/self/exe", absent).parent_path().parent_path()
                              : installation_prefix();
  for (const fs::path& folder : {prefix / "share/ubench/sweeps", fs::path(UBENCH_BUNDLED_FOLDER)}) {
    if (fs::is_regular_file(folder / name, absent)) return folder / name;
  }
  return std::nullopt;
}

std::string find_sweep(const std::string& name_or_path) {
  std::vector<BundledModel> measured;
  std::ranges::remove_copy_if(bundled_models(), std::back_inserter(measured), &BundledModel::is_description);
  const BundledModel* found = find_bundled(name_or_path, measured, "sweep");
  if (found == nullptr) return name_or_path;
  if (const auto file = bundled_sweep_file(found->id)) return file->string();
  throw InputError(
      fmt::format("the sweep of {} is not in share/ubench/sweeps; install ubench again", found->id));
}

}  // namespace ubench
