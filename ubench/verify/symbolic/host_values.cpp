#include "ubench/verify/symbolic/host_values.hpp"

#include <fmt/format.h>
#include "ubench/messages/refusal.hpp"

namespace ubench::symbolic {
namespace {

using ptx::StateSpace;

/// No GPU has more bits of address, and an index can be added to these without a wrap.
constexpr Range kAddresses{0, power_of_two(57)};
constexpr Range kSharedAddresses{0, power_of_two(24)};

/// Builds of one kernel may give a variable another size or other values, or point it at variables that have.
std::size_t contents_of(const ptx::Variable& variable, std::span<const ptx::Variable> all) {
  if (variable.space == StateSpace::local) return variable.bytes;
  if (variable.declaration == nullptr) return 0;
  const bool has_addresses =
      std::ranges::any_of(variable.declaration->initial_values, [](const std::string& value) {
        return value.find_first_not_of("0123456789abcdefABCDEFxXuU-+.") != std::string::npos;
      });
  std::string text;
  for (const ptx::Variable& one : has_addresses ? all : std::span(&variable, 1)) {
    if (one.declaration != nullptr && (one.space == StateSpace::global || one.space == StateSpace::constant))
      text += fmt::format("{} {} {};", one.bytes, one.declaration->type,
                          fmt::join(one.declaration->initial_values, ","));
  }
  return std::hash<std::string>()(text);
}

Wide sign_extended(std::uint64_t bits, int bytes) {
  return static_cast<std::int64_t>(bits << (64 - 8 * bytes)) >> (64 - 8 * bytes);
}

}  // namespace

HostValues::HostValues(Terms& terms, const ptx::Function& function, MemoryImage image,
                       std::set<std::size_t> follow_launch, SizeRanges sizes)
    : terms_(&terms),
      function_(&function),
      image_(std::move(image)),
      follow_launch_(std::move(follow_launch)),
      sizes_(std::move(sizes)) {
  // A texture, or a pointer into another argument's buffer, has one name in every launch.
  const auto is_sized = [&](std::size_t at) {
    return follow_launch_.contains(image_.allocations[at].argument);
  };
  bool moves = std::ranges::any_of(image_.textures, is_sized, &TextureView::allocation);
  for (const std::size_t argument : follow_launch_) {
    for (const Relocation& target : image_.parameters.at(argument).relocations)
      moves = moves || target.texture || !is_sized(target.allocation);
  }
  if (moves) throw NotProved({Unproved::computed_otherwise, "an argument"});
}

std::string HostValues::name_of(const ArgumentField& field) {
  return fmt::format("{} {} {}+{}:{}", field.variable, contents_[field.variable], field.argument,
                     field.offset, field.bytes);
}

Term HostValues::address_of(const ptx::Operand& named) {
  const bool is_parameter = named.kind == ptx::Operand::Kind::parameter;
  const ptx::Variable& variable =
      (is_parameter ? function_->parameters : function_->variables).at(named.index);
  Storage storage{
      is_parameter ? StateSpace::param : variable.space, {}, variable.name, {}, {0, variable.bytes}};
  storage.pointer =
      is_parameter ? ArgumentField{static_cast<std::size_t>(named.index)} : ArgumentField{0, variable.name};
  const bool is_shared = storage.space == StateSpace::shared;
  // Builds of one kernel differ in the names of its own variables, and not in their order.
  const std::string name = is_parameter                       ? fmt::format("parameter {}", named.index)
                           : is_shared && variable.bytes == 0 ? "dynamic shared memory"
                           : variable.is_module_scope         ? "variable " + variable.name
                                                              : fmt::format("variable {}", named.index);
  // Shared memory is the block's, so nothing that holds its address is the same in another launch.
  const auto [contents, is_new] = contents_.try_emplace(storage.pointer.variable);
  if ((is_new || !variable.is_module_scope) && !is_parameter)
    contents->second = contents_of(variable, function_->variables);
  const Term base =
      terms_->symbol(fmt::format("{} {}", name, contents->second), is_shared ? kSharedAddresses : kAddresses,
                     trait::kScalar | (is_shared ? trait::kBlock : 0));
  storage_.try_emplace(base, std::move(storage));
  return terms_->offset(base, named.offset);
}

Term HostValues::pointer(const ArgumentField& field, const Relocation& target) {
  for (const auto& [base, known] : storage_) {
    if (known.allocation != target.allocation || known.allocated.first != -target.target_bytes) continue;
    if (known.pointer != field) assumptions_.insert(assume::SamePointer{known.pointer, field});
    return base;
  }
  const Allocation& allocation = image_.allocations.at(target.allocation);
  const Term base = terms_->symbol("pointer " + name_of(field), kAddresses, trait::kScalar);
  storage_[base] = {StateSpace::global,
                    field,
                    allocation.name,
                    target.allocation,
                    {-target.target_bytes, allocation.buffer.bytes() - target.target_bytes},
                    follow_launch_.contains(allocation.argument)};
  return base;
}

Term HostValues::scalar(const ArgumentField& field, Wide given) {
  Range range = Range::of_width(8 * field.bytes, true);
  if (const auto size = sizes_.find(field); size != sizes_.end()) {
    range = size->second;
    assumptions_.insert(
        assume::InRange{field, static_cast<std::int64_t>(range.low), static_cast<std::int64_t>(range.high)});
    // Other values stay symbols, so that a size is not mistaken for a multiple of the block.
    if (range.is_single() && magnitude(range.low) <= 1) return terms_->constant(range.low);
  }
  const Term symbol = terms_->symbol(name_of(field), range, trait::kScalar);
  scalars_[symbol] = {field, given};
  return symbol;
}

/// Initial values are parsed as integers. If that is wrong, the result is an assumption that does not hold.
Wide HostValues::initial_value(const ArgumentField& field) const {
  const auto variable = std::ranges::find(function_->variables, field.variable, &ptx::Variable::name);
  const PtxVariable* declared = variable->declaration;
  if (declared == nullptr || declared->initial_values.empty()) return 0;
  const std::size_t size =
      std::max(ptx::bytes_of(ptx::type_named(declared->type).value_or(ptx::Type::b8)), 1);
  std::uint64_t bits = 0;
  for (std::size_t byte = 0; byte < static_cast<std::size_t>(field.bytes); ++byte) {
    const std::size_t at = field.offset + byte;
    if (at / size >= declared->initial_values.size()) break;
    const std::uint64_t element = std::strtoull(declared->initial_values[at / size].c_str(), nullptr, 0);
    bits |= (element >> (8 * (at % size % 8)) & 0xff) << (8 * byte);
  }
  return sign_extended(bits, field.bytes);
}

Term HostValues::read(const Storage& holder, Term offset, int bytes) {
  const bool is_parameter = holder.space == StateSpace::param;
  const bool follows_launch = is_parameter && follow_launch_.contains(holder.pointer.argument);
  const std::optional<Wide> at = terms_->value_of(offset);
  if (!at || *at < 0 || *at + bytes > holder.allocated.end || bytes > 8) {
    const Traits traits = trait::kData | (follows_launch ? trait::kShape : 0);
    const std::string name = fmt::format("read {} of {} {}", bytes, name_of(holder.pointer), traits);
    return terms_->apply({.name = name, .bits = std::min(8 * bytes, 64), .traits = traits}, {offset});
  }
  ArgumentField field = holder.pointer;
  field.offset = static_cast<int>(*at);
  field.bytes = bytes;
  const auto variable = std::ranges::find(image_.variables, field.variable, &Datum::name);
  if (!is_parameter && variable == image_.variables.end()) return scalar(field, initial_value(field));
  const Datum& datum = is_parameter ? image_.parameters.at(field.argument) : *variable;
  const auto target = std::ranges::find(datum.relocations, field.offset, &Relocation::offset);
  if (target != datum.relocations.end() && bytes == 8 && !target->texture) return pointer(field, *target);
  std::uint64_t bits = 0;
  if (field.offset + bytes <= std::ssize(datum.bytes)) std::memcpy(&bits, &datum.bytes[field.offset], bytes);
  return follows_launch ? terms_->constant(sign_extended(bits, bytes))
                        : scalar(field, sign_extended(bits, bytes));
}

std::optional<Term> HostValues::base_of(Term address) const {
  std::optional<Term> base;
  for (const auto& [monomial, coefficient] : terms_->polynomial(address)) {
    if (!storage_.contains(monomial)) continue;
    if (base || coefficient != 1) return std::nullopt;
    base = monomial;
  }
  return base;
}

bool HostValues::is_seen_by_texture(const Storage& storage) const {
  return std::ranges::count(image_.textures, storage.allocation, &TextureView::allocation) > 0;
}

}  // namespace ubench::symbolic
