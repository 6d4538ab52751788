// Divisions by a specialised value, against the host's, at the edges of every width.

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <random>

#include "test/support/catch.hpp"
#include "test/support/specialised.hpp"
#include "ubench/gpu/device.hpp"

namespace ubench::test {
namespace {

constexpr std::size_t kDivisorsAtOnce = 32;

/// `out[k][thread]` is the thread's dividend by divisor k, under each operation in turn.
template <class T>
Kernel dividing_kernel(std::string_view type, const std::vector<std::string>& operations,
                       const std::vector<T>& dividends, std::span<const T> divisors) {
  Kernel kernel{"k",
                "k",
                {},
                {std::ssize(dividends), 1, 1, 1},
                {buffer<T>(std::ssize(dividends) * std::ssize(divisors) * std::ssize(operations)),
                 buffer_holding(dividends)}};
  std::string parameters;
  std::string body;
  for (std::size_t row = 0; const T divisor : divisors) {
    parameters += fmt::format(", .param .{} d{}", type, kernel.arguments.size());
    body += fmt::format("ld.param.{} %d{}, [d{}];\n", type, kernel.arguments.size(), kernel.arguments.size());
    for (const std::string& operation : operations)
      body += fmt::format("{1}.{0} %q, %x, %d{2}; st.global.{0} [%out+{3}], %q;\n", type, operation,
                          kernel.arguments.size(), row++ * dividends.size() * sizeof(T));
    kernel.arguments.push_back(value(divisor));
  }
  kernel.ptx = fmt::format(
      ".version 8.0\n.target sm_75\n.address_size 64\n.visible .entry k(.param .u64 out, .param .u64 in{1}) "
      "{{\n"
      ".reg .{0} %x, %q, %d<64>; .reg .u32 %i, %t; .reg .u64 %out, %in;\n"
      "ld.param.u64 %out, [out]; ld.param.u64 %in, [in]; mov.u32 %i, %ctaid.x; mov.u32 %t, %tid.x;\n"
      "mad.lo.u32 %i, %i, 32, %t; mad.wide.u32 %out, %i, {2}, %out; mad.wide.u32 %in, %i, {2}, %in;\n"
      "ld.global.{0} %x, [%in];\n{3}ret; }}",
      type, parameters, sizeof(T), body);
  return kernel;
}

/// Around each power of two, with either sign, and then some at random.
template <class T>
std::vector<T> edge_integers(std::mt19937_64& random) {
  std::set<T> edges{3, 5, 6, 7, 10, 11, 14, 19, 25, 641, 1000};
  for (std::size_t shift = 0; shift < 8 * sizeof(T); ++shift) {
    for (const std::uint64_t step : {UINT64_MAX, std::uint64_t{0}, std::uint64_t{1}}) {
      const std::uint64_t near = (std::uint64_t{1} << shift) + step;
      edges.insert({static_cast<T>(near), static_cast<T>(0 - near)});
    }
    edges.insert(static_cast<T>(random() >> (63 - shift)));
  }
  return {edges.begin(), edges.end()};
}

template <class T>
std::pair<T, T> host_division(T dividend, T divisor) {
  if (std::is_signed_v<T> && divisor == static_cast<T>(-1))
    return {static_cast<T>(0 - static_cast<std::uint64_t>(dividend)), 0};
  return {static_cast<T>(dividend / divisor), static_cast<T>(dividend % divisor)};
}

template <class T>
void check_integers(std::string_view type, bool uses_gpu) {
  std::mt19937_64 random(sizeof(T));
  const std::vector<T> edges = edge_integers<T>(random);
  std::vector<T> divisors = edges;
  // A zero has no quotient, and the others may be taken for addresses, which are never put into code.
  std::erase_if(divisors, [](T divisor) {
    return divisor == 0 ||
           (static_cast<std::int64_t>(divisor) >> 40 > 0 && static_cast<std::int64_t>(divisor) >> 57 == 0);
  });
  for (std::size_t first = 0; first < divisors.size(); first += kDivisorsAtOnce) {
    const auto some =
        std::span<const T>(divisors).subspan(first, std::min(kDivisorsAtOnce, divisors.size() - first));
    // A factor errs most beside the multiples that are farthest from zero.
    std::vector<T> dividends = edges;
    for (const T divisor : some) {
      for (const T end : {std::numeric_limits<T>::min(), std::numeric_limits<T>::max()}) {
        const auto multiple = static_cast<std::uint64_t>(end - host_division(end, divisor).second);
        dividends.insert(dividends.end(), {static_cast<T>(multiple - 1), static_cast<T>(multiple),
                                           static_cast<T>(multiple + 1)});
      }
    }
    while (dividends.size() % kWarpSize != 0) dividends.push_back(static_cast<T>(random()));
    const Kernel kernel = specialised(dividing_kernel(type, {"div", "rem"}, dividends, some));
    REQUIRE_THAT(kernel.ptx, !contains("div.") && !contains("rem."));
    const std::vector<T> found = output_of<T>(kernel, uses_gpu);
    for (std::size_t at = 0; at < found.size(); ++at) {
      const std::size_t row = at / dividends.size();
      const T dividend = dividends[at % dividends.size()];
      const auto [quotient, remainder] = host_division(dividend, some[row / 2]);
      if (found[at] != (row % 2 == 0 ? quotient : remainder))
        FAIL(type << ": " << dividend << (row % 2 == 0 ? " / " : " % ") << some[row / 2] << " is not "
                  << found[at]);
    }
  }
}

template <class T>
void check_floats(std::string_view type, bool uses_gpu) {
  using Limits = std::numeric_limits<T>;
  using Word = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  std::mt19937_64 random(sizeof(T));
  const auto any = [&](int most_exponent) {
    return static_cast<T>(std::ldexp(std::uniform_real_distribution(-2.0, 2.0)(random),
                                     std::uniform_int_distribution(-most_exponent, most_exponent)(random)));
  };
  std::vector<T> divisors{1,
                          -2,
                          static_cast<T>(0.125),
                          3,
                          -7,
                          10,
                          255,
                          std::nextafter(T{2}, T{0}),
                          std::nextafter(T{1}, T{2}),
                          Limits::max(),
                          Limits::min(),
                          Limits::denorm_min(),
                          static_cast<T>(std::ldexp(1.5, 90))};
  while (divisors.size() < kDivisorsAtOnce) divisors.push_back(any(Limits::max_exponent / 4));
  std::vector<T> dividends;
  for (const T edge : {T{0}, T{1}, Limits::denorm_min(), Limits::min(), Limits::max(), Limits::infinity(),
                       static_cast<T>(std::ldexp(1.0, Limits::max_exponent / 2)),
                       static_cast<T>(std::ldexp(1.0, -Limits::max_exponent / 2))})
    dividends.insert(dividends.end(),
                     {edge, -edge, std::nextafter(edge, T{0}), std::nextafter(edge, Limits::max())});
  while (dividends.size() < (uses_gpu ? 1U << 18 : 1U << 11))
    dividends.push_back(any(dividends.size() % 2 == 0 ? 4 : Limits::max_exponent));
  const Kernel kernel = specialised(dividing_kernel<T>(type, {"div.rn"}, dividends, divisors));
  REQUIRE_THAT(kernel.ptx, contains("mul.rn"));
  const std::vector<T> found = output_of<T>(kernel, uses_gpu);
  for (std::size_t at = 0; at < found.size(); ++at) {
    const T dividend = dividends[at % dividends.size()];
    const T divisor = divisors[at / dividends.size()];
    if (std::bit_cast<Word>(found[at]) != std::bit_cast<Word>(dividend / divisor))
      FAIL(fmt::format("{}: {:a} / {:a} is not {:a}", type, dividend, divisor, found[at]));
  }
}

void check_every_width(bool uses_gpu) {
  check_integers<std::uint16_t>("u16", uses_gpu);
  check_integers<std::int16_t>("s16", uses_gpu);
  check_integers<std::uint32_t>("u32", uses_gpu);
  check_integers<std::int32_t>("s32", uses_gpu);
  check_integers<std::uint64_t>("u64", uses_gpu);
  check_integers<std::int64_t>("s64", uses_gpu);
  check_floats<float>("f32", uses_gpu);
  check_floats<double>("f64", uses_gpu);
}

TEST_CASE("A division by a specialised value is right at the edges of every width") {
  check_every_width(false);
}

TEST_CASE("A division by a specialised value is right at the edges of every width, on the GPU", "[gpu]") {
  const std::unique_ptr<Device> device = open_device(0);
  check_every_width(true);
}

}  // namespace
}  // namespace ubench::test
