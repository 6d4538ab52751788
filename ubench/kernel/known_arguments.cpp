#include "ubench/kernel/known_arguments.hpp"

#include "ubench/kernel/memory_image.hpp"
#include "ubench/passes/fixed_values.hpp"

namespace ubench {
namespace {

constexpr std::size_t kMostHintedBuffers = 6;
/// Each is checked at every launch.
constexpr std::size_t kMostFixedValues = 64;

const Datum* holder_of(const MemoryImage& image, const ArgumentField& field) {
  if (field.variable.empty())
    return field.argument < image.parameters.size() ? &image.parameters[field.argument] : nullptr;
  const auto found = std::ranges::find(image.variables, field.variable, &Datum::name);
  return found == image.variables.end() ? nullptr : &*found;
}

const Relocation* relocation_over(const Datum& holder, const ArgumentField& field) {
  const auto found = std::ranges::find_if(holder.relocations, [&](const Relocation& place) {
    return place.offset < field.offset + field.bytes && field.offset < place.offset + 8;
  });
  return found == holder.relocations.end() ? nullptr : &*found;
}

std::optional<std::int64_t> scalar_in(const MemoryImage& image, const ArgumentField& field) {
  const Datum* holder = holder_of(image, field);
  if (holder == nullptr || field.offset + field.bytes > std::ssize(holder->bytes) ||
      relocation_over(*holder, field) != nullptr)
    return std::nullopt;
  return signed_integer_at(&holder->bytes[static_cast<std::size_t>(field.offset)], field.bytes);
}

/// By buffer, how many narrow accesses the code has. One in a loop counts twice, as ptxas may unroll that.
std::map<ArgumentField, int> narrow_accesses(const KernelInfo& code) {
  const ptx::PointerProvenance provenance(code);
  const ptx::ControlFlow& flow = code.control_flow();
  std::map<ArgumentField, int> counts;
  for (int at = 0; const ptx::Instruction& one : code.function().instructions) {
    const bool is_in_loop = flow.blocks[flow.block_of[at++]].loop != ptx::kNone;
    if (!one.is({ptx::Opcode::ld, ptx::Opcode::st}) || one.space != ptx::StateSpace::global) continue;
    for (const ArgumentField& buffer : provenance.of_access(one).fields)
      counts[buffer] += one.access_bytes() >= kWidestAccessBytes ? 0 : is_in_loop ? 2 : 1;
  }
  return counts;
}

bool reads_grid(const KernelInfo& code) {
  return std::ranges::any_of(code.function().instructions, [](const ptx::Instruction& one) {
    return any_leaf(one.inputs, [](const ptx::Operand& leaf) { return leaf.is(ptx::Special::nctaid); });
  });
}

/// It differs from run to run, even where the kernel does not use it as one.
bool may_be_address(const FixedValue& value) {
  return !value.is_float && value.bits >> 40 > 0 && value.bits >> 57 == 0;
}

}  // namespace

KnownArguments known_arguments(const KernelInfo& code, const Launch& launch, const ProgramContext& context) {
  const MemoryImage image = memory_image(launch.arguments(), launch.kernel->symbols);
  KnownArguments known{{launch.block}, {}};
  std::vector<FixedValue>& values = known.all.values;
  values = values_worth_fixing(code, launch.block,
                               [&](const ArgumentField& field) { return scalar_in(image, field); });
  std::erase_if(values, [&](const FixedValue& value) {
    return may_be_address(value) ||
           (!context.keep_steady && (value.is_float || !value.field.variable.empty()));
  });
  values.resize(std::min(values.size(), kMostFixedValues));
  std::multimap<std::int64_t, ArgumentField, std::greater<>> by_size;
  for (const auto& [pointer, count] : narrow_accesses(code)) {
    const Datum* holder = holder_of(image, pointer);
    const Relocation* place = holder != nullptr ? relocation_over(*holder, pointer) : nullptr;
    if (place == nullptr || place->texture || place->offset != pointer.offset) continue;
    if (count > 1 && place->target_bytes % kWidestAccessBytes == 0) known.all.aligned.push_back(pointer);
    by_size.emplace(image.allocations[place->allocation].buffer.bytes(), pointer);
  }
  for (const auto& [bytes, pointer] : by_size) {
    if (bytes >= context.large_buffer_bytes && known.large_buffers.size() < kMostHintedBuffers)
      known.large_buffers.push_back(pointer);
  }
  if (!context.keep_steady) return known;
  if (reads_grid(code)) known.all.grid = launch.grid;
  context.keep_steady(known.all);
  return known;
}

}  // namespace ubench
