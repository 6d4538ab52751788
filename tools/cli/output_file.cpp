#include "tools/cli/output_file.hpp"

#include <fmt/core.h>

#include "reports/table.hpp"
#include "ubench/base/error.hpp"
#include "ubench/base/files.hpp"

namespace ubench {
namespace {

namespace fs = std::filesystem;

/// The files need not exist, but their folders must.
bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code absent;
  return fs::equivalent(a, b, absent) ||
         (a.filename() == b.filename() &&
          fs::equivalent(fs::absolute(a).parent_path(), fs::absolute(b).parent_path(), absent));
}

}  // namespace

void require_output_file(std::string_view flag, const std::string& output,
                         const std::vector<std::string>& inputs) {
  std::error_code absent;
  for (const std::string& input : inputs) {
    if ((!input.empty() && input == output) || fs::equivalent(input, output, absent)) {
      throw InputError(
          fmt::format("{} {} is an input itself, which would be lost; name another file", flag, output));
    }
  }
  if (!fs::path(output).has_filename() || fs::is_directory(output, absent))
    throw InputError(fmt::format("{} '{}' must name a file", flag, output));
  if (!fs::is_directory(fs::absolute(output).parent_path(), absent))
    throw InputError(fmt::format("{} {}: there is no such folder", flag, output));
}

void prepare_output_file(std::string_view flag, const std::string& output,
                         const std::vector<std::string>& inputs) {
  const std::filesystem::path path = output;
  std::error_code absent;
  if (path.has_filename() && !is_other(path, absent)) require_writable_folder(path.parent_path());
  require_output_file(flag, output, inputs);
}

void prepare_output_files(const std::vector<OutputOption>& outputs, const std::vector<std::string>& inputs) {
  std::vector<std::pair<std::string_view, std::string>> earlier;
  for (const auto& [flag, file] : outputs) {
    if (!file) continue;
    prepare_output_file(flag, *file, inputs);
    for (const auto& [other_flag, other] : earlier) {
      if (is_same_file(other, *file))
        throw InputError(fmt::format("{} and {} name the same file; give each its own", other_flag, flag));
    }
    earlier.emplace_back(flag, *file);
  }
}

void write_output_file(const std::string& output, std::string_view contents) {
  write_file(output, contents);
  fmt::print(stderr, "Wrote {}\n", printable(output));
}

}  // namespace ubench
