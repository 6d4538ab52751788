#include "ubench/capture/conditions.hpp"

#include <cstring>

#include "ubench/base/map_to_vector.hpp"

namespace ubench {
namespace {

bool are_disjoint(const std::optional<AddressRange>& one, const std::optional<AddressRange>& other) {
  return one && other && (one->end <= other->first || other->end <= one->first);
}

/// A range that would wrap around is cut off at the end of the address space.
AddressRange placed(std::uint64_t pointer, ByteRange reach) {
  const auto at = [&](std::int64_t offset) {
    const std::uint64_t address = pointer + static_cast<std::uint64_t>(offset);
    return offset < 0 ? (address > pointer ? 0 : address) : (address < pointer ? UINT64_MAX : address);
  };
  return {at(reach.first), at(reach.end)};
}

class ConditionCheck {
 public:
  ConditionCheck(const void* const* parameters, ProgramState& state)
      : parameters_(parameters), state_(&state) {}

  bool operator()(const assume::InRange& range) { return is_within(range.size, range.low, range.high); }
  bool operator()(const assume::WithinExtent& within) { return is_within(within.size, 0, within.side); }

  bool operator()(const assume::SamePointer& same) {
    const std::optional<std::uint64_t> one = bits_of(same.one);
    return one && one == bits_of(same.other);
  }

  bool operator()(const assume::Readable& readable) {
    const std::optional<std::uint64_t> pointer = bits_of(readable.pointer);
    return pointer && state_->is_readable(placed(*pointer, readable.reach));
  }

  bool operator()(const assume::Apart& apart) {
    return !state_->has_aliases() && std::ranges::all_of(apart.others, [&](const Pointee& other) {
      return are_apart(apart.written, other);
    });
  }

  bool operator()(const assume::Aligned& aligned) {
    const std::optional<std::uint64_t> pointer = bits_of(aligned.pointer);
    return pointer && *pointer % kWidestAccessBytes == 0;
  }

  bool operator()(const assume::Specialised& fixed) {
    return value_of(fixed.value.field) == fixed.value.bits;
  }

  /// The program would have to size a buffer by the new launch.
  bool operator()(const assume::PartsCombined& /*parts*/) const { return false; }

  bool lacks_constant() const { return lacks_constant_; }

  std::optional<std::int64_t> value_of(const ArgumentField& field) {
    const std::optional<std::uint64_t> bits = field.bytes > 0 ? bits_of(field) : std::nullopt;
    if (!bits) return std::nullopt;
    return signed_integer_at(std::as_bytes(std::span(&*bits, 1)).data(), field.bytes);
  }

 private:
  std::optional<std::uint64_t> bits_of(const ArgumentField& field) {
    if (field.bytes == 0) {
      const std::optional<AddressRange> place = state_->variable_place(field.variable);
      return place ? std::optional(place->first + static_cast<std::uint64_t>(field.offset)) : std::nullopt;
    }
    const std::byte* holder = nullptr;
    if (field.variable.empty()) {
      holder = static_cast<const std::byte*>(parameters_[field.argument]);
    } else if (const auto contents = state_->constant(field.variable);
               std::ssize(contents) >= field.offset + field.bytes) {
      holder = contents.data();
    } else {
      lacks_constant_ = true;
      return std::nullopt;
    }
    std::uint64_t bits = 0;
    std::memcpy(&bits, holder + field.offset, static_cast<std::size_t>(field.bytes));
    return bits;
  }

  bool is_within(const ArgumentField& size, std::int64_t low, std::int64_t high) {
    const std::optional<std::int64_t> value = value_of(size);
    return value && low <= *value && *value <= high;
  }

  /// A pointer far outside its own allocation may lie in another, which only its reach can show.
  std::optional<AddressRange> allocation_of(const Pointee& pointee, std::uint64_t pointer) {
    if (pointee.pointer.bytes == 0) return state_->variable_place(pointee.pointer.variable);
    if (pointer == 0 && !pointee.reach) return AddressRange{};
    const std::optional<AddressRange> found = state_->allocation_of(pointer);
    // A reach that is taken over a range of sizes may start far before its pointer, and still hold it.
    if (!found || !pointee.reach || (pointee.reach->first <= 0 && pointee.reach->end > 0)) return found;
    const std::uint64_t start = placed(pointer, *pointee.reach).first;
    return start + kNearBytes >= found->first && start < found->end ? found : std::nullopt;
  }

  bool are_apart(const Pointee& one, const Pointee& other) {
    const std::optional<std::uint64_t> own = bits_of(one.pointer);
    const std::optional<std::uint64_t> theirs = bits_of(other.pointer);
    if (!own || !theirs) return false;
    // Reaches need no look-up, so they come first.
    if (one.reach && other.reach && are_disjoint(placed(*own, *one.reach), placed(*theirs, *other.reach)))
      return true;
    const std::optional<AddressRange> own_allocation = allocation_of(one, *own);
    const std::optional<AddressRange> their_allocation = allocation_of(other, *theirs);
    return are_disjoint(own_allocation, their_allocation) ||
           (one.reach && are_disjoint(placed(*own, *one.reach), their_allocation)) ||
           (other.reach && are_disjoint(own_allocation, placed(*theirs, *other.reach)));
  }

  const void* const* parameters_;
  ProgramState* state_;
  bool lacks_constant_ = false;
};

std::size_t size_of_bytes(const Bytes& bytes) { return bytes.size(); }

std::vector<const void*> starts_of(std::span<const Bytes> parameters) {
  return map_to_vector(parameters, [](const Bytes& bytes) -> const void* { return bytes.data(); });
}

struct FieldLister {
  using Fields = std::vector<ArgumentField>;

  Fields operator()(const assume::InRange& range) const { return {range.size}; }
  Fields operator()(const assume::WithinExtent& within) const { return {within.size}; }
  Fields operator()(const assume::SamePointer& same) const { return {same.one, same.other}; }
  Fields operator()(const assume::Readable& readable) const { return {readable.pointer}; }
  Fields operator()(const assume::Aligned& aligned) const { return {aligned.pointer}; }
  Fields operator()(const assume::Specialised& fixed) const { return {fixed.value.field}; }
  Fields operator()(const assume::PartsCombined& parts) const { return {parts.pointer}; }
  Fields operator()(const assume::Apart& apart) const {
    Fields all{apart.written.pointer};
    for (const Pointee& other : apart.others) all.push_back(other.pointer);
    return all;
  }
};

}  // namespace

/// A capture does not say where variables lay, so they get places that no allocation has.
std::optional<AddressRange> CapturedState::variable_place(const std::string& symbol) {
  const auto found = std::ranges::find(capture_->variables, symbol, &ModuleVariable::name);
  if (found == capture_->variables.end()) return std::nullopt;
  const auto number = static_cast<std::uint64_t>(found - capture_->variables.begin());
  const std::uint64_t start = (std::uint64_t{1} << 62) + (number << 48);
  return AddressRange{start, start + found->contents.size()};
}

std::span<const std::byte> CapturedState::constant(const std::string& symbol) {
  const auto found = std::ranges::find(capture_->variables, symbol, &ModuleVariable::name);
  return found == capture_->variables.end() ? std::span<const std::byte>() : found->contents;
}

/// Blocks that are parts may all be of one allocation.
std::optional<AddressRange> CapturedState::allocation_of(std::uint64_t pointer) {
  const std::optional<std::size_t> number = block_at(capture_->memory, pointer);
  if (!number) return std::nullopt;
  const MemoryBlock& own = capture_->memory[*number];
  AddressRange range{own.address, own.end()};
  for (const MemoryBlock& block : capture_->memory) {
    if (own.is_part && block.is_part)
      range = {std::min(range.first, block.address), std::max(range.end, block.end())};
  }
  return range;
}

bool CapturedState::is_readable(AddressRange range) {
  const std::optional<std::size_t> number = block_at(capture_->memory, range.first);
  return number && range.end <= capture_->memory[*number].end();
}

std::optional<UnmetCondition> first_unmet(const Conditions& conditions, const void* const* parameters,
                                          ProgramState& state) {
  ConditionCheck check(parameters, state);
  for (std::size_t number = 0; number < conditions.size(); ++number) {
    if (!std::visit(check, conditions[number])) return UnmetCondition{number, check.lacks_constant()};
  }
  return std::nullopt;
}

bool are_met(const Conditions& conditions, std::span<const Bytes> parameters, ProgramState& state) {
  return fit(conditions, map_to_vector(parameters, size_of_bytes)) &&
         !first_unmet(conditions, starts_of(parameters).data(), state);
}

Conditions conditions_of(const Specialisation& known) {
  return map_to_vector(known.values,
                       [](const FixedValue& value) { return Assumption(assume::Specialised{value}); });
}

std::optional<Specialisation> specialised_to(Specialisation like, const Grid& kernel_grid,
                                             const void* const* parameters, ProgramState& state) {
  ConditionCheck check(parameters, state);
  if (like.grid) like.grid = kernel_grid;
  for (FixedValue& value : like.values) {
    const std::optional<std::int64_t> bits = check.value_of(value.field);
    if (!bits) return std::nullopt;
    value.bits = *bits;
  }
  return like;
}

std::optional<Specialisation> specialised_to(const Specialisation& like, const Grid& kernel_grid,
                                             std::span<const Bytes> parameters, ProgramState& state) {
  if (!fit(conditions_of(like), map_to_vector(parameters, size_of_bytes))) return std::nullopt;
  return specialised_to(like, kernel_grid, starts_of(parameters).data(), state);
}

bool fit(const Conditions& conditions, std::span<const std::size_t> parameter_sizes) {
  const auto fits = [&](const ArgumentField& field) {
    return !field.variable.empty() ||
           (field.argument < parameter_sizes.size() &&
            field.offset + field.bytes <= static_cast<int>(parameter_sizes[field.argument]));
  };
  return std::ranges::all_of(conditions, [&](const Assumption& condition) {
    return std::ranges::all_of(fields_of(condition), fits);
  });
}

std::vector<ArgumentField> fields_of(const Assumption& condition) {
  return std::visit(FieldLister(), condition);
}

bool is_about_parameters(const Assumption& condition) {
  return !std::holds_alternative<assume::Apart>(condition) &&
         !std::holds_alternative<assume::Readable>(condition) &&
         std::ranges::all_of(fields_of(condition), &std::string::empty, &ArgumentField::variable);
}

}  // namespace ubench
