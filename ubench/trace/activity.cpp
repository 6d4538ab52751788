#include "ubench/trace/activity.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "ubench/base/statistics.hpp"

namespace ubench {

double thread_share(const Lanes& lanes) {
  return static_cast<double>(std::ranges::lower_bound(lanes, ThreadSample::kScattered) - lanes.begin()) /
         ThreadSample::kScattered;
}

WarpActivity::WarpActivity(const Extent& extent, const ThreadSample& sample)
    : sample_(&sample), nodes_(warp_lattice(extent).size()), tile_instructions_(sample.tiles) {
  const BoxLattice lattice = warp_lattice(extent);
  for (int number = 0; number < nodes_; ++number) {
    const BoxLattice::Node node = lattice.node(number);
    if (1 << (node[0] + node[1] + node[2]) > kWarpSize) continue;
    const Index sides = lattice.sides(node);
    WarpBox& box = boxes_.emplace_back(WarpBox{number});
    for (std::size_t lane = 0; const auto& [x, y, z] : sample.tile)
      box.lanes[lane++] = x < sides[0] && y < sides[1] && z < sides[2];
  }
}

void WarpActivity::add(const Work& cost, const Lanes& lanes, double weight) {
  const double share = thread_share(lanes);
  std::vector<TileMask> tiles(share > 0 && share < 1 ? sample_->tiles : 0);
  for (const std::uint32_t lane : lanes) {
    const int in_tiles = static_cast<int>(lane) - ThreadSample::kScattered;
    if (tiles.empty() || in_tiles >= sample_->tiles * sample_->tile_size()) break;
    if (in_tiles >= 0) tiles[in_tiles / sample_->tile_size()][in_tiles % sample_->tile_size()] = true;
  }
  for (std::size_t tile = 0; tile < tile_instructions_.size(); ++tile) {
    const double active =
        tiles.empty() ? share : static_cast<double>(tiles[tile].count()) / sample_->tile_size();
    tile_instructions_[tile] += weight * active * cost[Effort::issue];
  }
  std::erase_if(tiles, [](const TileMask& tile) { return tile.none(); });
  for (WarpBox& box : boxes_) {
    // The tiles tell how full the warps that run are. With none to go by, they are taken to be half full.
    const auto size = static_cast<double>(box.lanes.count());
    double warps = 0.01;
    double active = warps * (size + 1) / 2;
    for (const TileMask& tile : tiles) {
      const auto in_box = static_cast<double>((tile & box.lanes).count());
      warps += std::min(in_box, 1.0);
      active += in_box;
    }
    box.work.add(cost, weight * std::min(share * warps * size / active, 1.0));
  }
}

double WarpActivity::unevenness() const {
  const double total = std::accumulate(tile_instructions_.begin(), tile_instructions_.end(), 0.0);
  return total > 0 ? std::max(quantile(tile_instructions_, 0.85) * sample_->tiles / total, 1.0) : 1;
}

double WarpActivity::clustering() const {
  const double mean =
      std::accumulate(tile_instructions_.begin(), tile_instructions_.end(), 0.0) / sample_->tiles;
  std::vector<std::pair<Index, double>> in_order;
  for (int tile = 0; const double instructions : tile_instructions_) {
    const auto [x, y, z] = sample_->points[ThreadSample::kScattered + tile++ * sample_->tile_size()];
    in_order.push_back({{z, y, x}, instructions - mean});
  }
  std::ranges::sort(in_order);
  double together = 0;
  double alone = 0;
  for (double before = 0; const auto& [place, excess] : in_order) {
    together += excess * std::exchange(before, excess);
    alone += excess * excess;
  }
  return alone > 0 ? std::max(together / alone, 0.0) : 0;
}

std::pair<double, Index> WarpActivity::busiest_tile() const {
  const auto busiest = std::ranges::max_element(tile_instructions_);
  const auto tile = static_cast<int>(busiest - tile_instructions_.begin());
  return {*busiest, sample_->points[ThreadSample::kScattered + tile * sample_->tile_size()]};
}

std::vector<std::optional<Work>> WarpActivity::work() const {
  std::vector<std::optional<Work>> work(nodes_);
  for (const WarpBox& box : boxes_) work[box.node] = box.work;
  return work;
}

}  // namespace ubench
