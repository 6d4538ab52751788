#include "ubench/verify/proof/sizes.hpp"

namespace ubench::symbolic {
namespace {

constexpr Traits kOfIndex = trait::kThread | trait::kBlock | trait::kCounters | trait::kCarried;

/// Whether a size that goes in is still a size when it comes out.
bool passes_sizes(const Terms& terms, Term term, bool is_address) {
  const Node& node = terms[term];
  if (node.kind == Kind::operation) {
    const Operation& operation = terms.operation(node.tag);
    return operation.compute != nullptr || (is_address && operation.algebra == Algebra::bit_and);
  }
  return node.kind == Kind::after || (node.kind >= Kind::sum && node.kind <= Kind::maximum &&
                                      (is_address || node.kind != Kind::remainder));
}

}  // namespace

std::map<ArgumentField, Wide> find_sizes(const Terms& terms, const FamilyRun& run) {
  std::vector<Term> addresses;
  std::vector<Term> all;
  for (const Event& event : run.summary.events) {
    addresses.push_back(event.address);
    all.insert(all.end(), {event.path, event.address, event.value});
  }
  for (const LoopSummary& loop : run.summary.loops) all.push_back(loop.definition);
  std::vector<Term> bounds;
  terms.visit(all, kOfIndex | trait::kScalar, [&](Term term) {
    const Kind kind = terms[term].kind;
    if ((kind == Kind::nonnegative && terms.has(term, kOfIndex)) ||
        (kind == Kind::zero && terms.has(term, trait::kCounters)))
      bounds.push_back(terms[term].operands[0]);
    return true;
  });

  std::map<ArgumentField, Wide> sizes;
  for (const bool is_address : {true, false}) {
    terms.visit(is_address ? addresses : bounds, trait::kScalar, [&](Term term) {
      if (const auto found = run.host.scalars().find(term); found != run.host.scalars().end())
        sizes[found->second.field] = found->second.given;
      return passes_sizes(terms, term, is_address);
    });
  }
  return sizes;
}

SizeRanges size_ranges(const std::map<ArgumentField, Wide>& sizes, std::optional<std::int64_t> growth) {
  Wide largest = 0;
  for (const auto& [field, value] : sizes) largest = std::max(largest, value);
  SizeRanges ranges;
  for (const auto& [field, value] : sizes) {
    const Wide most = Range::of_width(8 * field.bytes, true).high;
    ranges[field] = !growth || value < 0 ? Range{value, value}
                                         : Range{std::min<Wide>(value, 1),
                                                 std::min((value > 0 ? value : largest) * *growth, most)};
  }
  return ranges;
}

}  // namespace ubench::symbolic
