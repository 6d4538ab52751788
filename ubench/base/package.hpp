#pragma once

#include <filesystem>
#include <string>
#include <string_view>

// What lies beside a ubench that came as a wheel or an archive.

namespace ubench {

/// The folder of their shared libraries. The build's run paths name it too.
inline constexpr std::string_view kPackageLibraries = "ubench.libs";

/// That folder, if this process has loaded a library from it, and else empty.
const std::filesystem::path& package_libraries();

/// A file of NVIDIA's wheels, such as "bin/nvcc", if they are installed beside ubench's. Else empty.
std::filesystem::path in_toolkit_wheels(const std::filesystem::path& file);

/// A program of the CUDA Toolkit, for `run_process`. One on PATH comes before the wheels'.
std::string toolkit_program(const std::string& name);

}  // namespace ubench
