#include "ubench/tune/guarded_buffer.hpp"

#include <fmt/core.h>

#include <numeric>
#include <set>
#include "ubench/base/statistics.hpp"
#include "ubench/gpu/fill.hpp"
#include "ubench/messages/job_note.hpp"
#include "ubench/messages/refusal.hpp"

namespace ubench {
namespace {

/// Small, so that a kernel which reads it as an index or a count stays within the guard zones.
constexpr double kIntegerPoison = 90;

/// Room for a change in the order of a sum, and at least two steps of the type's last bit.
double default_tolerance(ScalarType type) {
  return type == ScalarType::bf16 ? 0x1p-6 : type == ScalarType::f16 ? 0x1p-9 : 1e-4;
}

void enqueue_copy(std::byte* to, const std::byte* from, std::size_t bytes) {
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, nullptr), "copy a buffer");
}

}  // namespace

GuardedBuffer::GuardedBuffer(const Allocation& allocation, std::byte* memory, std::size_t guard_bytes)
    : buffer_(allocation.buffer),
      name_(allocation.name),
      position_(allocation.argument),
      seed_(allocation.seed),
      memory_(memory),
      guard_bytes_(guard_bytes),
      holds_pointers_(!allocation.relocations.empty()) {
  initial_ = snapshot();
  reset();
}

/// Each buffer has its own, or a copy that overran both its input and its output would leave no trace. It is
/// an ordinary number, which arithmetic in place changes, and every type holds it exactly.
double GuardedBuffer::guard_value() const {
  return (is_float(buffer_.type) ? -1 : 1) * static_cast<double>(101 + seed_ % 26);
}

/// All ones is a NaN in every float type.
std::uint64_t GuardedBuffer::poison_bits() const {
  return is_float(buffer_.type) ? ~std::uint64_t{0} >> (64 - 8 * size_of(buffer_.type))
                                : encode(buffer_.type, kIntegerPoison);
}

DeviceMemory GuardedBuffer::snapshot() const {
  const std::size_t padded = round_up(bytes(), kComparedBytes);
  DeviceMemory copy = allocate(padded);
  enqueue_copy(copy.get(), memory_, padded);
  return copy;
}

void GuardedBuffer::reset() const {
  const Buffer guard{buffer_.type, static_cast<std::int64_t>(guard_bytes_) / size_of(buffer_.type),
                     constant(guard_value())};
  fill_on_device(memory_ - guard_bytes_, guard, 0);
  fill_on_device(memory_ + bytes(), guard, 0);
  restore();
}

void GuardedBuffer::restore() const { enqueue_copy(memory_, initial_.get(), bytes()); }

void GuardedBuffer::poison() const {
  if (poisoned_) return enqueue_copy(memory_, poisoned_.get(), bytes());
  if (!is_float(buffer_.type))
    return fill_on_device(memory_, {buffer_.type, buffer_.count, constant(kIntegerPoison)}, 0);
  check(cudaMemsetAsync(memory_, 0xff, bytes(), nullptr), "poison a buffer");
}

/// The marks are small and not zero, so that a kernel which reads them as indices or strides comes to no
/// harm.
StoreSearch GuardedBuffer::store_search() const {
  StoreSearch search{
      memory_,      static_cast<std::size_t>(buffer_.count), size_of(buffer_.type), {}, initial_.get(),
      poison_bits()};
  for (double number = is_float(buffer_.type) ? 1.375 : 1; std::uint64_t & mark : search.marks)
    mark = encode(buffer_.type, number++);
  return search;
}

/// The median of a sample. Against it, a sum that nearly cancels is not held to a precision it cannot have.
double GuardedBuffer::typical_magnitude() const {
  const auto size = static_cast<std::size_t>(size_of(buffer_.type));
  const std::size_t stride =
      static_cast<std::size_t>(buffer_.count) / 1024 | 1;  // Odd, to cross rows' edges.
  std::vector<std::uint64_t> sample(ceil_div(static_cast<std::size_t>(buffer_.count), stride));
  check(cudaMemcpy2D(sample.data(), sizeof(std::uint64_t), memory_, stride * size, size, sample.size(),
                     cudaMemcpyDeviceToHost),
        "read a buffer");
  std::vector<double> magnitudes;
  for (const std::uint64_t bits : sample) {
    if (const double number = decode(buffer_.type, bits); std::isnormal(number))
      magnitudes.push_back(std::abs(number));
  }
  return magnitudes.empty() ? 0 : median(magnitudes);
}

void GuardedBuffer::keep_as_expected(std::optional<double> tolerance) {
  expected_.reset();
  expected_ = snapshot();
  tolerance_ = tolerance.value_or(default_tolerance(buffer_.type));
  if (is_float(buffer_.type)) scale_ = typical_magnitude();
}

std::vector<double> GuardedBuffer::numbers(const std::byte* memory, std::int64_t first,
                                           std::int64_t count) const {
  const auto size = static_cast<std::size_t>(size_of(buffer_.type));
  std::vector<double> all(static_cast<std::size_t>(std::min(count, buffer_.count - first)));
  Bytes copy(all.size() * size);
  copy_bytes(copy.data(), memory + static_cast<std::size_t>(first) * size, copy.size());
  for (std::size_t at = 0; at < all.size(); ++at) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &copy[at * size], size);
    all[at] = decode(buffer_.type, bits);
  }
  return all;
}

void GuardedBuffer::weigh_evidence() {
  // Any real output shows two values within the first stretch or two, so the others are seldom read.
  constexpr std::int64_t kStretch = 1 << 14;
  constexpr std::int64_t kMostStretches = 512;
  const std::int64_t step = std::max(buffer_.count / kMostStretches, kStretch);
  std::set<double> written;
  std::int64_t changed = 0;
  bool leaves_some = false;
  for (std::int64_t first = 0; first < buffer_.count && written.size() < 2; first += step) {
    const std::vector<double> before = numbers((poisoned_ ? poisoned_ : initial_).get(), first, kStretch);
    for (std::size_t at = 0; const double number : numbers(memory_, first, kStretch)) {
      const bool is_new = number != before[at++];
      if (is_new && !std::isnan(number) && written.size() < 2) written.insert(number);
      changed += is_new ? 1 : 0;
      leaves_some = leaves_some || !is_new;
    }
  }
  // A pattern of flags says as much as values do.
  weakness_ = changed > 0 && written.empty()                       ? JobNote::output_is_nan
              : written.size() == 1 && changed > 1 && !leaves_some ? Code(JobNote::output_is_constant)
                                                                   : Code::other;
}

OutputCheck GuardedBuffer::check_parts(std::int64_t count, std::int64_t expected_count) const {
  const auto written = [&](const std::byte* memory, std::int64_t length) {
    std::vector<double> all = numbers(memory, 0, length);
    const std::vector<double> before = numbers(initial_.get(), 0, length);
    std::vector<double> changed;
    for (std::size_t at = 0; at < all.size(); ++at) {
      if (all[at] != before[at]) changed.push_back(all[at]);
    }
    return changed;
  };
  const std::vector<double> got = written(memory_, count);
  const std::vector<double> wanted = written(comparison().expected, expected_count);
  const double tolerance = is_float(buffer_.type) ? std::max(tolerance_, 0.0) : 0;
  const auto agree = [&](double a, double b) {
    return a == b || std::abs(a - b) <= tolerance * std::max(std::abs(b), scale_);
  };
  if (std::ranges::equal(got, wanted, agree)) return {};
  const auto total = [](const std::vector<double>& parts) {
    return std::accumulate(parts.begin(), parts.end(), 0.0);
  };
  const bool has_same_extreme = !got.empty() && !wanted.empty() && got.size() != wanted.size() &&
                                (std::ranges::max(got) == std::ranges::max(wanted) ||
                                 std::ranges::min(got) == std::ranges::min(wanted));
  if (agree(total(got), total(wanted))) return {};
  return {Diagnostic{Wrong::wrong_output, name_},
          fmt::format("its total is {:.9g} and should be {:.9g}", total(got), total(wanted)),
          has_same_extreme};
}

BufferComparison GuardedBuffer::guards_alone() const {
  return {memory_, bytes(), guard_bytes_, buffer_.type, encode(buffer_.type, guard_value())};
}

BufferComparison GuardedBuffer::comparison() const {
  BufferComparison result = guards_alone();
  result.expected = expected_ ? expected_.get() : initial_.get();
  result.tolerance = tolerance_;
  result.scale = scale_;
  return result;
}

BufferComparison GuardedBuffer::comparison_after_poisoning() const {
  BufferComparison result = comparison();
  result.initial = initial_.get();
  result.poison_bits = poison_bits();
  return result;
}

std::uint64_t GuardedBuffer::element(const std::byte* memory, std::size_t offset) const {
  std::uint64_t bits = 0;
  copy_bytes(&bits, memory + offset, static_cast<std::size_t>(size_of(buffer_.type)));
  return bits;
}

OutputCheck GuardedBuffer::verdict(std::size_t first_difference) const {
  const std::size_t offset = first_difference - guard_bytes_;
  const std::int64_t index = static_cast<std::int64_t>(offset) / size_of(buffer_.type);
  if (offset >= bytes()) {
    return {Diagnostic{Wrong::wrote_outside, name_},
            fmt::format("element {} of {} was written", index, buffer_.count)};
  }
  const std::uint64_t got = element(memory_, offset);
  const double wanted = decode(buffer_.type, element(comparison().expected, offset));
  if (role_ == BufferRole::output && got == poison_bits()) {
    return {Diagnostic{Wrong::left_unwritten, name_},
            fmt::format("element {} should be {:.9g}", index, wanted)};
  }
  return {Diagnostic{Wrong::wrong_output, name_},
          fmt::format("element {} is {:.9g} and should be {:.9g}", index, decode(buffer_.type, got), wanted)};
}

}  // namespace ubench
