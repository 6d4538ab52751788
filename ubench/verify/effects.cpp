#include "ubench/verify/effects.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "ubench/messages/refusal.hpp"

namespace ubench {
namespace {

using Stores = std::span<const Effects::Store>;

Stores stores_in(const Effects& effects, int region) {
  const auto from = [&](int number) {
    const std::uint64_t start = number == 0 ? 0 : AddressSpace::base(number) - AddressSpace::base(1) / 2;
    return std::ranges::lower_bound(effects.stores, start, {}, &Effects::Store::address);
  };
  return {from(region), from(region + 1)};
}

std::optional<Code> other_addresses(Stores expected, Stores tried) {
  const auto covered = [](Stores stores) {
    std::vector<std::pair<std::uint64_t, std::uint64_t>> runs;
    for (const Effects::Store& store : stores) {
      if (runs.empty() || runs.back().second < store.address) runs.emplace_back(store.address, 0);
      runs.back().second = std::max(runs.back().second, store.address + store.bytes);
    }
    return runs;
  };
  const auto wanted = covered(expected);
  const auto got = covered(tried);
  if (wanted == got) return std::nullopt;
  const auto [want, have] = std::ranges::mismatch(wanted, got);
  const bool lacks = have == got.end() ||
                     (want != wanted.end() &&
                      (want->first != have->first ? want->first < have->first : want->second > have->second));
  return lacks ? Wrong::skips_stores : Wrong::stores_elsewhere;
}

double mean_magnitude(ScalarType type, Stores stores) {
  double total = 0;
  for (const Effects::Store& store : stores) {
    if (const double number = decode(type, store.bits); std::isfinite(number)) total += std::abs(number);
  }
  return total / static_cast<double>(stores.size());
}

/// Floats may differ by far more than a reordered sum does, so that rounding is never called wrong.
bool has_other_values(ScalarType type, Stores expected, Stores tried) {
  if (!std::ranges::equal(expected, tried, {}, &Effects::Store::address, &Effects::Store::address))
    return false;
  const double tolerance = size_of(type) == 2 ? 0.05 : 1e-3;
  const double scale = is_float(type) ? mean_magnitude(type, expected) : 0;
  return !std::ranges::equal(expected, tried, [&](const Effects::Store& a, const Effects::Store& b) {
    if (a.bits == b.bits || !is_float(type) || b.bytes < size_of(type)) return a.bits == b.bits;
    for (int shift = 0; shift < 8 * b.bytes; shift += 8 * size_of(type)) {
      const double one = decode(type, a.bits >> shift);
      const double other = decode(type, b.bits >> shift);
      if (std::isnan(one) != std::isnan(other) ||
          std::abs(one - other) > tolerance * std::max(std::abs(one), scale))
        return false;
    }
    return true;
  });
}

}  // namespace

std::optional<Diagnostic> new_fault(const Faults& faults, const Faults& tolerated) {
  for (const auto& [fault, bytes] : faults) {
    if (const auto known = tolerated.find(fault); known == tolerated.end() || known->second < bytes)
      return fault;
  }
  return std::nullopt;
}

bool stores_only_in(const Effects& effects, const std::set<int>& regions) {
  std::size_t inside = 0;
  for (const int number : regions) inside += stores_in(effects, number).size();
  return inside > 0 && inside == effects.stores.size();
}

std::optional<Diagnostic> difference(const Effects& reference, const Effects& tried,
                                     const AddressSpace& memory, const std::set<int>& per_block) {
  for (int number = 0; number < memory.regions(); ++number) {
    if (per_block.contains(number)) continue;
    const Region& region = memory[number];
    const Stores expected = stores_in(reference, number);
    const Stores found = stores_in(tried, number);
    if (const auto code = other_addresses(expected, found)) return Diagnostic(*code, region.name);
    if (!reference.has_made_up_bits && !tried.has_made_up_bits &&
        has_other_values(region.buffer ? region.buffer->type : ScalarType::u32, expected, found))
      return Diagnostic(Wrong::stores_other_values, region.name);
  }
  if (reference.stores.empty() && !std::ranges::includes(tried.deciding_loads, reference.deciding_loads))
    return Wrong::skips_loads;
  return std::nullopt;
}

}  // namespace ubench
