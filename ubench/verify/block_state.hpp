#pragma once

#include <utility>
#include "ubench/trace/registers.hpp"
#include "ubench/verify/block_memory.hpp"
#include "ubench/verify/exact_program.hpp"

namespace ubench {

/// Reads a register's bits and tags.
class TaggedReader {
 public:
  TaggedReader(const LaneValues& bits, const LaneValues& held_tags)
      : bits_(bits), tags_(held_tags), is_plain_(held_tags.size() == 1 && held_tags[0] == 0) {}
  TaggedValue operator[](std::uint32_t lane) const { return {bits_[lane], tags_[lane]}; }
  bool uniform() const { return bits_.uniform() && tags_.uniform(); }
  /// No lane has a tag.
  bool is_plain() const { return is_plain_; }

 private:
  LaneReader bits_;
  LaneReader tags_;
  bool is_plain_;
};

/// A block that is being run, as its instructions see it. A lane is a thread's linear id.
struct BlockState {
  const ExactProgram* exact = nullptr;
  BlockMemory* memory = nullptr;
  ComparedValues* compared = nullptr;
  Effects* effects = nullptr;
  std::uint32_t threads = 0;
  Registers bits;
  Registers tags;
  std::vector<bool> has_exited;
  std::vector<TaggedValue> results;  ///< By lane, for `write`.
  /// By lane, the sum of the tags of the branches on data that it has taken since it last handed on a flag.
  std::vector<Tag> decisions = std::vector<Tag>(threads);

  TaggedReader read(int number) const { return {bits[number], tags[number]}; }
  TaggedReader input(const Step& step, std::size_t position) const {
    static const LaneValues absent{0};
    return position < step.inputs.size() ? read(step.inputs[position]) : TaggedReader(absent, absent);
  }

  /// Sets a register from `results`; if `uniform`, from the first lane's alone.
  void write(int number, const Lanes& lanes, bool uniform = false) {
    const auto result = [&](std::uint32_t lane) { return results[uniform ? lanes.front() : lane]; };
    bits.write(number, lanes, uniform, [&](std::uint32_t lane) { return result(lane).bits; });
    write_tags(number, lanes, uniform, [&](std::uint32_t lane) { return result(lane).tag; });
  }

  template <class Compute>
  void write_tags(int number, const Lanes& lanes, bool uniform, Compute compute) {
    if (uniform && read(number).is_plain() && compute(lanes.front()) == 0) return;
    tags.write(number, lanes, uniform, compute);
  }

  /// For an input that goes to other threads. A flag or an index that was set under a branch has no tag of
  /// its own, and losing it must show, so it takes the branches'.
  void hand_on(const Step& step, std::size_t position, const Lanes& lanes) {
    if (position >= step.inputs.size() || exact->writers[step.inputs[position]] < 2) return;
    const TaggedReader held = input(step, position);
    const auto lacks_tag = [&](std::uint32_t lane) { return decisions[lane] != 0 && held[lane].tag == 0; };
    if (std::ranges::none_of(lanes, lacks_tag)) return;
    for (const std::uint32_t lane : lanes) {
      results[lane] = held[lane];
      if (lacks_tag(lane))
        results[lane].tag = tags::kSet | tags::sum(tags::of_bits(step.type, held[lane].bits),
                                                   std::exchange(decisions[lane], 0));
    }
    write(step.inputs[position], lanes);
  }

  /// In the generic address space.
  static TaggedValue address(const Step& step, TaggedValue held, std::int64_t offset) {
    held.bits += static_cast<std::uint64_t>(offset);
    if (held.tag != 0) held.tag = tags::kSet | tags::sum(held.tag & tags::kPrime, tags::of_integer(offset));
    if (step.space == Space::shared || step.space == Space::local) {
      const int region = step.space == Space::shared ? AddressSpace::kShared : AddressSpace::kLocal;
      held.bits =
          AddressSpace::base(region) + static_cast<std::uint64_t>(static_cast<std::int32_t>(held.bits));
    }
    return held;
  }

  void fault(const Diagnostic& cause) const { effects->faults.try_emplace(cause); }
  void stop(const Diagnostic& cause) const {
    if (!effects->stopped) effects->stopped = cause;
  }
};

// Each runs the step with this number for lanes that are not empty.
void run_arithmetic(BlockState& block, int number, const Lanes& lanes);
void run_hashed(BlockState& block, int number, const Lanes& lanes);
void run_access(BlockState& block, int number, const Lanes& lanes);
void run_warp_wide(BlockState& block, int number, const Lanes& lanes);
void run_matrix(BlockState& block, int number, const Lanes& lanes);

/// An atomic's or a warp reduction's operation on two values.
enum class Reduction : std::uint8_t {
  add,
  minimum,
  maximum,
  bit_and,
  bit_or,
  bit_xor,
  exchange,
  increment,
  decrement
};
Reduction reduction_of(const Step& step);
TaggedValue reduce(Reduction how, ScalarType type, TaggedValue a, TaggedValue b, ComparedValues& compared);

}  // namespace ubench
