#pragma once

#include "ubench/verify/flat_map.hpp"
#include "ubench/verify/tag.hpp"

namespace ubench {

/// What came of comparing tagged values with one another. A maximum that misses some elements often has the
/// right value all the same, but the largest of those that it missed is then never found smaller than
/// another.
struct ComparisonSummary {
  struct Set {
    std::size_t count = 0;
    Tag hash = 0;
    friend bool operator==(const Set&, const Set&) = default;
  };

  Tag groups = 0;  ///< Of values that were compared, directly or not.
  Set never_smaller;
  Set never_larger;

  /// For the reference's. In a maximum, which values were never the larger depends on the order.
  bool is_matched_by(const ComparisonSummary& other) const {
    return groups == other.groups &&
           (never_smaller == other.never_smaller || never_smaller.count > never_larger.count) &&
           (never_larger == other.never_larger || never_larger.count > never_smaller.count);
  }
};

class ComparedValues {
 public:
  /// Of equal values, the one with the lower tag counts as the smaller.
  void add(ScalarType type, TaggedValue a, TaggedValue b) {
    const std::pair one(decode(type, a.bits), a.tag & tags::kPrime);
    const std::pair other(decode(type, b.bits), b.tag & tags::kPrime);
    if (one.second == other.second) return;
    const bool is_smaller =
        one.first < other.first || (!(other.first < one.first) && one.second < other.second);
    const std::size_t smaller = number_of((is_smaller ? one : other).second);
    const std::size_t larger = number_of((is_smaller ? other : one).second);
    members_.entries()[smaller].was_smaller = members_.entries()[larger].was_larger = true;
    const auto [first, second] = std::minmax({root(smaller), root(larger)});
    if (first != second) members_.entries()[second].parent = static_cast<std::uint32_t>(first + 1);
  }

  bool holds(Tag tag) { return members_.find(tag) != nullptr; }
  std::size_t size() { return members_.entries().size(); }

  ComparisonSummary summary() {
    ComparisonSummary all;
    std::vector<Tag> groups(size());
    for (std::size_t number = 0; number < groups.size(); ++number) {
      const Member member = members_.entries()[number];
      const Tag hash = mix_bits(member.key);
      groups[root(number)] += hash;
      if (!member.was_smaller)
        all.never_smaller = {all.never_smaller.count + 1, all.never_smaller.hash + hash};
      if (!member.was_larger) all.never_larger = {all.never_larger.count + 1, all.never_larger.hash + hash};
    }
    for (const Tag group : groups) all.groups += group == 0 ? 0 : mix_bits(group);
    return all;
  }

 private:
  struct Member {
    Tag key = 0;
    std::uint32_t parent = 0;  ///< From 1; 0 in a root.
    bool was_smaller = false;
    bool was_larger = false;
  };

  std::size_t number_of(Tag tag) {
    const Member& member = members_[tag];
    return static_cast<std::size_t>(&member - members_.entries().data());
  }

  std::size_t root(std::size_t number) {
    std::vector<Member>& all = members_.entries();
    while (all[number].parent != 0) {
      const std::size_t above = all[number].parent - 1;
      if (all[above].parent != 0) all[number].parent = all[above].parent;
      number = above;
    }
    return number;
  }

  FlatMap<Member> members_;
};

}  // namespace ubench
