#include "ubench/compile/compile_cache.hpp"

#include <algorithm>
#include <optional>

#include "ubench/base/error.hpp"
#include "ubench/base/files.hpp"
#include "ubench/base/hash.hpp"

// An entry is fields that each end in a NUL: a digest of the rest, a path and a digest for each input, an
// empty field, the absent paths, another empty field and the log. The output follows.

namespace ubench {
namespace {

namespace fs = std::filesystem;

std::string_view take_field(std::string_view& rest) {
  const std::string_view field = rest.substr(0, rest.find('\0'));
  rest.remove_prefix(std::min(field.size() + 1, rest.size()));
  return field;
}

std::optional<Compiled> look_up(const fs::path& file) try {
  const std::string entry = read_file(file);
  std::string_view rest = entry;
  if (const std::string_view stored = take_field(rest); stored != digest(rest)) return std::nullopt;
  Compiled result;
  for (std::string_view input = take_field(rest); !input.empty(); input = take_field(rest)) {
    if (take_field(rest) != digest(read_file(input))) return std::nullopt;
    result.inputs.emplace_back(input);
  }
  for (std::string_view path = take_field(rest); !path.empty(); path = take_field(rest)) {
    if (std::error_code unreadable; fs::exists(result.absent.emplace_back(path), unreadable))
      return std::nullopt;
  }
  result.log = take_field(rest);
  result.output = rest;
  return result;
} catch (const InputError&) {
  return std::nullopt;  // The entry or one of its inputs is not there.
}

void store(const fs::path& file, const Compiled& result, fs::file_time_type started) try {
  std::string entry;
  for (const fs::path& input : result.inputs) {
    entry += input.string() + '\0' + digest(read_file(input)) + '\0';
    if (fs::last_write_time(input) >= started) return;  // The compiler may have read it before the change.
  }
  entry += '\0';
  for (const fs::path& path : result.absent) entry += path.string() + '\0';
  entry += '\0' + result.log + '\0' + result.output;
  fs::create_directories(file.parent_path());
  write_file(file, digest(entry) + '\0' + entry);
} catch (const std::runtime_error&) {
  return;  // Without a cache the next run compiles again.
}

}  // namespace

Compiled cached(std::string_view recipe, const std::function<Compiled()>& compile) {
  const fs::path folder = user_folder("XDG_CACHE_HOME", ".cache");
  if (folder.empty()) return compile();
  // A write lists its folder, so there are many. Entries of another layout have another ending.
  const std::string name = digest(recipe);
  const fs::path file = folder / name.substr(0, 2) / (name + ".2");
  if (std::optional<Compiled> found = look_up(file)) return std::move(*found);
  const fs::file_time_type started = fs::file_time_type::clock::now();
  Compiled result = compile();
  store(file, result, started);
  return result;
}

}  // namespace ubench
