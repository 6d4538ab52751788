#include "tools/benchmarks/generated/inputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "ubench/kernel/argument_spec.hpp"

namespace ubench::generated {
namespace {

constexpr std::size_t kFirstScalar = std::tuple_size_v<Buffers>;
constexpr int kConstantWords = 4;

Buffer buffer_of(const Words& words, ScalarType type) {
  const auto bytes = std::as_bytes(std::span(words));
  return {.type = type,
          .count = std::ssize(words),
          .contents = std::make_shared<const Bytes>(bytes.begin(), bytes.end())};
}

std::uint32_t draw_float(Data data, FloatSum sum, Dice& dice) {
  if (data == Data::small || sum == FloatSum::atomic)
    return std::bit_cast<std::uint32_t>(static_cast<float>(dice.between(1, 9)));
  const float digits = 1 + std::ldexp(static_cast<float>(dice.word() >> 9), -23);
  // The terms of a sum stay positive and alike, so that a tolerance can be tight.
  if (sum == FloatSum::ordered) return std::bit_cast<std::uint32_t>(digits);
  const float size = std::ldexp(digits, dice.chance(50) ? dice.between(-20, 20) : 0);
  return std::bit_cast<std::uint32_t>(dice.chance(30) ? -size : size);
}

std::uint32_t draw_element(const GeneratedKernel& kernel, Data data, Dice& dice) {
  if (data == Data::spikes) data = dice.chance(5) ? Data::wide : Data::small;
  if (kernel.is_float) return draw_float(data, kernel.sum, dice);
  return data == Data::small ? dice.between(1, 9) : dice.word();
}

std::uint32_t draw_mode(Dice& dice) { return dice.chance(80) ? dice.between(1, 7) : dice.word(); }

template <class Draw>
Words drawn(int count, const Draw& draw) {
  Words words(count);
  std::ranges::generate(words, draw);
  return words;
}

/// Null for a pointer, and for what is not a whole word.
template <class Given>
auto* word_of(Given& inputs, const ArgumentField& field) {
  decltype(inputs.scalars.data()) word = nullptr;
  if (field.bytes != sizeof(std::uint32_t)) return word;
  if (const auto found = inputs.constants.find(field.variable); found != inputs.constants.end()) {
    word = &found->second.words.at(field.offset / field.bytes);
  } else if (field.variable.empty() && field.argument >= kFirstScalar) {
    word = &inputs.scalars.at(field.argument - kFirstScalar);
  }
  return word;
}

struct AssumptionCheck {
  const Inputs* inputs;
  const std::optional<Extent>* extent;

  bool is_within(const ArgumentField& field, std::int64_t low, std::int64_t high) const {
    const std::uint32_t* word = word_of(*inputs, field);
    return word != nullptr && low <= static_cast<int>(*word) && static_cast<int>(*word) <= high;
  }
  bool are_same(const ArgumentField& one, const ArgumentField& other) const {
    const auto is_aliased = [&](const ArgumentField& field) {
      return inputs->is_aliased && field.variable.empty() && field.argument <= 1;
    };
    return one == other || (is_aliased(one) && is_aliased(other));
  }

  bool operator()(const assume::InRange& range) const { return is_within(range.size, range.low, range.high); }
  bool operator()(const assume::WithinExtent& bound) const {
    return is_within(bound.size, INT32_MIN, *extent ? (**extent)[bound.axis] : bound.side);
  }
  bool operator()(const assume::Apart& apart) const {
    return std::ranges::none_of(
        apart.others, [&](const Pointee& other) { return are_same(apart.written.pointer, other.pointer); });
  }
  bool operator()(const assume::SamePointer& same) const { return are_same(same.one, same.other); }
  bool operator()(const assume::Readable& read) const {
    return read.reach.first >= 0 &&
           read.reach.end <= std::ssize(std::as_bytes(std::span(inputs->buffers[0])));
  }
  bool operator()(const assume::Aligned&) const { return true; }
  bool operator()(const assume::Specialised& fixed) const {
    return is_within(fixed.value.field, fixed.value.bits, fixed.value.bits);
  }
  bool operator()(const assume::PartsCombined&) const { return false; }
};

}  // namespace

std::vector<Argument> Inputs::arguments() const {
  const ScalarType type = is_float ? ScalarType::f32 : ScalarType::u32;
  std::vector<Argument> all{buffer_of(buffers[0], type),
                            is_aliased ? parse_argument("&1") : buffer_of(buffers[1], type),
                            buffer_of(buffers[2], ScalarType::i32)};
  for (const Scalar which : {nx, ny, nz, pitch, mode})
    all.push_back(value(static_cast<int>(scalars.at(which))));
  all.push_back(value(scalars[seed]));
  all.push_back(value(std::bit_cast<float>(scalars[a])));
  return all;
}

std::vector<Symbol> Inputs::symbols() const {
  std::vector<Symbol> all;
  all.reserve(constants.size());
  for (const auto& [name, constant] : constants)
    all.push_back({name, buffer_of(constant.words, constant.type)});
  return all;
}

std::string to_string(const Inputs& inputs) {
  const auto& scalars = inputs.scalars;
  return fmt::format("nx={} ny={} nz={} pitch={} mode={} seed={}{}", scalars[Inputs::nx], scalars[Inputs::ny],
                     scalars[Inputs::nz], scalars[Inputs::pitch], static_cast<int>(scalars[Inputs::mode]),
                     scalars[Inputs::seed], inputs.is_aliased ? " in=out" : "");
}

Inputs fresh_inputs(const GeneratedKernel& kernel, Data data, Dice& dice) {
  const auto element = [&] { return draw_element(kernel, data, dice); };
  const auto factor = [&] { return draw_float(data, kernel.sum, dice); };
  Inputs inputs{.buffers = {drawn(kernel.elements, element), drawn(kernel.elements, element),
                            drawn(kernel.elements, [&] { return dice.word() % kIndexRange; })},
                .is_float = kernel.is_float};
  std::ranges::copy(kernel.sizes, inputs.scalars.begin());
  inputs.scalars[Inputs::pitch] = kernel.pitch;
  inputs.scalars[Inputs::mode] = draw_mode(dice);
  inputs.scalars[Inputs::seed] = dice.word();
  inputs.scalars[Inputs::a] = factor();
  if (kernel.source.find("flags[") != std::string::npos)
    inputs.constants["flags"] = {ScalarType::i32, drawn(kConstantWords, [&] { return draw_mode(dice); })};
  if (kernel.source.find("weights[") != std::string::npos)
    inputs.constants["weights"] = {ScalarType::f32, drawn(kConstantWords, factor)};
  return inputs;
}

Inputs judged_inputs(const GeneratedKernel& kernel, Dice& dice) {
  Inputs inputs = fresh_inputs(kernel, Data::small, dice);
  for (std::uint32_t& index : inputs.buffers[2]) index %= kIndexRange - 1;
  inputs.scalars[Inputs::mode] = 0;
  inputs.scalars[Inputs::seed] = 0;
  if (inputs.constants.contains("flags")) inputs.constants["flags"].words = Words(kConstantWords);
  inputs.is_aliased = kernel.may_alias && dice.chance(15);
  return inputs;
}

void draw_sizes(Inputs& inputs, const GeneratedKernel& kernel, Dice& dice) {
  for (int axis = 0; axis < 3; ++axis) {
    const int judged = kernel.sizes.at(axis);
    const int most = kernel.most.at(axis);
    const int size = dice.chance(50) ? judged + dice.between(-2, 2) : dice.between(1, most);
    inputs.scalars.at(axis) = std::clamp(size, 1, most);
  }
}

void clamp_to(Inputs& inputs, const Proof& proof) {
  const auto clamp = [&](const ArgumentField& field, std::int64_t low, std::int64_t high) {
    if (std::uint32_t* word = word_of(inputs, field))
      *word = static_cast<std::uint32_t>(std::clamp<std::int64_t>(static_cast<int>(*word), low, high));
  };
  for (const Assumption& assumption : proof.assumes) {
    if (const auto* range = std::get_if<assume::InRange>(&assumption))
      clamp(range->size, range->low, range->high);
    if (const auto* bound = std::get_if<assume::WithinExtent>(&assumption))
      clamp(bound->size, INT32_MIN, bound->side);
    if (const auto* fixed = std::get_if<assume::Specialised>(&assumption))
      clamp(fixed->value.field, fixed->value.bits, fixed->value.bits);
  }
}

bool meets(const Inputs& inputs, const Proof& proof, const std::optional<Extent>& extent) {
  for (int axis = 0; extent && axis < 3; ++axis) {
    if (!proof.largest_extent || (*extent)[axis] > (*proof.largest_extent)[axis]) return false;
  }
  return std::ranges::all_of(proof.assumes, [&](const Assumption& assumption) {
    return std::visit(AssumptionCheck{&inputs, &extent}, assumption);
  });
}

}  // namespace ubench::generated
