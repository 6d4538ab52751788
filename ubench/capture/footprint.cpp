#include "ubench/capture/footprint.hpp"

#include "ubench/verify/run_blocks.hpp"

namespace ubench {
namespace {

constexpr int kRandomThreads = 24;
constexpr double kThreadBudget = 5e7;
/// A part starts on this boundary, so that a replay's accesses are aligned as the program's are.
constexpr std::int64_t kPartAlignment = 512;
/// Threads past the problem's edge are idle, and indices from memory are a sample, so the true footprint is
/// larger.
constexpr std::int64_t kLeastMargin = 1 << 16;
constexpr std::int64_t kMarginDivisor = 8;

/// A pointer among the parameters, which gets a region of its own.
struct Slot {
  const MemoryBlock* block;
  std::int64_t offset;
};

Kernel kernel_with_regions(const Capture& capture, std::vector<Slot>& slots) {
  Kernel kernel = bare_kernel(capture);
  for (Argument& argument : kernel.arguments) {
    auto& passed = std::get<Value>(argument);
    for_each_address(passed.bytes, [&](std::int64_t at, std::uint64_t address) {
      const std::optional<std::size_t> number = block_at(capture.memory, address);
      if (!number) return;
      const MemoryBlock& block = capture.memory[*number];
      const Slot& slot = slots.emplace_back(Slot{&block, static_cast<std::int64_t>(address - block.address)});
      passed.pointers.push_back({.offset = at,
                                 .target = {{ScalarType::u8, block.bytes, {}, {}, block.contents}},
                                 .element = slot.offset});
    });
  }
  for (const auto& [name, contents] : capture.variables)
    kernel.symbols.push_back({name, Value{std::nullopt, contents}});
  return kernel;
}

/// The first and the last thread of the blocks at the grid's corners, and some at random.
std::vector<std::pair<Index, Index>> sampled_threads(const LaunchShape& shape) {
  std::set<std::pair<Index, Index>> sample;
  const Index last{shape.block.x - 1, shape.block.y - 1, shape.block.z - 1};
  std::uint64_t state = 0;
  for (int number = 0; number < 8 + kRandomThreads; ++number) {
    Index place{};
    Index thread{};
    for (int axis = 0; axis < 3; ++axis) {
      const auto draw = [&](std::int64_t count) {
        return static_cast<std::int64_t>(mix_bits(++state) >> 1) % count;
      };
      place[axis] = number < 8 ? (number >> axis & 1) * (shape.grid[axis] - 1) : draw(shape.grid[axis]);
      thread[axis] = number < 8 ? last[axis] : draw(shape.block[axis]);
    }
    sample.emplace(place, thread);
    if (number < 8) sample.emplace(place, Index{});
  }
  return {sample.begin(), sample.end()};
}

/// Widens `ranges` by what one thread reaches. Returns how many buffers that is, or nothing if it does not
/// end.
std::optional<int> add_reach(const ExactProgram& exact, const LaunchShape& shape, const Index& place,
                             const Index& thread, std::vector<ReachedRange>& ranges) {
  std::vector<ReachedRange> own(ranges.size());
  if (run_blocks(exact,
                 {shape.block, shape.grid, shape.shared_bytes, {place}, kThreadBudget, nullptr, thread, &own})
          .stopped)
    return std::nullopt;
  int buffers = 0;
  for (std::size_t region = 0; region < own.size(); ++region) {
    buffers +=
        exact.program.memory[static_cast<int>(region)].buffer && own[region].first < own[region].end ? 1 : 0;
    ranges[region] = {std::min(ranges[region].first, own[region].first),
                      std::max(ranges[region].end, own[region].end)};
  }
  return buffers;
}

/// A grid may be far larger than its problem, so the last block that has work is found by bisection.
bool add_last_busy_blocks(const ExactProgram& exact, const LaunchShape& shape,
                          std::vector<ReachedRange>& ranges) {
  Index busy{};
  for (int axis = 0; axis < 3; ++axis) {
    Index place = busy;
    place[axis] = shape.grid[axis] - 1;
    for (std::int64_t idle = shape.grid[axis]; place[axis] > busy[axis];
         place[axis] = (busy[axis] + idle) / 2) {
      const std::optional<int> buffers = add_reach(exact, shape, place, {}, ranges);
      if (!buffers) return false;
      (*buffers > 0 ? busy[axis] : idle) = place[axis];
    }
  }
  return true;
}

MemoryBlock part_of_block(const Slot& slot, ReachedRange reached) {
  const MemoryBlock& whole = *slot.block;
  if (whole.contents) return whole;
  const std::int64_t first = std::clamp<std::int64_t>(reached.first, 0, slot.offset);
  const std::int64_t end = std::clamp(reached.end, slot.offset, whole.bytes);
  const std::int64_t margin = kLeastMargin + (end - first) / kMarginDivisor;
  // Arrays are seldom indexed from before their start.
  const std::int64_t from = std::max<std::int64_t>(first - (first < slot.offset ? margin : kLeastMargin), 0) /
                            kPartAlignment * kPartAlignment;
  const std::int64_t to = std::min(round_up(end + margin, kPartAlignment), whole.bytes);
  return {.address = whole.address + from, .bytes = to - from, .is_part = to - from < whole.bytes};
}

}  // namespace

std::optional<std::vector<MemoryBlock>> trimmed_memory(const Capture& capture) {
  std::vector<Slot> slots;
  const Kernel kernel = kernel_with_regions(capture, slots);
  const ExactProgram exact(kernel, kernel.arguments, {});
  const AddressSpace& space = exact.program.memory;
  std::vector<ReachedRange> ranges(space.regions());
  const LaunchShape& shape = capture.key.shape;
  for (const auto& [place, thread] : sampled_threads(shape)) {
    if (!add_reach(exact, shape, place, thread, ranges)) return std::nullopt;
  }
  if (!add_last_busy_blocks(exact, shape, ranges)) return std::nullopt;
  std::vector<MemoryBlock> parts;
  for (int region = 0; region < space.regions(); ++region) {
    if (space[region].buffer) parts.push_back(part_of_block(slots.at(parts.size()), ranges[region]));
  }
  std::ranges::sort(parts, {}, &MemoryBlock::address);
  std::vector<MemoryBlock> merged;
  for (const MemoryBlock& part : parts) {
    const auto gap = merged.empty() ? 0 : static_cast<std::int64_t>(part.address - merged.back().address);
    if (merged.empty() || gap >= merged.back().bytes) {
      merged.push_back(part);
    } else {
      merged.back().bytes = std::max(merged.back().bytes, gap + part.bytes);
    }
  }
  return merged;
}

}  // namespace ubench
