#pragma once

#include "geometry/variant.hpp"
#include "ubench/base/json.hpp"

namespace ubench {

/// Only the changes that it makes.
void to_json(Json& json, const Variant& variant);
Variant read_variant(const Field& field);

void to_json(Json& json, const Specialisation& known);
Specialisation read_specialisation(const Field& field);
void to_json(Json& json, const FixedValue& value);
FixedValue read_fixed_value(const Field& field);
/// Arguments are counted from 1.
void to_json(Json& json, const ArgumentField& field);
ArgumentField read_argument_field(const Field& field);

}  // namespace ubench
