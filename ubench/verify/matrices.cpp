// Tensor-core instructions. Which lane holds which element is not followed: every element of a result depends
// on all that its warp put in, which is enough to tell whether two launches multiply the same tiles.

#include "ubench/trace/opcode.hpp"
#include "ubench/verify/block_state.hpp"

namespace ubench {
namespace {

struct Tile {
  std::int64_t lines = 0;  ///< Rows, or columns if it is stored by column.
  std::int64_t length = 0;
  int element_bytes = 0;
};

std::optional<Tile> tile_of(const Opcode& opcode) {
  for (const std::string_view modifier : opcode.modifiers) {
    const std::size_t n_at = modifier.find('n');
    const std::size_t k_at = modifier.find('k');
    if (!modifier.starts_with('m') || n_at > k_at || k_at == std::string_view::npos) continue;
    const auto side = [&](std::size_t letter) {
      return static_cast<std::int64_t>(
          literal_bits(modifier.substr(letter + 1), ScalarType::i32).value_or(0));
    };
    const std::int64_t rows = side(opcode.has("b") ? k_at : 0);
    const std::int64_t columns = side(opcode.has("a") ? k_at : n_at);
    if (opcode.has("s4") || opcode.has("u4") || opcode.has("b1") || std::max(rows, columns) > 256) break;
    return opcode.has("row") ? Tile{rows, columns, size_of(opcode.type)}
                             : Tile{columns, rows, size_of(opcode.type)};
  }
  return std::nullopt;
}

class MatrixStep {
 public:
  MatrixStep(BlockState& block, int number)
      : block_(&block),
        step_(&block.exact->program.steps[number]),
        opcode_(step_->opcode),
        salt_(block.exact->opcodes[number]) {}

  void run(const Lanes& lanes) {
    block_->effects->has_made_up_bits = true;
    std::vector<Tag> by_warp(block_->threads / kWarpSize + 1);
    for (std::size_t at = 0; at < lanes.size(); at += kWarpSize) {
      const std::uint32_t first = lanes[at];
      if (first % kWarpSize != 0 || at + kWarpSize > lanes.size() ||
          lanes[at + kWarpSize - 1] != first + kWarpSize - 1)
        return block_->fault(Code::partial_warp);
      by_warp[first / kWarpSize] = opcode_.is({"ldmatrix", "stmatrix"}) ? move_rows(first)
                                   : opcode_.has("load") || opcode_.has("store")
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
    const std::uint32_t rows = opcode_.has("x4") ? 32 : opcode_.has("x2") ? 16 : 8;
    Tag all = inputs_of(first, 1, step_->inputs.size());
    for (std::uint32_t lane = first; lane < first + rows; ++lane) {
      for (std::int64_t offset = 0; offset < 16; offset += 4) move_element(lane, offset, 4, all);
    }
    return all;
  }

  /// All the lanes name one tile, and the last operand is its stride.
  Tag move_tile(std::uint32_t first) const {
    const std::optional<Tile> tile = tile_of(opcode_);
    if (!tile || step_->inputs.size() < 2) {
      block_->stop({Code::not_followed, opcode_.name});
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
  Opcode opcode_;
  Tag salt_;
};

}  // namespace

void run_matrix(BlockState& block, int number, const Lanes& lanes) { MatrixStep(block, number).run(lanes); }

}  // namespace ubench
