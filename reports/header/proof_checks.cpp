#include "reports/header/proof_checks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "reports/cpp_text.hpp"
#include "ubench/base/error.hpp"
#include "ubench/kernel/expression.hpp"
#include "ubench/kernel/job.hpp"
#include "ubench/kernel/memory_image.hpp"

namespace ubench {
namespace {

constexpr std::array kSideNames{"X", "Y", "Z"};

/// INT64_MIN cannot be written as a literal.
std::string integer_code(std::int64_t number) {
  return number == INT64_MIN ? fmt::format("({}LL - 1)", number + 1) : fmt::format("{}LL", number);
}

class CheckWriter {
 public:
  explicit CheckWriter(const Kernel& kernel)
      : kernel_(&kernel), image_(memory_image(kernel.arguments, kernel.symbols)) {}

  void operator()(const assume::InRange& range) {
    add_size(range.size, [&](const std::string& size) {
      return fmt::format("is_between({}, {}, {})", size, integer_code(range.low), integer_code(range.high));
    });
  }

  void operator()(const assume::WithinExtent& within) {
    add_size(within.size, [&](const std::string& size) {
      return fmt::format("is_between({}, -kFar, {})", size, kSideNames.at(within.axis));
    });
  }

  void operator()(const assume::Apart& apart) {
    for (const Pointee& other : apart.others) {
      const Relocation* one = relocation_of(apart.written.pointer);
      const Relocation* two = relocation_of(other.pointer);
      // Where two point into one buffer, their offsets are literals.
      const bool shares_buffer = one != nullptr && two != nullptr && one->allocation == two->allocation;
      const bool are_passed = is_passed(apart.written.pointer) && is_passed(other.pointer);
      add(shares_buffer ? "false" : "true",
          are_passed ? fmt::format("are_apart({}, {})", span_code(apart.written), span_code(other)) : "");
    }
  }

  void operator()(const assume::SamePointer& same) {
    const bool are_passed = is_passed(same.one) && is_passed(same.other);
    add("true", are_passed ? fmt::format("{} == {}", field_code(same.one), field_code(same.other)) : "");
  }

  void operator()(const assume::Readable& readable) {
    const auto [first, end] = readable.reach;
    const auto fits_in = [&, end = end](const std::string& length) {
      return fmt::format("is_between({}, {}, kFar - 1)", length, integer_code(end));
    };
    const std::string length = length_code(readable.pointer);
    const Relocation* place = relocation_of(readable.pointer);
    // The job's own buffer was long enough, and only its length is known at other extents.
    if (first < 0 || place == nullptr || place->target_bytes != 0)
      return add(is_extent_code(kernel_->extent), "");
    add(fits_in(length),
        is_passed(readable.pointer)
            ? fits_in(fmt::format("{}.length_or({})", argument_code(readable.pointer), length))
            : "");
  }

  /// These two are for `add_specialisation`.
  void operator()(const assume::Specialised& /*fixed*/) const {}
  void operator()(const assume::Aligned& /*aligned*/) const {}

  /// Only the arguments themselves can show it, so what is in a variable never holds.
  void add_specialisation(const Specialisation& known) {
    if (const std::optional<Grid>& grid = known.grid)
      add("false", fmt::format("grid.x == {} && grid.y == {} && grid.z == {}", grid->x, grid->y, grid->z));
    for (const FixedValue& value : known.values)
      add("false", is_passed(value.field)
                       ? fmt::format("{} == {}", field_code(value.field), integer_code(value.bits))
                       : "");
    for (const ArgumentField& pointer : known.aligned)
      add("false",
          is_passed(pointer) ? fmt::format("{} % {} == 0", field_code(pointer), kWidestAccessBytes) : "");
  }

  /// Nothing to check: the job declares that the host combines the parts.
  void operator()(const assume::PartsCombined& /*parts*/) const {}

  void add(const std::string& by_extent, const std::string& by_arguments) {
    add_once(checks_.by_extent, by_extent);
    // A device variable is not among the arguments, so its check by extent is used instead.
    add_once(checks_.by_arguments, by_arguments.empty() ? by_extent : by_arguments);
  }

  const ProofChecks& checks() const { return checks_; }

 private:
  static void add_once(std::vector<std::string>& all, const std::string& condition) {
    if (condition != "true" && std::ranges::count(all, condition) == 0) all.push_back(condition);
  }

  void add_size(const ArgumentField& field, const std::function<std::string(const std::string&)>& condition) {
    const std::optional<std::string> formula = formula_code(field, false, number_in(field));
    add(formula ? condition(*formula) : "false", is_passed(field) ? condition(field_code(field)) : "");
  }

  bool is_passed(const ArgumentField& field) const {
    return field.variable.empty() && field.argument < image_.parameters.size();
  }

  const Datum* holder_of(const ArgumentField& field) const {
    if (is_passed(field)) return &image_.parameters[field.argument];
    const auto found = std::ranges::find(image_.variables, field.variable, &Datum::name);
    return found == image_.variables.end() || field.bytes == 0 ? nullptr : &*found;
  }

  const Relocation* relocation_of(const ArgumentField& field) const {
    const Datum* holder = holder_of(field);
    if (holder == nullptr) return nullptr;
    const auto found = std::ranges::find(holder->relocations, field.offset, &Relocation::offset);
    return found == holder->relocations.end() ? nullptr : &*found;
  }

  std::optional<std::int64_t> number_in(const ArgumentField& field) const {
    const Datum* holder = holder_of(field);
    if (holder == nullptr || field.bytes == 0 || field.offset + field.bytes > std::ssize(holder->bytes))
      return std::nullopt;
    std::uint64_t bits = 0;
    std::memcpy(&bits, &holder->bytes[field.offset], field.bytes);
    const int unused = 64 - 8 * field.bytes;
    return static_cast<std::int64_t>(bits << unused) >> unused;
  }

  bool describes(const KernelJob& job, const SizeFormula& size, const ArgumentField& field) const {
    if (size.offset != field.offset || size.symbol.empty() != field.variable.empty()) return false;
    if (size.symbol.empty()) return size.argument == field.argument;
    // The kernel has the job's symbols in their order, under the names that the PTX gives them.
    return std::ranges::find(job.symbols, size.symbol, &Symbol::name) - job.symbols.begin() ==
           std::ranges::find(kernel_->symbols, field.variable, &Symbol::name) - kernel_->symbols.begin();
  }

  /// The job's formula for the field, if that gives the value which the proof saw.
  std::optional<std::string> formula_code(const ArgumentField& field, bool is_length,
                                          std::optional<std::int64_t> seen) const try {
    const KernelJob* job = kernel_->origin.job.get();
    const Extent& extent = kernel_->extent;
    if (job == nullptr || !job->has_own_extent || job->extent != extent) return std::nullopt;
    for (const SizeFormula& size : job->sizes) {
      if (size.is_length == is_length && describes(*job, size, field) &&
          evaluate_with(size.expression, {}, {{"X", extent.x}, {"Y", extent.y}, {"Z", extent.z}}) == seen)
        return expression_code(size.expression);
    }
    return std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;  // Such as "2.0*X", which only an argument may be.
  }

  /// The bytes of the buffer to whose start the field points, or kFar where that is not known.
  std::string length_code(const ArgumentField& pointer) const {
    const Relocation* place = relocation_of(pointer);
    if (place == nullptr || place->target_bytes != 0) return "kFar";
    const std::int64_t bytes = image_.allocations[place->allocation].buffer.bytes();
    return formula_code(pointer, true, bytes)
        .value_or(fmt::format("({} ? {} : kFar)", is_extent_code(kernel_->extent), integer_code(bytes)));
  }

  /// It also requires that the argument has the parameter's size.
  std::string argument_code(const ArgumentField& field) {
    add_once(checks_.by_arguments,
             fmt::format("a[{}].fits({})", field.argument, holder_of(field)->bytes.size()));
    return fmt::format("a[{}]", field.argument);
  }

  std::string field_code(const ArgumentField& field) {
    return fmt::format("{}.field({}, {})", argument_code(field), field.offset, field.bytes);
  }

  std::string span_code(const Pointee& pointee) {
    const std::string reach =
        pointee.reach ? integer_code(pointee.reach->first) + ", " + integer_code(pointee.reach->end)
                      : "-kFar, kFar";
    return fmt::format("{}.span({}, {}, {})", argument_code(pointee.pointer), pointee.pointer.offset,
                       length_code(pointee.pointer), reach);
  }

  const Kernel* kernel_;
  MemoryImage image_;
  ProofChecks checks_;
};

}  // namespace

std::string is_extent_code(const Extent& extent) {
  return fmt::format("is({}, {}, {})", extent.x, extent.y, extent.z);
}

std::vector<std::string> specialisation_checks(const Specialisation& known, const Kernel& kernel) {
  CheckWriter writer(kernel);
  writer.add_specialisation(known);
  return writer.checks().by_arguments;
}

ProofChecks proof_checks(const Proof& proof, const Kernel& kernel) {
  CheckWriter writer(kernel);
  const std::optional<Extent>& most = proof.largest_extent;
  const Extent& own = kernel.extent;
  writer.add(
      most ? fmt::format("({} || is_at_most({}, {}, {}))", is_extent_code(own), most->x, most->y, most->z)
           : is_extent_code(own),
      "");
  for (const Assumption& assumption : proof.assumes) std::visit(writer, assumption);
  return writer.checks();
}

}  // namespace ubench
