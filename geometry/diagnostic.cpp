#include "geometry/diagnostic.hpp"

#include <tuple>

namespace ubench {

bool Diagnostic::operator==(const Diagnostic& other) const {
  return code == other.code && data == other.data;
}

std::partial_ordering Diagnostic::operator<=>(const Diagnostic& other) const {
  return std::tie(code, data) <=> std::tie(other.code, other.data);
}

}  // namespace ubench
