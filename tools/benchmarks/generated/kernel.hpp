#pragma once

// A seeded grammar of small CUDA kernels. Each has the parameters
//   (T* out, const T* in, const int* index, int nx, int ny, int nz, int pitch, int mode, unsigned seed, float
//   a)
// where T is `unsigned` or `float`. Its shipped launch is deterministic and stays in its buffers for any
// data, any `mode`, `seed`, `a` and constants, and any sizes from 1 to `most`.

#include <random>
#include <set>
#include <string>
#include <vector>

#include "geometry/shape.hpp"

namespace ubench::generated {

/// Comes once in a file, before its kernels.
inline constexpr std::string_view kPreamble =
    "__constant__ int flags[4];\n__constant__ float weights[4];\nextern __shared__ unsigned pool[];\n";
/// The values of `index` are below this, and no buffer is shorter.
inline constexpr int kIndexRange = 1024;

/// Gives the same numbers with every standard library, which the distributions do not.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  std::uint32_t word() { return static_cast<std::uint32_t>(engine_() >> 32); }
  int between(int low, int high) { return low + static_cast<int>(word() % (high - low + 1)); }
  bool chance(int percent) { return between(0, 99) < percent; }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[word() % choices.size()];
  }

 private:
  std::mt19937_64 engine_;
};

enum class FloatSum : std::uint8_t {
  none,
  ordered,  ///< Its terms are positive, so another order changes only its last bits.
  atomic,   ///< Even the shipped launch is deterministic only where every partial sum is exact.
};

struct GeneratedKernel {
  std::uint64_t seed = 0;
  std::string name;
  std::string source;
  std::set<std::string> features;

  Shape block;
  Grid grid;
  int shared_bytes_per_thread = 0;
  std::array<int, 3> sizes{1, 1, 1};  ///< As it is judged.
  std::array<int, 3> most{1, 1, 1};
  int pitch = 0;
  int elements = 0;  ///< Of each buffer.

  bool is_float = false;
  FloatSum sum = FloatSum::none;
  bool may_alias = false;  ///< The shipped launch is also deterministic if `in` is `out`.
  bool is_free = true;     ///< It has no part that ties it to its block, so some other block is right.
};

GeneratedKernel generate_kernel(std::uint64_t seed);

}  // namespace ubench::generated
