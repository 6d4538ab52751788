#include "ubench/gpu/cuda.hpp"
#include "ubench/tune/difference.hpp"

namespace ubench {
namespace {

struct alignas(kComparedBytes) Chunk {
  std::uint64_t low;
  std::uint64_t high;
};

template <class T>
__device__ T read_at(const std::byte* memory, std::size_t offset) {
  return *reinterpret_cast<const T*>(memory + offset);
}

__device__ double float_value(ScalarType type, std::uint64_t bits) {
  if (type == ScalarType::f64) return __longlong_as_double(static_cast<long long>(bits));
  if (type != ScalarType::f16)
    return __uint_as_float(static_cast<unsigned>(type == ScalarType::bf16 ? bits << 16 : bits));
  float widened = 0;
  asm("cvt.f32.f16 %0, %1;" : "=f"(widened) : "h"(static_cast<unsigned short>(bits)));
  return widened;
}

/// `offset` is from the start of the buffer. Before it, that has wrapped around and is past the end too.
template <class Word>
__device__ bool is_right(const BufferComparison& job, Word got, std::size_t offset) {
  if (offset >= job.bytes) return got == static_cast<Word>(job.guard_bits);
  if (job.expected == nullptr) return true;
  const Word wanted = read_at<Word>(job.expected, offset);
  if (got == wanted) return true;
  if (job.initial != nullptr && got == static_cast<Word>(job.poison_bits))
    return wanted == read_at<Word>(job.initial, offset);
  if (job.tolerance < 0 || !is_float(job.type)) return false;
  const double actual = float_value(job.type, got);
  const double right = float_value(job.type, wanted);
  if (!isfinite(right)) return isnan(right) && isnan(actual);
  return fabs(actual - right) <= job.tolerance * fmax(fabs(right), job.scale);
}

template <class Word>
__global__ void find_difference(BufferComparison job, unsigned long long* first) {
  const std::byte* memory = job.buffer - job.guard_bytes;
  const std::size_t end = job.bytes + 2 * job.guard_bytes;
  const std::uint64_t guard = job.guard_bits * (~std::uint64_t{0} / static_cast<Word>(~std::uint64_t{0}));
  const std::size_t step = std::size_t{gridDim.x} * blockDim.x * sizeof(Chunk);
  for (std::size_t at = (std::size_t{blockIdx.x} * blockDim.x + threadIdx.x) * sizeof(Chunk);
       at + sizeof(Chunk) <= end; at += step) {
    const std::size_t offset = at - job.guard_bytes;
    const auto got = read_at<Chunk>(memory, at);
    const Chunk wanted = offset < job.bytes && job.expected != nullptr ? read_at<Chunk>(job.expected, offset)
                                                                       : Chunk{guard, guard};
    if (got.low == wanted.low && got.high == wanted.high) continue;
    for (std::size_t within = 0; within < sizeof(Chunk); within += sizeof(Word)) {
      if (is_right(job, read_at<Word>(memory, at + within), offset + within)) continue;
      // Most threads of a wrong launch get here, and only a few need the atomic.
      if (at + within < *static_cast<volatile unsigned long long*>(first)) atomicMin(first, at + within);
      return;
    }
  }
}

/// The marks come as bytes, since device code cannot index a `std::array`.
template <class Word>
__global__ void mark_or_poison(StoreSearch job, unsigned long long* found) {
  const auto* marks = reinterpret_cast<const std::byte*>(&job.marks);
  Word* buffer = reinterpret_cast<Word*>(job.buffer);
  const std::size_t step = std::size_t{gridDim.x} * blockDim.x;
  for (std::size_t at = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; at < job.count; at += step) {
    // The address picks the mark, so that a copy from one marked place to another shows.
    const std::uint64_t mixed = reinterpret_cast<std::uintptr_t>(buffer + at) * 0x9e3779b97f4a7c15ULL >> 40;
    const auto mark =
        static_cast<Word>(read_at<std::uint64_t>(marks, mixed % StoreSearch::kMarks * sizeof(std::uint64_t)));
    if (found == nullptr) {
      buffer[at] = mark;
    } else if (buffer[at] == mark) {
      buffer[at] = read_at<Word>(job.initial, at * sizeof(Word));
    } else {
      buffer[at] = static_cast<Word>(job.poison_bits);
      *found = 0;
    }
  }
}

void enqueue_search(const StoreSearch& search, unsigned long long* found) {
  const int size = search.element_bytes;
  const auto kernel = size == 1   ? mark_or_poison<std::uint8_t>
                      : size == 2 ? mark_or_poison<std::uint16_t>
                      : size == 4 ? mark_or_poison<std::uint32_t>
                                  : mark_or_poison<std::uint64_t>;
  launch(kernel, dim3(2048), dim3(256), search, found);
}

}  // namespace

void enqueue_marks(const StoreSearch& search) { enqueue_search(search, nullptr); }

void enqueue_poison_where_stored(const StoreSearch& search, unsigned long long* found) {
  enqueue_search(search, found);
}

void enqueue_comparison(const BufferComparison& comparison, unsigned long long* first) {
  const int size = size_of(comparison.type);
  const auto kernel = size == 1   ? find_difference<std::uint8_t>
                      : size == 2 ? find_difference<std::uint16_t>
                      : size == 4 ? find_difference<std::uint32_t>
                                  : find_difference<std::uint64_t>;
  launch(kernel, dim3(2048), dim3(256), comparison, first);
}

}  // namespace ubench
