#pragma once

#include "ubench/search/answer.hpp"

namespace ubench {

/// Which block was taken to be right, and whether only the best's is.
std::vector<Diagnostic> findings_of(const DeviceAnswer& answer);

}  // namespace ubench
