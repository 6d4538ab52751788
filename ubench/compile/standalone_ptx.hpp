#pragma once

// Whoever loads emitted PTX assembles it with ptxas's defaults, so it must carry the options itself.

#include <string>
#include <vector>

namespace ubench {

/// Those of the options that no PTX can carry, such as "dlcm=cg".
std::vector<std::string> options_lost_in_ptx(const std::vector<std::string>& nvcc_options);

/// PTX that assembles by default as `ptx` does with the other options.
std::string standalone_ptx(std::string ptx, const std::string& entry,
                           const std::vector<std::string>& nvcc_options);

}  // namespace ubench
