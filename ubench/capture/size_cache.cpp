#include "ubench/capture/size_cache.hpp"

#include <nlohmann/json.hpp>

#include "ubench/base/error.hpp"
#include "ubench/base/hash.hpp"
#include "ubench/capture/private_file.hpp"
#include "ubench/capture/process_log.hpp"
#include "ubench/kernel/variant_json.hpp"

namespace ubench {
namespace {

constexpr std::string_view kRequestExtension = ".wanted";
constexpr std::string_view kSizedExtension = ".sized";

/// A line with the digest of all the rest, a line with the sizes, and then the cubin.
void write_sized(const std::filesystem::path& path, const SizedCode& code) try {
  const std::string rest = Json(code.sizes).dump() + '\n' + code.cubin;
  std::error_code left_to_the_write;
  std::filesystem::create_directories(path.parent_path(), left_to_the_write);
  // A killed program may have left it. If another is writing it now, the digest tells.
  std::filesystem::remove(path.string().append(kPartExtension), left_to_the_write);
  PrivateFile file(path);
  file.append(digest(rest) + '\n' + rest);
  file.finish();
} catch (const Error&) {
  return;  // The general variant serves those sizes.
}

std::optional<SizedCode> read_sized(const std::filesystem::path& path) try {
  const std::string text = read_file(path);
  const std::size_t first = text.find('\n');
  const std::size_t second = text.find('\n', first + 1);
  if (second == std::string::npos || text.substr(0, first) != digest(text.substr(first + 1)))
    return std::nullopt;
  const Json sizes = parse_json(text.substr(first + 1, second - first), path.string());
  return SizedCode{read_specialisation(Field(sizes, path.string())), text.substr(second + 1)};
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace

SizeCache::SizeCache(const std::filesystem::path& folder, const PlanEntry& entry)
    : folder_(folder / digest(entry.cubin + entry.recipe.value().ptx + Json(entry.variant).dump())) {}

std::filesystem::path SizeCache::file_for(const Specialisation& sizes, std::string_view extension) const {
  return folder_ / digest(Json(sizes).dump()).append(extension);
}

std::vector<std::filesystem::path> SizeCache::files(std::string_view extension) const {
  std::vector<std::filesystem::path> found;
  std::error_code absent;
  for (std::filesystem::directory_iterator next(folder_, absent), end; next != end; next.increment(absent)) {
    if (next->path().extension() == extension) found.push_back(next->path());
  }
  return found;
}

std::vector<SizedCode> SizeCache::all() const {
  std::vector<SizedCode> codes;
  for (const std::filesystem::path& path : files(kSizedExtension)) {
    if (std::optional<SizedCode> code = read_sized(path)) codes.push_back(std::move(*code));
  }
  return codes;
}

std::optional<SizedCode> SizeCache::find(const Specialisation& sizes) const {
  std::optional<SizedCode> code = read_sized(file_for(sizes, kSizedExtension));
  return code && code->sizes == sizes ? code : std::nullopt;
}

void SizeCache::ask_for(const Specialisation& sizes) const {
  write_sized(file_for(sizes, kRequestExtension), {sizes, {}});
}

std::optional<Specialisation> SizeCache::take_request() const {
  for (const std::filesystem::path& path : files(kRequestExtension)) {
    const std::optional<SizedCode> request = read_sized(path);
    if (std::error_code taken; std::filesystem::remove(path, taken) && request) return request->sizes;
  }
  return std::nullopt;
}

/// Each is loaded as a program starts, so the oldest make room.
void SizeCache::keep(const SizedCode& code) const {
  std::error_code gone;
  std::multimap<std::filesystem::file_time_type, std::filesystem::path> by_age;
  for (const std::filesystem::path& path : files(kSizedExtension))
    by_age.emplace(std::filesystem::last_write_time(path, gone), path);
  while (by_age.size() >= kMostSpecialisations)
    std::filesystem::remove(by_age.extract(by_age.begin()).mapped(), gone);
  write_sized(file_for(code.sizes, kSizedExtension), code);
}

}  // namespace ubench
