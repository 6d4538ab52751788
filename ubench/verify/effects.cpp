#include "ubench/verify/effects.hpp"

#include <algorithm>
#include <span>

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

/// Compares what two launches left in one region.
class RegionComparison {
 public:
  RegionComparison(const Region& region, Stores expected, bool trusts_bits)
      : region_(&region),
        type_(region.buffer ? region.buffer->type : ScalarType::u32),
        expected_(expected),
        trusts_bits_(trusts_bits) {}

  std::optional<Diagnostic> against(Stores tried) const {
    const auto covered = [](Stores stores) {
      std::vector<std::pair<std::uint64_t, std::uint64_t>> runs;
      for (const Effects::Store& store : stores) {
        if (runs.empty() || runs.back().second < store.address) runs.emplace_back(store.address, 0);
        runs.back().second = std::max(runs.back().second, store.address + store.bytes);
      }
      return runs;
    };
    if (const auto wanted = covered(expected_), got = covered(tried); wanted != got) {
      const auto [want, have] = std::ranges::mismatch(wanted, got);
      const bool lacks = have == got.end() ||
                         (want != wanted.end() && (want->first != have->first ? want->first < have->first
                                                                              : want->second > have->second));
      return Diagnostic(lacks ? Code::skips_stores : Code::stores_elsewhere, region_->name);
    }
    if (!std::ranges::equal(expected_, tried, {}, &Effects::Store::address, &Effects::Store::address))
      return Diagnostic(Code::computed_otherwise, region_->name);
    return values_against(tried);
  }

 private:
  std::optional<Diagnostic> values_against(Stores tried) const {
    std::optional<Diagnostic> found;
    double scale = -1;
    for (std::size_t at = 0; at < tried.size(); ++at) {
      const TaggedValue a = expected_[at].value;
      const TaggedValue b = tried[at].value;
      if (a.tag == b.tag && (a.tag != 0 || a.bits == b.bits)) continue;
      if (tags::of(type_, a.bits, a.tag) == tags::of(type_, b.bits, b.tag) &&
          tried[at].bytes == size_of(type_))
        continue;
      if (scale < 0) scale = mean_magnitude();
      if (trusts_bits_ && !agree(a.bits, b.bits, tried[at].bytes, scale))
        return Diagnostic(Code::stores_other_values, region_->name);
      found = Diagnostic(Code::computed_otherwise, region_->name);
    }
    return found;
  }

  double mean_magnitude() const {
    double total = 0;
    for (const Effects::Store& store : expected_) {
      if (const double number = decode(type_, store.value.bits); std::isfinite(number))
        total += std::abs(number);
    }
    return total / static_cast<double>(expected_.size());
  }

  /// Loosely, since it only decides whether the GPU is asked. Two NaNs are no sign of agreement.
  bool agree(std::uint64_t a, std::uint64_t b, int bytes, double scale) const {
    if (!is_float(type_) || bytes < size_of(type_)) return a == b;
    const double tolerance = size_of(type_) == 2 ? 0.05 : 1e-3;
    for (int shift = 0; shift < 8 * bytes; shift += 8 * size_of(type_)) {
      const double one = decode(type_, a >> shift);
      const double other = decode(type_, b >> shift);
      const bool is_near =
          one == other || std::abs(one - other) <= tolerance * std::max(std::abs(one), scale);
      if (!is_near) return false;
    }
    return true;
  }

  const Region* region_;
  ScalarType type_;
  Stores expected_;
  bool trusts_bits_;
};

}  // namespace

std::optional<Diagnostic> new_fault(const Faults& faults, const Faults& tolerated) {
  for (const auto& [fault, bytes] : faults) {
    if (const auto known = tolerated.find(fault); known == tolerated.end() || known->second < bytes)
      return fault;
  }
  return std::nullopt;
}

std::optional<Diagnostic> difference(const Effects& reference, const Effects& tried, double blocks_ratio,
                                     const AddressSpace& memory) {
  std::optional<Diagnostic> unsure;
  bool has_extremes = false;
  for (int region = 0; region < memory.regions(); ++region) {
    auto found = RegionComparison(memory[region], stores_in(reference, region),
                                  !reference.has_made_up_bits && !tried.has_made_up_bits)
                     .against(stores_in(tried, region));
    const auto expected = reference.totals.find(region);
    const auto got = tried.totals.find(region);
    if (found && expected != reference.totals.end() && got != tried.totals.end() &&
        std::abs(static_cast<double>(expected->second.first) * blocks_ratio -
                 static_cast<double>(got->second.first)) < 0.01) {
      const bool is_extreme = reference.comparisons_with_parts && tried.comparisons_with_parts &&
                              reference.comparisons_with_parts->is_matched_by(*tried.comparisons_with_parts);
      has_extremes = has_extremes || is_extreme;
      found.reset();
      if (!is_extreme && expected->second.second != got->second.second)
        found = Diagnostic(Code::stores_other_total, memory[region].name);
    }
    if (found && gives_wrong_results(found->code)) return found;
    if (found) unsure = found;
  }
  if (!std::ranges::includes(tried.deciding_loads, reference.deciding_loads))
    return reference.stores.empty() ? Code::skips_loads : Code::decides_otherwise;
  if (!reference.comparisons.is_matched_by(tried.comparisons) && !has_extremes)
    return unsure.value_or(Code::decides_otherwise);
  return unsure;
}

}  // namespace ubench
