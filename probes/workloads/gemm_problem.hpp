#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "probes/workloads/blas.hpp"

namespace ubench::workloads {

/// C is m by n, and each of its elements sums k products.
struct GemmSize {
  int m = 0;
  int n = 0;
  int k = 0;

  friend bool operator==(const GemmSize&, const GemmSize&) = default;
};

/// Seeded matrices from uniform(-1, 1) in host memory, and what their product should be.
template <class T>
class GemmProblem {
 public:
  /// Works out `checked` elements of C in long double: all if there are no more, or else the four corners
  /// and a random sample.
  GemmProblem(GemmSize size, int checked);

  /// Leaves values in C that no product could, so that an element which is never written shows.
  void spoil_result();

  /// The worst checked element's error, relative to the sum of its terms' magnitudes. NaN counts as infinite.
  double error() const;

  /// Over the host's copies.
  Product<T> product() { return {size_.m, size_.n, size_.k, a().data(), b().data(), c().data()}; }

  std::span<T> a() { return a_; }
  std::span<T> b() { return b_; }
  std::span<T> c() { return c_; }

 private:
  struct Expected {
    int index;
    long double value;
    long double magnitude;
  };

  void expect(int index);

  GemmSize size_;
  std::vector<T> a_;
  std::vector<T> b_;
  std::vector<T> c_;
  std::vector<Expected> expected_;
};

}  // namespace ubench::workloads
