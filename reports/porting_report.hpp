#pragma once

#include "ubench/search/predicted_times.hpp"

namespace ubench {

// What `ubench compare --kernel` prints.
std::string porting_text(const Porting& porting);
std::string porting_json(const Porting& porting);

}  // namespace ubench
