#include "ubench/kernel/argument_spec.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstring>
#include <set>

#include "ubench/base/error.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/kernel/expression.hpp"
#include "ubench/kernel/npy.hpp"

namespace ubench {
namespace {

constexpr std::uintmax_t kMaxNpyBytes = std::uintmax_t{16} << 30;
constexpr std::size_t kMaxSpecLength = 4096;
constexpr std::int64_t kMaxListedBytes = 16 << 20;
constexpr std::int64_t kMaxPointers = 1 << 16;
constexpr int kMaxListDepth = 6;  // Each list nests a sweep's JSON three deeper; see kMaxJsonDepth.

bool is_signed(ScalarType type) { return type <= ScalarType::i64; }

bool holds(ScalarType type, double number) {
  if (is_float(type)) return std::isfinite(decode(type, encode(type, number)));
  const double end = std::ldexp(1.0, 8 * size_of(type) - (is_signed(type) ? 1 : 0));
  return number >= (is_signed(type) ? -end : 0) && number < end;
}

/// After an operand an "x" multiplies, as in "64x64". Elsewhere it is the extent's first side, the mark of a
/// hexadecimal number, or the end of "max".
std::string with_stars(std::string_view size) {
  std::string text;
  for (const char letter : size) {
    const std::string_view before = trim(text);
    const std::size_t word = text.find_last_not_of("0123456789abcdefxyz") + 1;
    const bool starts_hex = std::string_view(text).substr(word) == "0";
    const bool after_operand =
        before.ends_with(')') ||
        (!before.empty() && std::isalnum(static_cast<unsigned char>(before.back())) != 0);
    text += letter == 'x' && after_operand && !starts_hex && !text.ends_with("ma") ? '*' : letter;
  }
  return text;
}

/// Reads the types, numbers and initialisers in an argument's text. Apart from sizes, they must be in lower
/// case. Throws InputError, which starts with `what`.
class NumberParser {
 public:
  NumberParser(std::string what, const std::optional<Extent>& extent)
      : what_(std::move(what)), extent_(extent) {}

  [[noreturn]] void reject(std::string_view problem) const {
    throw InputError(fmt::format("{}: {}", what_, problem));
  }

  ScalarType type_named(std::string_view name) const {
    if (const auto type = scalar_type_named(trim(name) == "bool" ? "u8" : trim(name))) return *type;
    reject(
        fmt::format("'{:.40}' is not a type; write i8 to i64, u8 to u64, f16, bf16, f32, f64 or bool", name));
  }

  /// A count or an offset, in which "x" may also multiply.
  std::int64_t size(std::string_view text) const { return calculated(with_stars(lower_case(text))); }

  Value scalar(std::string_view type_name, std::string_view text) const {
    const ScalarType type = type_named(type_name);
    const std::uint64_t bits = scalar_bits(type, text);
    if (type_name == "bool" && bits > 1) reject("a bool is true, false, 1 or 0");
    Value result{type, Bytes(static_cast<std::size_t>(size_of(type)))};
    std::memcpy(result.bytes.data(), &bits, result.bytes.size());
    return result;
  }

  Fill fill(const Buffer& target, std::string_view text) const {
    const ScalarType type = target.type;
    const std::size_t open = text.find('(');
    const std::string_view name = trim(text.substr(0, open));
    const bool is_word =
        name.size() > 1 && name[0] >= 'a' && name[1] >= 'a' && name != "true" && name != "false";
    if (!is_word) return constant(fill_value(type, text));
    const bool known = (name == "uniform" || name == "randint" || name == "ramp") && text.ends_with(')');
    const auto bounds = split(known ? text.substr(open + 1, text.size() - open - 2) : "", ",");
    if (bounds.size() != 2)
      reject("the initialiser is a number, uniform(LOW,HIGH), randint(LOW,HIGH) or ramp(FIRST,STEP)");
    const double first = element(type, number(bounds[0]));
    const double second = number(bounds[1]);
    if (name == "ramp") {
      element(type, first + second * static_cast<double>(target.count - 1));
      return ramp(first, second);
    }
    if (second <= first) reject("HIGH, which is never drawn, must be above LOW");
    element(type, std::nextafter(second, first));
    return name == "uniform" ? uniform(first, second) : randint(first, second);
  }

 private:
  std::int64_t calculated(std::string_view text) const {
    if (!extent_) return evaluate_with(text, what_, {});
    return evaluate_with(with_capital_sides(text), what_,
                         {{"X", extent_->x}, {"Y", extent_->y}, {"Z", extent_->z}});
  }

  double number(std::string_view text) const {
    if (text == "true" || text == "false") return text == "true" ? 1 : 0;
    const bool is_real = text.find_first_of(".e") < text.find("0x");
    if (is_real) return parse_number(text.substr(0, text.size() - (text.ends_with('f') ? 1 : 0)), what_);
    if (text.find('/') != std::string_view::npos) reject("'/' would round down here; write the number out");
    return static_cast<double>(calculated(text));
  }

  double element(ScalarType type, double given) const {
    if (!holds(type, given)) reject(fmt::format("{} is outside the range of {}", given, to_string(type)));
    return given;
  }

  double exact_element(ScalarType type, std::string_view text) const {
    const double given = element(type, number(text));
    if (!is_float(type) && given != std::floor(given)) reject(fmt::format("{} is not a whole number", given));
    return given;
  }

  /// A fill is kept as a double.
  double fill_value(ScalarType type, std::string_view text) const {
    if (is_float(type) || text == "true" || text == "false") return exact_element(type, text);
    const std::uint64_t bits = scalar_bits(type, text);
    const double given = decode(type, bits);
    if (size_of(type) == 8 && (!holds(type, given) || encode(type, given) != bits))
      reject(fmt::format("a fill cannot hold {:.40} exactly; write a list, or @FILE.npy", text));
    return given;
  }

  /// Seeds and masks need all 64 bits, which a double does not hold.
  std::uint64_t scalar_bits(ScalarType type, std::string_view text) const {
    if (is_float(type) && (text == "inf" || text == "-inf" || text == "nan"))
      return encode(type, text == "nan" ? NAN : text == "inf" ? HUGE_VAL : -HUGE_VAL);
    if (is_float(type) || text.find_first_of(".e") < text.find('x'))
      return encode(type, exact_element(type, text));
    const bool is_hex = text.starts_with("0x");
    std::uint64_t bits = 0;
    const auto [end, status] =
        std::from_chars(text.begin() + (is_hex ? 2 : 0), text.end(), bits, is_hex ? 16 : 10);
    if (status == std::errc{} && end == text.end()) {
      const int width = 8 * size_of(type) - (is_signed(type) && !is_hex ? 1 : 0);
      if (width < 64 && bits >> width != 0)
        reject(fmt::format("{} is outside the range of {}", text, to_string(type)));
      return bits;
    }
    const std::int64_t whole = calculated(text);
    element(type, static_cast<double>(whole));
    return static_cast<std::uint64_t>(whole);
  }

  std::string what_;
  std::optional<Extent> extent_;
};

/// Bytes as a struct or a list holds them.
struct Aligned {
  Value value;
  std::size_t alignment = 1;
  std::set<ScalarType> types;  ///< Of the scalars in it. A pointer is a u64.
};

std::vector<std::string_view> members_of(std::string_view list) { return split_list(list, "{[(", "}])"); }

/// The pointers and bytes of a value, with those of all the lists that it points to.
struct SpecSize {
  std::int64_t pointers = 0;
  std::int64_t bytes = 0;
};

SpecSize footprint_of(const Value& passed) {
  SpecSize total{std::ssize(passed.pointers), std::ssize(passed.bytes)};
  for_each_buffer(passed, [&](const Buffer& held) {
    total.pointers += std::ssize(held.pointers);
    total.bytes += held.is_listed ? held.bytes() : 0;
  });
  return total;
}

Value address_of(Pointer pointer) { return {ScalarType::u64, Bytes(8), {std::move(pointer)}}; }

Value as_value(Argument argument) {
  if (auto* memory = std::get_if<Buffer>(&argument)) return address_of({.target = {std::move(*memory)}});
  return std::get<Value>(std::move(argument));
}

void append_member(Aligned& whole, const Aligned& member) {
  Bytes& bytes = whole.value.bytes;
  bytes.resize(round_up(bytes.size(), member.alignment));
  for (const Pointer& pointer : member.value.pointers)
    whole.value.pointers.emplace_back(pointer).offset += std::ssize(bytes);
  bytes.insert(bytes.end(), member.value.bytes.begin(), member.value.bytes.end());
}

/// A size with the extent's sides in capitals and "*" for an "x" that multiplies. Empty if it names no side.
std::string formula_of(std::string_view size) {
  const std::string formula = with_capital_sides(with_stars(size));
  return formula.find_first_of("XYZ") == std::string::npos ? "" : formula;
}

class SpecParser {
 public:
  SpecParser(std::string what, ArraySource arrays, const std::optional<Extent>& extent)
      : numbers_(std::move(what), extent), arrays_(std::move(arrays)) {}

  Argument argument(std::string_view text) {
    if (text.size() > kMaxSpecLength)
      numbers_.reject(fmt::format("it is over the limit of {} characters", kMaxSpecLength));
    if (text.starts_with('{')) return structure(text).value;
    if (text.starts_with('[')) return without_sizes([&] { return list(text); });
    if (text.starts_with('@')) return from_file(text.substr(1));
    if (text.starts_with('&')) return alias(text.substr(1));
    const std::string lower = lower_case(text);
    if (lower.starts_with("tex")) return without_sizes([&] { return texture(text); });
    if (lower.find('[') != std::string::npos) return array(lower);
    if (lower == "null") return numbers_.scalar("u64", "0");
    const std::vector<std::string_view> sides = split(lower, "=");
    if (sides.size() != 2)
      numbers_.reject(
          "write TYPE=VALUE, TYPE[COUNT], TYPE[COUNT]=FILL, {MEMBER,...}, [ITEM,...], &ARGUMENT, "
          "tex1d(BUFFER) or @FILE.npy");
    Value scalar = numbers_.scalar(sides[0], sides[1]);
    if (const std::string formula = formula_of(sides[1]); !formula.empty() && !is_float(*scalar.type))
      sizes_.push_back({formula});
    return scalar;
  }

  void add_sizes_to(std::vector<SizeFormula>* all) const {
    if (all != nullptr) all->insert(all->end(), sizes_.begin(), sizes_.end());
  }

 private:
  /// Drops the size formulas that `parse` finds, since those in a list or a texture are not in the argument's
  /// own bytes.
  Argument without_sizes(const std::function<Argument()>& parse) {
    const std::size_t count = sizes_.size();
    Argument parsed = parse();
    sizes_.resize(count);
    return parsed;
  }

  Buffer from_file(std::string_view name) const {
    if (arrays_.in_memory != nullptr && arrays_.in_memory->contains(name))
      return arrays_.in_memory->find(name)->second;
    return load_npy(arrays_.folder / name, kMaxNpyBytes);
  }

  std::int64_t offset(std::string_view text) const {
    const std::int64_t element = numbers_.size(text);
    if (element < 0 || element > kMaxExtentSize)
      numbers_.reject(fmt::format("the offset {} is outside the buffer", element));
    return element;
  }

  Argument array(std::string_view text) {
    const std::size_t open = text.find('[');
    const std::size_t close = text.find(']', open);
    if (close == std::string_view::npos) numbers_.reject("a ']' is missing");
    Buffer result{.type = numbers_.type_named(text.substr(0, open)),
                  .count = numbers_.size(text.substr(open + 1, close - open - 1))};
    if (result.count < 1 || result.count > kMaxExtentSize)
      numbers_.reject(fmt::format("it has {} elements; the range is 1 to {}", result.count, kMaxExtentSize));
    const std::size_t equals = std::min(text.find('=', close), text.size());
    const std::string_view shift = trim(text.substr(close + 1, equals - close - 1));
    if (!shift.empty() && !shift.starts_with('+'))
      numbers_.reject("only '+' and an offset, and then '=' and an initialiser, may follow the ']'");
    result.fill = is_float(result.type) ? uniform(0, 1) : constant(0);
    if (equals < text.size()) result.fill = numbers_.fill(result, trim(text.substr(equals + 1)));
    if (trim(text.substr(0, open)) == "bool" && result.fill != constant(0) && result.fill != constant(1) &&
        result.fill != randint(0, 2))
      numbers_.reject("bools start as true, false or randint(0,2)");
    if (shift.empty()) {
      if (const std::string count = formula_of(text.substr(open + 1, close - open - 1)); !count.empty())
        sizes_.push_back({fmt::format("{}*({})", size_of(result.type), count), true});
      return result;
    }
    const std::int64_t element = offset(shift.substr(1));
    if (element > result.count)
      numbers_.reject(
          fmt::format("the offset {} is outside the buffer's {} elements", element, result.count));
    return address_of({.target = {result}, .element = element});
  }

  Value alias(std::string_view text) const {
    const std::size_t plus = text.find('+');
    const std::vector<std::string_view> path = split(text.substr(0, plus), ".");
    const auto index = [&](std::string_view number) {
      const bool is_number =
          number.size() < 7 && number.find_first_not_of("0123456789") == std::string_view::npos;
      if (path.size() > 2 || !is_number || number.find_first_not_of('0') == std::string_view::npos)
        numbers_.reject("write &ARGUMENT or &ARGUMENT.BUFFER, both counted from 1, and then any +OFFSET");
      return static_cast<std::size_t>(numbers_.size(number) - 1);
    };
    return address_of({.argument = index(path[0]),
                       .ordinal = path.size() > 1 ? index(path[1]) : 0,
                       .element = plus == std::string_view::npos ? 0 : offset(text.substr(plus + 1)),
                       .is_inside = path.size() > 1});
  }

  void set_option(Texture& texture, const std::string& option) const {
    const auto* mode = std::ranges::find(kAddressingNames, option);
    const std::vector<std::string_view> sides = split(option, "=");
    if (mode != kAddressingNames.end()) {
      texture.addressing = static_cast<Texture::Addressing>(mode - kAddressingNames.begin());
    } else if (sides.size() == 2 && sides[0] == "channels") {
      texture.channels = static_cast<int>(std::clamp<std::int64_t>(numbers_.size(sides[1]), 0, 5));
    } else if (option == "array") {
      texture.is_array = true;
    } else if (option == "linear") {
      texture.is_filtered = true;
    } else if (option == "normalized") {
      texture.is_normalized = true;
    } else if (option == "to_float") {
      texture.to_float = true;
    } else {
      numbers_.reject(
          fmt::format("'{:.40}' is no option of a texture; they are array, linear, normalized, clamp, wrap, "
                      "mirror, border, to_float and channels=N",
                      option));
    }
  }

  Value texture(std::string_view text) {
    constexpr std::string_view kForms =
        "write tex1d(BUFFER), tex2d(BUFFER,W,H) or tex3d(BUFFER,W,H,D), with any options last";
    const std::size_t open = text.find('(');
    const std::string name = lower_case(trim(text.substr(0, open)));
    if ((name != "tex1d" && name != "tex2d" && name != "tex3d") || !text.ends_with(')'))
      numbers_.reject(kForms);
    const std::vector<std::string_view> members = members_of(text.substr(open + 1, text.size() - open - 2));
    const std::size_t side_count = name == "tex1d" ? 0 : static_cast<std::size_t>(name[3] - '0');
    if (members.size() <= side_count) numbers_.reject(kForms);
    Texture made{.is_array = side_count == 3};
    for (std::size_t at = 1; at < members.size(); ++at) {
      if (at <= side_count) {
        made.sides.push_back(numbers_.size(members[at]));
      } else {
        set_option(made, lower_case(members[at]));
      }
    }
    Value handle = as_value(argument(members[0]));
    if (!handle.type || handle.pointers.empty() || handle.pointers.front().texture) numbers_.reject(kForms);
    Pointer& pointer = handle.pointers.front();
    for (const Buffer& target : pointer.target) {
      if (const auto problem = texture_problem(made, target.type, target.count - pointer.element))
        numbers_.reject(*problem);
    }
    pointer.texture = made;
    return handle;
  }

  Aligned member(std::string_view text) {
    if (text.starts_with('{')) return structure(text);
    const Value passed = as_value(argument(text));
    return {passed, passed.bytes.size(), {passed.type.value_or(ScalarType::u8)}};
  }

  /// Members with natural alignment, each of which may start with "COUNT*".
  Aligned laid_out(std::string_view members) {
    Aligned whole;
    SpecSize total;
    for (const std::string_view text : members_of(members)) {
      const std::size_t star = text.substr(0, text.find_first_of("=[{@&")).rfind('*');
      const bool repeats = star != std::string_view::npos;
      const std::int64_t count = repeats ? numbers_.size(text.substr(0, star)) : 1;
      if (count < 1) numbers_.reject(fmt::format("an item is repeated {} times; the least is 1", count));
      const std::size_t earlier_sizes = sizes_.size();
      const Aligned item = member(repeats ? trim(text.substr(star + 1)) : text);
      for (SizeFormula& size : std::span(sizes_).subspan(earlier_sizes))
        size.offset += static_cast<int>(round_up(whole.value.bytes.size(), item.alignment));
      const SpecSize each = footprint_of(item.value);
      total.bytes += std::min(count, kMaxListedBytes + 1) * each.bytes;
      total.pointers += std::min(count, kMaxPointers + 1) * each.pointers;
      if (total.bytes > kMaxListedBytes || total.pointers > kMaxPointers)
        numbers_.reject(
            fmt::format("structs and lists hold at most {} MiB and {} pointers; for more data, use @FILE.npy",
                        kMaxListedBytes >> 20, kMaxPointers));
      for (std::int64_t done = 0; done < count; ++done) append_member(whole, item);
      whole.alignment = std::max(whole.alignment, item.alignment);
      whole.types.insert(item.types.begin(), item.types.end());
    }
    whole.value.bytes.resize(round_up(whole.value.bytes.size(), whole.alignment));
    return whole;
  }

  Aligned structure(std::string_view text) {
    if (!text.ends_with('}')) numbers_.reject("a '}' is missing");
    const std::string_view members = trim(text.substr(1, text.size() - 2));
    return laid_out(members.empty() ? "u8=0" : members);  // As in C++, an empty struct takes a byte.
  }

  Buffer list(std::string_view text) {
    if (!text.ends_with(']')) numbers_.reject("a list must end with ']'");
    if (++list_depth_ > kMaxListDepth)
      numbers_.reject(fmt::format("lists are nested deeper than {}", kMaxListDepth));
    Aligned items = laid_out(text.substr(1, text.size() - 2));
    --list_depth_;
    Bytes& bytes = items.value.bytes;
    const ScalarType type = items.types.size() == 1 ? *items.types.begin() : ScalarType::u8;
    Buffer result{.type = type,
                  .count = std::ssize(bytes) / size_of(type),
                  .pointers = std::move(items.value.pointers)};
    if (std::ranges::count(bytes, std::byte{0}) == std::ssize(bytes)) return result;
    result.file = "listed values";
    result.contents = std::make_shared<const Bytes>(std::move(bytes));
    result.is_listed = true;
    return result;
  }

  NumberParser numbers_;
  ArraySource arrays_;
  int list_depth_ = 0;
  std::vector<SizeFormula> sizes_;
};

}  // namespace

std::string with_capital_sides(std::string_view spec) {
  const auto is_in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '.' || c == '_'; };
  std::string text(spec);
  if (trim(spec).starts_with('@')) return text;
  bool is_after_operand = false;
  for (std::size_t at = 0; at < spec.size();) {
    const std::string_view rest = spec.substr(at);
    const std::string_view word =
        rest.starts_with('@')
            ? rest.substr(0, rest.find(','))
            : std::string_view(rest.begin(),
                               std::max(std::ranges::find_if_not(rest, is_in_name), rest.begin() + 1));
    if (word.find_first_not_of("0123456789xyzXYZ") == std::string_view::npos && !word.starts_with("0x")) {
      for (char& letter : std::span(text).subspan(at, word.size())) {
        is_after_operand = !is_after_operand || (letter != 'x' && letter != 'X');
        if (is_after_operand) letter = static_cast<char>(std::toupper(letter));
      }
    } else if (!trim(word).empty()) {
      is_after_operand = word == ")" || is_in_name(word.front());
    }
    at += word.size();
  }
  return text;
}

Argument parse_argument(std::string_view spec, const ArraySource& arrays, const std::optional<Extent>& extent,
                        std::vector<SizeFormula>* sizes) {
  spec = trim(spec);
  SpecParser parser(fmt::format("argument '{:.200}'", spec), arrays, extent);
  Argument argument = parser.argument(spec);
  parser.add_sizes_to(sizes);
  return argument;
}

Symbol parse_symbol(std::string_view text, const ArraySource& arrays, const std::optional<Extent>& extent,
                    std::vector<SizeFormula>* sizes) {
  const std::string what = fmt::format("symbol '{:.200}'", trim(text));
  const std::size_t equals = text.find('=');
  const std::string_view name = trim(text.substr(0, equals));
  const std::string_view spec = equals == std::string_view::npos ? "" : trim(text.substr(equals + 1));
  const bool has_type = spec.find_first_of("=[{@&(") != std::string_view::npos || lower_case(spec) == "null";
  if (name.empty() || !has_type || name.find_first_of("[{@&") != std::string_view::npos)
    throw InputError(what + ": write NAME=SPEC, such as planes=i32=64 or 'weights=f32[9]=0.5'");
  SpecParser parser(what, arrays, extent);
  Symbol symbol{std::string(name), parser.argument(spec)};
  parser.add_sizes_to(sizes);
  return symbol;
}

}  // namespace ubench
