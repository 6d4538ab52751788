#pragma once

#include "geometry/config.hpp"
#include "ubench/kernel/variant_offer.hpp"

namespace ubench {

/// C++11 in the namespace `name`::variant, which holds the variant's PTX and launches it. If a grid is too
/// large for the variant, or an assumption fails, it launches the original kernel. With other
/// values than it is specialised to, it launches the offer's general code, or else the original. An empty
/// name is made from the kernel's. Throws InputError if it is not an identifier. `is_as_shipped` says that
/// the kernel sees the shipped grid and block; if not, the launcher refuses sizes that the proof does not
/// cover, or under a grid rule of the user's leaves that to `variant_for`.
std::string launcher_code(const VariantOffer& offer, const std::string& name, bool is_as_shipped = true);

}  // namespace ubench
