// Tensor-core instructions. Their accesses are made, and what they compute is not followed.

#include "ubench/verify/block_state.hpp"

#include "ubench/messages/refusal.hpp"

namespace ubench {
namespace {

void move_element(BlockState& block, const Step& step, std::uint32_t lane, std::int64_t offset, int bytes) {
  const std::uint64_t place = BlockState::address(step, block.input(step, 0)[lane], step.offset + offset);
  if (step.results.empty()) return block.memory->store(place, bytes, lane, 0);
  block.memory->load(place, bytes, lane);
}

/// Each of a warp's first lanes names a row of 16 bytes.
void move_rows(BlockState& block, const Step& step, std::uint32_t first) {
  const std::uint32_t rows = step.source->has(ptx::Modifier::x4)   ? 32
                             : step.source->has(ptx::Modifier::x2) ? 16
                                                                   : 8;
  for (std::uint32_t lane = first; lane < first + rows; ++lane) {
    for (std::int64_t offset = 0; offset < 16; offset += 4) move_element(block, step, lane, offset, 4);
  }
}

/// All its lanes name one tile, and the last operand is the stride.
void move_tile(BlockState& block, const Step& step, std::uint32_t first) {
  const ptx::Instruction& access = *step.source;
  const auto [m, n, k] = access.matrix_shape;
  std::int64_t lines = access.has(ptx::Modifier::fragment_b) ? k : m;
  std::int64_t length = access.has(ptx::Modifier::fragment_a) ? k : n;
  if (!access.has(ptx::Modifier::row)) std::swap(lines, length);
  const int bytes = ptx::bytes_of(access.type);
  if (bytes == 0 || k == 0 || std::max(lines, length) > 256 || step.inputs.size() < 2)
    return block.stop({Unproved::not_followed, access.name()});
  const LaneReader address = block.input(step, 0);
  for (std::uint32_t lane = first; lane < first + kWarpSize; ++lane) {
    if (address[lane] != address[first]) block.fault(Wrong::warp_names_several_tiles);
  }
  const std::int64_t stride = static_cast<std::int32_t>(block.read(step.inputs.back())[first]);
  for (std::int64_t line = 0; line < lines; ++line) {
    for (std::int64_t at = 0; at < length; ++at)
      move_element(block, step, first, (line * stride + at) * bytes, bytes);
  }
}

}  // namespace

void run_matrix(BlockState& block, const Step& step, const Lanes& lanes) {
  for (std::size_t at = 0; at < lanes.size(); at += kWarpSize) {
    const std::uint32_t first = lanes[at];
    if (first % kWarpSize != 0 || at + kWarpSize > lanes.size() ||
        lanes[at + kWarpSize - 1] != first + kWarpSize - 1)
      return block.fault(Wrong::partial_warp);
    if (step.source->is({ptx::Opcode::ldmatrix, ptx::Opcode::stmatrix})) move_rows(block, step, first);
    if (step.source->is({ptx::Opcode::wmma_load, ptx::Opcode::wmma_store})) move_tile(block, step, first);
  }
  block.make_up_results(step, lanes);
}

}  // namespace ubench
