#pragma once

// What `ubench check` prints.

#include "ubench/base/json.hpp"
#include "ubench/compare/card_check.hpp"

namespace ubench {

/// `model` says what the card was held against.
std::string card_check_text(const CardCheck& check, std::string_view model);
Json card_check_json(const CardCheck& check, std::string_view model);

}  // namespace ubench
