#pragma once

// A kernel is a walk, which gives each point `i` to at most one thread; a value `v` for the point; perhaps a
// rare test; and a sink, which stores the values or combines them. `t` is a thread's place in its block of
// `all`.

#include "tools/benchmarks/generated/kernel.hpp"

namespace ubench::generated {

/// A choice of the grammar.
struct Piece {
  const char* feature;
  int weight;
  bool is_free;  ///< It does not tie the kernel to its block.
  const char* code;
};

enum class RowOwner : std::uint8_t { nobody, block, warp };

struct Draft {
  explicit Draft(std::uint64_t seed) : dice(seed) {}

  void note(const char* feature, bool is_free = true) {
    kernel.features.insert(feature);
    kernel.is_free = kernel.is_free && is_free;
  }

  /// One of the pieces, by their weights.
  template <class Pieces>
  const auto& choose(const Pieces& pieces) {
    int total = 0;
    for (const Piece& piece : pieces) total += piece.weight;
    auto chosen = pieces.begin();
    for (int left = dice.between(1, total); left > chosen->weight; ++chosen) left -= chosen->weight;
    note(chosen->feature, chosen->is_free);
    return *chosen;
  }

  Dice dice;
  GeneratedKernel kernel;

  std::string row_loop;  ///< If there is one, it holds all the rest.
  std::string before;    ///< All threads run this and `after`.
  std::string walk;      ///< It leaves braces open, which are closed after the body.
  std::string body;
  std::string after;

  bool cooperates = false;   ///< The block is whole warps and a power of two, and no thread leaves early.
  bool pairs_lanes = false;  ///< Neighbours along x are in one warp, which runs the body once, in lock step.
  bool has_loop = false;
  bool reads_others = false;  ///< It reads `in` at points that other warps may store to `out`.
  RowOwner row_owner = RowOwner::nobody;
};

/// With each `name` in the text replaced.
std::string with(std::string text, std::string_view name, std::string_view replacement);
inline std::string with(std::string text, std::string_view name, std::int64_t number) {
  return with(std::move(text), name, std::to_string(number));
}

/// Also chooses the launch and the sizes.
void add_walk(Draft& draft);
void add_value(Draft& draft);
void add_shared_value(Draft& draft);
void add_rare_test(Draft& draft);
void add_store(Draft& draft);
void add_neighbour_update(Draft& draft);
void add_histogram(Draft& draft);
void add_reduction(Draft& draft);

}  // namespace ubench::generated
