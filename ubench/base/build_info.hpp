#pragma once

#include <string>

namespace ubench {

/// Which ubench made a measurement.
struct BuildInfo {
  std::string version;
  std::string toolkit;      ///< nvcc's version.
  std::string compiler;     ///< The host compiler and its version.
  std::string binary_hash;  ///< Of the running program, so it changes with any probe or flag.

  friend bool operator==(const BuildInfo&, const BuildInfo&) = default;
};

std::string version();
BuildInfo this_build();

}  // namespace ubench
