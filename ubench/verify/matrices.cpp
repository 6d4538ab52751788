// Tensor-core instructions. Which lane holds which element is not followed: every element of a result depends
// on all that its warp put in, which is enough to tell whether two launches multiply the same tiles.

#include "ubench/verify/block_state.hpp"

namespace ubench {
namespace {

struct Tile {
  std::int64_t lines = 0;  ///< Rows, or columns if it is stored by column.
  std::int64_t length = 0;
  int element_bytes = 0;
};

std::optional<Tile> tile_of(const ptx::Instruction& access) {
  const auto [m, n, k] = access.matrix_shape;
  const std::int64_t rows = access.has(ptx::Modifier::fragment_b) ? k : m;
  const std::int64_t columns = access.has(ptx::Modifier::fragment_a) ? k : n;
  const int bytes = ptx::bytes_of(access.type);
  if (bytes == 0 || k == 0 || std::max(rows, columns) > 256) return std::nullopt;
  return access.has(ptx::Modifier::row) ? Tile{rows, columns, bytes} : Tile{columns, rows, bytes};
}

class MatrixStep {
 public:
  MatrixStep(BlockState& block, int number)
      : block_(&block),
        step_(&block.exact->program.steps[number]),
        source_(step_->source),
        salt_(block.exact->opcodes[number]) {}

  void run(const Lanes& lanes) {
    block_->effects->has_made_up_bits = true;
    std::vector<Tag> by_warp(block_->threads / kWarpSize + 1);
    for (std::size_t at = 0; at < lanes.size(); at += kWarpSize) {
      const std::uint32_t first = lanes[at];
      if (first % kWarpSize != 0 || at + kWarpSize > lanes.size() ||
          lanes[at + kWarpSize - 1] != first + kWarpSize - 1)
        return block_->fault(Code::partial_warp);
      by_warp[first / kWarpSize] = source_->is({ptx::Opcode::ldmatrix, ptx::Opcode::stmatrix})
                                       ? move_rows(first)
                                   : source_->is({ptx::Opcode::wmma_load, ptx::Opcode::wmma_store})
                                       ? move_tile(first)
                                       : inputs_of(first, 0, step_->inputs.size());
    }
    for (const int result : step_->results) {
      for (Tag& tag : by_warp) tag = tags::hashed(tag, 1);
      for (const std::uint32_t lane : lanes)
        block_->results[lane] = {0, tags::kSet | tags::hashed(by_warp[lane / kWarpSize], lane % kWarpSize)};
      block_->write(result, lanes);
    }
  }

 private:
  Tag inputs_of(std::uint32_t first, std::size_t from, std::size_t end) const {
    Tag all = salt_;
    for (std::size_t position = from; position < end; ++position) {
      const TaggedReader held = block_->input(*step_, position);
      for (std::uint32_t lane = first; lane < first + kWarpSize; ++lane)
        all = tags::hashed(all, held[lane].tag != 0 ? held[lane].tag : held[lane].bits);
    }
    return all;
  }

  /// Moves one element, and adds it to `all`.
  void move_element(std::uint32_t lane, std::int64_t offset, int bytes, Tag& all) const {
    const TaggedValue place =
        BlockState::address(*step_, block_->input(*step_, 0)[lane], step_->offset + offset);
    if (step_->results.empty()) {
      all = tags::hashed(all, 1);
      return block_->memory->store(place, bytes, lane, {0, tags::kSet | all});
    }
    const TaggedValue found = block_->memory->load(place, bytes, lane);
    all = tags::hashed(all, found.tag != 0 ? found.tag : found.bits);
  }

  /// Each of the first lanes names a row of 16 bytes.
  Tag move_rows(std::uint32_t first) const {
    const std::uint32_t rows = source_->has(ptx::Modifier::x4)   ? 32
                               : source_->has(ptx::Modifier::x2) ? 16
                                                                 : 8;
    Tag all = inputs_of(first, 1, step_->inputs.size());
    for (std::uint32_t lane = first; lane < first + rows; ++lane) {
      for (std::int64_t offset = 0; offset < 16; offset += 4) move_element(lane, offset, 4, all);
    }
    return all;
  }

  /// All the lanes name one tile, and the last operand is its stride.
  Tag move_tile(std::uint32_t first) const {
    const std::optional<Tile> tile = tile_of(*source_);
    if (!tile || step_->inputs.size() < 2) {
      block_->stop({Code::not_followed, source_->name()});
      return 0;
    }
    const TaggedReader address = block_->input(*step_, 0);
    for (std::uint32_t lane = first; lane < first + kWarpSize; ++lane) {
      if (address[lane].bits != address[first].bits) block_->fault(Code::warp_names_several_tiles);
    }
    const std::int64_t stride = static_cast<std::int32_t>(block_->read(step_->inputs.back())[first].bits);
    Tag all = inputs_of(first, 1, step_->inputs.size() - 1);
    for (std::int64_t line = 0; line < tile->lines; ++line) {
      for (std::int64_t at = 0; at < tile->length; ++at)
        move_element(first, (line * stride + at) * tile->element_bytes, tile->element_bytes, all);
    }
    return all;
  }

  BlockState* block_;
  const Step* step_;
  const ptx::Instruction* source_;
  Tag salt_;
};

}  // namespace

void run_matrix(BlockState& block, int number, const Lanes& lanes) { MatrixStep(block, number).run(lanes); }

}  // namespace ubench
