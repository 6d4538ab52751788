#pragma once

#include "ubench/search/answer.hpp"

namespace ubench {

/// How the answer's times were found, and how far they can be trusted.
std::string method_text(const Answer& answer);

}  // namespace ubench
