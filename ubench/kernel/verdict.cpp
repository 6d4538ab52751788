#include "ubench/kernel/verdict.hpp"

#include <algorithm>

namespace ubench {

Proof joint_proof(Proof joint, const Proof& other) {
  for (const Assumption& assumption : other.assumes) {
    if (std::ranges::count(joint.assumes, assumption) == 0) joint.assumes.push_back(assumption);
  }
  joint.is_bit_exact = joint.is_bit_exact && other.is_bit_exact;
  if (!other.largest_extent) joint.largest_extent.reset();
  if (std::optional<Extent>& most = joint.largest_extent) {
    const Extent& limit = *other.largest_extent;
    most = Extent{std::min(most->x, limit.x), std::min(most->y, limit.y), std::min(most->z, limit.z),
                  most->rank};
  }
  return joint;
}

}  // namespace ubench
