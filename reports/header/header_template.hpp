#pragma once

// The text of a generated header, for fmt::format.

#include <string_view>

namespace ubench {

/// The functions that the code from `proof_checks` calls. This is plain text, not a format string.
inline constexpr std::string_view kCheckHelpers = R"(using Size = unsigned long long;
using Int = long long;

constexpr Int kFar = 1LL << 60;  // Past any size or address.

struct Buffer {
  const volatile void* start;
  Int bytes;
};

struct Span {
  Int first, end;
};

inline Int cdiv(Int a, Int b) { return b == 0 ? 0 : a / b + (a % b > 0); }
inline Int min(Int a, Int b) { return a < b ? a : b; }
inline Int max(Int a, Int b) { return a > b ? a : b; }
template <class... Rest>
inline Int min(Int a, Int b, Int c, Rest... rest) { return min(min(a, b), c, rest...); }
template <class... Rest>
inline Int max(Int a, Int b, Int c, Rest... rest) { return max(max(a, b), c, rest...); }
inline bool is_between(Int value, Int low, Int high) { return low <= value && value <= high; }
inline bool are_apart(Span a, Span b) { return a.first >= a.end || b.first >= b.end || a.end <= b.first || b.end <= a.first; }

// One of the kernel's arguments. A number or a pointer is held as a word, and a struct by its address.
class Argument {
 public:
  Argument() {}
  explicit Argument(Buffer given) : word_(reinterpret_cast<Size>(given.start)), is_word_(true), length_(given.bytes) {}
  explicit Argument(decltype(nullptr)) : is_word_(true) {}
  template <class T>
  explicit Argument(T* given) : word_(reinterpret_cast<Size>(given)), is_word_(true) {}
  template <class T>
  explicit Argument(const T& given) { hold(given, std::integral_constant<bool, std::is_integral<T>::value || std::is_enum<T>::value>()); }

  bool fits(Size parameter_bytes) const { return is_word_ ? parameter_bytes <= sizeof word_ : parameter_bytes == bytes_; }
  Int length_or(Int usual) const { return length_ < 0 ? usual : length_; }

  Int field(int offset, int bytes) const {
    Size bits = 0;
    std::memcpy(&bits, static_cast<const char*>(is_word_ ? &word_ : struct_) + offset, static_cast<Size>(bytes));
    return static_cast<Int>(bits << (64 - 8 * bytes)) >> (64 - 8 * bytes);
  }

  // What a pointer can reach: from `first` to `end`, and within its buffer if that one's length is known.
  Span span(int offset, Int usual_length, Int first, Int end) const {
    const Int start = field(offset, 8);
    const Int length = start == 0 ? 0 : length_or(usual_length);
    return Span{start + max(first, length < kFar ? 0 : -kFar), start + min(end, length)};
  }

 private:
  template <class T>
  void hold(const T& given, std::true_type) {
    word_ = static_cast<Size>(given);
    is_word_ = true;
  }
  template <class T>
  void hold(const T& given, std::false_type) {
    struct_ = &given;
    bytes_ = std::is_floating_point<T>::value ? 0 : sizeof given;
  }

  Size word_ = 0;
  bool is_word_ = false;
  const void* struct_ = nullptr;
  Size bytes_ = 0;
  Int length_ = -1;
};
)";

inline constexpr std::string_view kHeaderTemplate =
    R"(// Thread blocks by device and extent, from ubench {version}. Edits are lost when it is made again.
//
//   const auto launch = {name}::launch_for(properties.name, {{nx, ny, nz}}, a, b);
//   kernel<<<launch.grid, launch.block, launch.shared_bytes>>>(a, b);
//
{promise}#pragma once

#include <cstring>
#include <type_traits>
#if __has_include(<vector_types.h>)
#include <vector_types.h>
#endif

namespace {name} {{

#if __has_include(<vector_types.h>)
using ::dim3;
#else
struct dim3 {{
  unsigned x, y, z;
}};
#endif

constexpr char kKernel[] = {kernel};
constexpr bool kIsBitExact = {is_bit_exact};  // If false, a launch may add up a floating-point sum in another order.
{parameters}
/// A refusal is false, and all zeros, which CUDA does not launch.
struct Launch {{
  dim3 grid, block;
  unsigned shared_bytes;

  explicit operator bool() const {{ return block.x != 0; }}
}};

namespace detail {{

{check_helpers}
struct Extent {{
  Size x, y, z;

  template <class X, class Y = int, class Z = int>
  Extent(X x_side, Y y_side = 1, Z z_side = 1)
      : x(static_cast<Size>(x_side)), y(static_cast<Size>(y_side)), z(static_cast<Size>(z_side)) {{}}
}};

struct Choice {{
  unsigned short x, y, z;
  unsigned short extent;  // Of kExtents, at which it was chosen.
  unsigned short proof;   // 0 for the shipped launch.
}};

struct Device {{
  const char* name;
  Int max_grid[3];
  bool has_shipped_grid;  // False if that depends on a count of SMs that this device may not have.
  const Choice* choices;  // Best first. They end with zeros.
}};

constexpr Size kExtents[][3] = {{{extents}}};
{arrays}
constexpr Device kDevices[] = {{
{devices}}};

constexpr Choice kShipped = {shipped};
constexpr Choice kVariant = {variant};
constexpr bool kHasBoundsCheck = {bounded};
constexpr bool kRuleServesOtherBlocks = {serves_others};

struct Sides {{
  Int x, y, z, shared_bytes;
}};

// x, y and z are the block's sides, X, Y and Z the extent's, and `a` the arguments if they were given.
struct Call {{
  Int x, y, z, threads, X, Y, Z, sms;
  const Argument* a;

  bool is(Int at_x, Int at_y, Int at_z) const {{ return X == at_x && Y == at_y && Z == at_z; }}
  bool is_at_most(Int at_x, Int at_y, Int at_z) const {{ return X <= at_x && Y <= at_y && Z <= at_z; }}

  Sides by_rule() const {{ return {by_rule}; }}
  Sides as_shipped() const {{ return {as_shipped}; }}
  Sides for_variant() const {{ return {for_variant}; }}

  bool holds(int proof) const {{
    switch (proof) {{
{checks}      default:
        return true;
    }}
  }}
}};

static inline Call call_for(Int x, Int y, Int z, Extent extent, const Argument* arguments) {{
  return Call{{x, y, z, x * y * z, static_cast<Int>(extent.x), static_cast<Int>(extent.y), static_cast<Int>(extent.z), {sms}, arguments}};
}}

static inline dim3 box(Int x, Int y, Int z) {{
  return {{static_cast<unsigned>(x), static_cast<unsigned>(y), static_cast<unsigned>(z)}};
}}

static inline Launch refusal() {{ return Launch{{box(0, 0, 0), box(0, 0, 0), 0}}; }}

// Within this, no arithmetic on an extent overflows.
static inline bool is_sane(Extent extent) {{
  return extent.x > 0 && extent.y > 0 && extent.z > 0 &&
         static_cast<double>(extent.x) * static_cast<double>(extent.y) * static_cast<double>(extent.z) <= 1e15;
}}

static inline Launch launch_of(const Device& device, const Call& call, Sides sides) {{
  if (!is_between(sides.x, 1, device.max_grid[0]) || !is_between(sides.y, 1, device.max_grid[1]) ||
      !is_between(sides.z, 1, device.max_grid[2]))
    return refusal();
  return Launch{{box(sides.x, sides.y, sides.z), box(call.x, call.y, call.z), static_cast<unsigned>(sides.shared_bytes)}};
}}

static inline Launch launch_of(const Device& device, const Choice& choice, Extent extent, const Argument* arguments) {{
  if (choice.x == 0 || !is_sane(extent)) return refusal();
  const Call call = call_for(choice.x, choice.y, choice.z, extent, arguments);
  if (choice.proof == 0) return device.has_shipped_grid ? launch_of(device, call, call.as_shipped()) : refusal();
  const bool is_whole = kHasBoundsCheck || (call.X % call.x == 0 && call.Y % call.y == 0 && call.Z % call.z == 0);
  return is_whole && call.holds(choice.proof) ? launch_of(device, call, call.by_rule()) : refusal();
}}

static inline Launch launch_of_variant(Extent extent, const Argument* arguments) {{
  if (kVariant.x == 0 || !is_sane(extent)) return refusal();
  const Call call = call_for(kVariant.x, kVariant.y, kVariant.z, extent, arguments);
  return call.holds(kVariant.proof) ? launch_of(kDevices[0], call, call.for_variant()) : refusal();
}}

static inline double ratio(Size asked, Size recorded) {{
  const double share = static_cast<double>(asked == 0 ? 1 : asked) / static_cast<double>(recorded);
  return share < 1 ? 1 / share : share;
}}

static inline unsigned nearest_extent(Extent extent) {{
  unsigned nearest = 0;
  double least = 0;
  for (unsigned at = 0; at < sizeof kExtents / sizeof kExtents[0]; ++at) {{
    const double distance = ratio(extent.x, kExtents[at][0]) * ratio(extent.y, kExtents[at][1]) * ratio(extent.z, kExtents[at][2]);
    if (at > 0 && distance >= least) continue;
    nearest = at;
    least = distance;
  }}
  return nearest;
}}

static inline Launch choose(const char* device_name, Extent extent, const Argument* arguments) {{
  const Device* device = kDevices;
  while (device->name != nullptr && (device_name == nullptr || std::strcmp(device->name, device_name) != 0)) ++device;
  const unsigned nearest = nearest_extent(extent);
  for (int pass = 0; pass < 2; ++pass) {{
    for (const Choice* choice = device->choices; choice->x != 0; ++choice) {{
      if ((choice->extent == nearest) != (pass == 0)) continue;
      if (const Launch launch = launch_of(*device, *choice, extent, arguments)) return launch;
    }}
  }}
  return launch_of(*device, kShipped, extent, arguments);
}}

static inline bool has_block(const Choice& choice, dim3 block) {{ return choice.x == block.x && choice.y == block.y && choice.z == block.z; }}

// A block that this header gives has a grid only where it is right.
static inline Launch with_block(dim3 block, Extent extent) {{
  bool is_given = has_block(kShipped, block) || has_block(kVariant, block);
  for (const Device& device : kDevices) {{
    for (const Choice* choice = device.choices; choice->x != 0; ++choice) {{
      if (!has_block(*choice, block)) continue;
      if (const Launch launch = launch_of(device, *choice, extent, nullptr)) return launch;
      is_given = true;
    }}
  }}
  for (const Device& device : kDevices) {{
    if (!has_block(kShipped, block)) break;
    if (const Launch launch = launch_of(device, kShipped, extent, nullptr)) return launch;
  }}
  if (has_block(kVariant, block)) return launch_of_variant(extent, nullptr);
  if (is_given || !kRuleServesOtherBlocks || block.x == 0 || !is_sane(extent)) return refusal();
  const Call call = call_for(block.x, block.y, block.z, extent, nullptr);
  return launch_of(kDevices[0], call, call.by_rule());
}}

}}  // namespace detail

/// In place of a pointer among the arguments below, if its buffer's length is not the one that the job gives it.
template <class T>
static inline detail::Buffer buffer(const T* start, detail::Size count) {{
  return detail::Buffer{{start, static_cast<detail::Int>(count * sizeof(T))}};
}}

/// The launch over an extent, which is {{x}}, {{x, y}} or {{x, y, z}}, with all of the kernel's arguments.
/// `device_name` is cudaDeviceProp::name, and may be unknown or null.
template <class... Arguments>
static inline Launch launch_for(const char* device_name, detail::Extent extent, Arguments... arguments) {{
{count_check}  const detail::Argument given[] = {{detail::Argument(arguments)..., detail::Argument()}};
  return detail::choose(device_name, extent, given);
}}
{variant_for}
/// The same block, for arguments that are as the job describes them: its sizes in X, Y and Z follow this extent, and
/// its buffers do not overlap. All zeros is a refusal.
static inline dim3 block_for(const char* device_name, detail::Size x, detail::Size y = 1, detail::Size z = 1) {{
  return detail::choose(device_name, detail::Extent(x, y, z), nullptr).block;
}}

static inline dim3 grid_for(dim3 block, detail::Size x, detail::Size y = 1, detail::Size z = 1) {{
  return detail::with_block(block, detail::Extent(x, y, z)).grid;
}}

/// The dynamic shared memory that the blocks were chosen with.
static inline unsigned shared_bytes_for(dim3 block, detail::Size x = detail::kExtents[0][0], detail::Size y = detail::kExtents[0][1],
                                 detail::Size z = detail::kExtents[0][2]) {{
  if (block.x == 0) return 0;
  return static_cast<unsigned>(detail::call_for(block.x, block.y, block.z, detail::Extent(x, y, z), nullptr).by_rule().shared_bytes);
}}

}}  // namespace {name}
)";

inline constexpr std::string_view kVariantForTemplate = R"(
/// The grid and the shared memory to give `variant::launch`. If this is false, launch the kernel as `launch_for` says.
template <class... Arguments>
static inline Launch variant_for(detail::Extent extent, Arguments... arguments) {{
{count_check}  const detail::Argument given[] = {{detail::Argument(arguments)..., detail::Argument()}};
  return detail::launch_of_variant(extent, given);
}}
)";

}  // namespace ubench
