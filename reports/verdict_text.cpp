#include "reports/verdict_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <nlohmann/json.hpp>
#include <set>

#include "reports/table.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/compile/kernel_name.hpp"

namespace ubench {
namespace {

std::string phrase_for(const assume::InRange& range) {
  const std::string size = describe(range.size);
  if (range.low == range.high) return fmt::format("{} is {}", size, range.low);
  return fmt::format("{} is from {} to {}", size, range.low, range.high);
}

std::string phrase_for(const assume::WithinExtent& within) {
  return fmt::format("{} is at most the extent in {} ({})", describe(within.size), kAxisNames.at(within.axis),
                     within.side);
}

std::string phrase_for(const assume::Apart& apart) {
  const auto others =
      map_to_vector(apart.others, [](const Pointee& other) { return describe(other.pointer); });
  return fmt::format("{} does not overlap {}", describe(apart.written.pointer), fmt::join(others, " or "));
}

std::string phrase_for(const assume::SamePointer& same) {
  return fmt::format("{} and {} are the same pointer", describe(same.one), describe(same.other));
}

std::string phrase_for(const assume::Readable& readable) {
  return fmt::format("bytes {} to {} from {} can be read", readable.reach.first, readable.reach.end - 1,
                     describe(readable.pointer));
}

std::string phrase_for(const assume::Aligned& aligned) {
  return fmt::format("{} is aligned to {} bytes", describe(aligned.pointer), kWidestAccessBytes);
}

std::string phrase_for(const assume::Specialised& fixed) {
  const FixedValue& value = fixed.value;
  // Its type is not known here, and a large negative number is most likely an unsigned seed or mask.
  if (!value.is_float && value.bits < INT16_MIN)
    return fmt::format("{} is {:#x}", describe(value.field), as_unsigned(value));
  return fmt::format("{} is {}", describe(value.field), value_text(value));
}

std::string phrase_for(const assume::PartsCombined& parts) {
  return fmt::format("the host combines the blocks' parts in {}, in their own type", describe(parts.pointer));
}

std::vector<std::string> assumptions_of(const LaunchVerdict& verdict) {
  if (verdict.proof == nullptr) return {};
  auto texts = map_to_vector(verdict.proof->assumes, [](const Assumption& one) { return describe(one); });
  std::set<std::string> said;  // They may differ in reach alone.
  std::erase_if(texts, [&](const std::string& text) { return !said.insert(text).second; });
  return texts;
}

const char* name_of(LaunchVerdict::Kind kind) {
  using enum LaunchVerdict::Kind;
  return kind == proved ? "proved" : kind == tested ? "tested" : kind == wrong ? "wrong" : "unknown";
}

}  // namespace

std::string describe(const ArgumentField& field) {
  const std::string whole = field.variable.empty()
                                ? fmt::format("argument {}", field.argument + 1)
                                : fmt::format("`{}`", printable(demangle_kernel(field.variable).qualified));
  return field.offset == 0 ? whole : fmt::format("{} at byte {}", whole, field.offset);
}

std::uint64_t as_unsigned(const FixedValue& value) {
  return static_cast<std::uint64_t>(value.bits) & (UINT64_MAX >> (64 - 8 * value.field.bytes));
}

std::string value_text(const FixedValue& value) {
  if (!value.is_float) return std::to_string(value.bits);
  return value.field.bytes == sizeof(float)
             ? fmt::format("{}", std::bit_cast<float>(static_cast<std::uint32_t>(value.bits)))
             : fmt::format("{}", std::bit_cast<double>(value.bits));
}

std::string describe(const Assumption& assumption) {
  return std::visit([](const auto& one) { return phrase_for(one); }, assumption);
}

Json verdict_json(const LaunchVerdict& verdict) {
  return {{"verdict", name_of(verdict.kind)},
          {"assumes", assumptions_of(verdict)},
          {"is_bit_exact", verdict.proof == nullptr ? Json() : Json(verdict.proof->is_bit_exact)}};
}

std::string verdict_lines(const LaunchVerdict& verdict) {
  const std::string why = verdict.reason.code == Code::other ? "" : ": " + to_string(verdict.reason);
  if (verdict.kind == LaunchVerdict::Kind::wrong) return paragraph("Gives wrong results" + why);
  if (verdict.kind == LaunchVerdict::Kind::tested)
    return paragraph("Tested, not proved: its output was equal on this data, and may differ on other data.");
  if (verdict.proof == nullptr) return paragraph("Not proved to give the same results" + why);
  const std::vector<std::string> assumed = assumptions_of(verdict);
  const char* bits =
      verdict.proof->is_bit_exact
          ? "Proved to give the same results, bit for bit."
          : "Proved to give the same results but for rounding: a floating-point sum is reordered.";
  return paragraph(bits) +
         (assumed.empty() ? "" : paragraph(fmt::format("Assumes: {}.", fmt::join(assumed, "; "))));
}

}  // namespace ubench
