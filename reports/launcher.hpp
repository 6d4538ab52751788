#pragma once

#include "geometry/config.hpp"
#include "ubench/kernel/variant_offer.hpp"

namespace ubench {

/// C++11 in the namespace `name`::variant, which holds the variant's PTX and launches it. Where a grid is too
/// large for the variant, or what it assumes does not hold, that launches the kernel as it is written. An
/// empty name is made from the kernel's. Throws InputError if it is not an identifier. Unless the code sees
/// the shipped launch, sizes that its proof does not cover are refused.
std::string launcher_code(const VariantOffer& offer, const std::string& name = {}, bool is_as_shipped = true);

/// The same for any code. It checks no assumption, and refuses a grid that is too large.
std::string launcher_code(const Kernel& code, const Config& config, const std::string& name = {});

}  // namespace ubench
