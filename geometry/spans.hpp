#pragma once

#include <cstdint>
#include <vector>

namespace ubench {

/// A set of bytes, for counting the sectors and lines in it. Gaps too small to hold a sector are filled.
class Spans {
 public:
  struct Span {
    std::int64_t first = 0;
    std::int64_t last = 0;
  };

  Spans() = default;
  /// In any order.
  explicit Spans(std::vector<Span> spans);

  /// Adds `other`, moved by `shift`.
  void add(const Spans& other, std::int64_t shift = 0);

  /// Adds copies of itself `step` apart, up to `count` in all, but stops once there are over `most_spans`.
  /// Returns how many copies it then holds.
  std::int64_t sweep(std::int64_t step, std::int64_t count, std::size_t most_spans);

  /// The mean number of aligned units touched when the set is moved by a random multiple of `alignment`.
  /// Both are powers of two.
  double units(std::int64_t unit_bytes, std::int64_t alignment) const;

  std::int64_t bytes() const;
  const std::vector<Span>& spans() const { return spans_; }

 private:
  void join_neighbours();

  std::vector<Span> spans_;
};

}  // namespace ubench
