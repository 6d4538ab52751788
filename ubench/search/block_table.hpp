#pragma once

// Blocks by device and extent, for a program that has no model at run time.

#include "ubench/search/recommend.hpp"

namespace ubench {

/// What each block's launch rests on. Null stands for the shipped launch itself.
using BlockProofs = std::map<Shape, std::shared_ptr<const Proof>>;

struct DeviceBlocks {
  std::string name;  ///< As CUDA reports it.
  Provenance provenance = Provenance::measured;
  Grid max_grid;
  std::vector<Shape> best;  ///< For each of the table's extents.
  /// To try in turn where the best would make too large a grid, or its proof does not hold.
  std::vector<Shape> reserves;
  /// For each extent, of the blocks that may be given. Empty for a probe, which is no claim about any kernel.
  std::vector<BlockProofs> proofs{};
  int sms = 0;  ///< 0 if it is not known.
};

struct BlockTable {
  std::string kernel;
  KernelResources resources;  ///< On the first device.
  std::vector<Extent> extents;
  std::vector<DeviceBlocks> devices;
  DeviceBlocks unknown;  ///< For any other device: small blocks that do well on all of `devices`.
  std::vector<Diagnostic> warnings;
  LaunchRule rule{};
  std::vector<Parameter>
      parameters{};                 ///< The best at the first extent, with which all the blocks were chosen.
  bool needs_whole_blocks = false;  ///< The kernel has no bounds check, so a block must divide the extent.
  /// The shipped block, which is given where no proof holds. Nothing if it needs other `parameters`.
  std::optional<Shape> fallback{};
  /// For the caller to add, if there is one device and one extent.
  std::optional<VariantOffer> variant{};

  std::optional<Config> shipped{};  ///< Nothing for a probe.
  /// How the shipped grid follows the extent. Nothing if the user gave only its value, as one grid fits many
  /// rules.
  std::optional<std::vector<std::string>> shipped_rule{};
  std::vector<Grid> shipped_grids{};  ///< These two are for each extent.
  std::vector<Kernel> kernels{};
  bool has_tested_block = false;  ///< One rests on a test alone, and has an empty proof for its own extent.
};

/// Takes a question for each device, in the same order, at each extent. Throws InputError as `choose` does,
/// and if the extents differ in rank or two devices have one name.
BlockTable block_table(const std::vector<std::vector<Question>>& by_extent);

/// For the one device and extent of an answer. If the block is fixed at compile time, it holds the shipped
/// launch alone.
BlockTable table_of_launch(const Answer& answer);

}  // namespace ubench
