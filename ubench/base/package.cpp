#include "ubench/base/package.hpp"

#include <link.h>
#include <unistd.h>

#include <cstdlib>

#include "ubench/base/parse.hpp"

namespace ubench {

const std::filesystem::path& package_libraries() {
  static const std::filesystem::path folder = [] {
    std::filesystem::path found;
    const auto take_if_packaged = [](dl_phdr_info* library, std::size_t, void* result) {
      const std::filesystem::path parent = std::filesystem::path(library->dlpi_name).parent_path();
      if (parent.filename() != kPackageLibraries) return 0;
      std::error_code gone;
      *static_cast<std::filesystem::path*>(result) = canonical(parent, gone);
      return 1;
    };
    dl_iterate_phdr(take_if_packaged, &found);
    return found;
  }();
  return folder;
}

std::filesystem::path in_toolkit_wheels(const std::filesystem::path& file) {
  if (package_libraries().empty()) return {};
  const std::filesystem::path path = package_libraries().parent_path() / "nvidia/cu13" / file;
  return access(path.c_str(), R_OK) == 0 ? path : std::filesystem::path();
}

std::string toolkit_program(const std::string& name) {
  const std::filesystem::path packaged = in_toolkit_wheels("bin/" + name);
  if (packaged.empty()) return name;
  const char* path = std::getenv("PATH");
  for (const std::string_view folder : split(path != nullptr ? path : "", ":")) {
    if (access((std::filesystem::path(folder) / name).c_str(), X_OK) == 0) return name;
  }
  return packaged.string();
}

}  // namespace ubench
