#include "ubench/predict/regroup.hpp"

#include <algorithm>
#include <utility>

namespace ubench {
namespace {

/// A kind of block is merged into the commonest if it has under this share of that one's blocks.
constexpr double kRareKind = 0.004;
/// Over one axis, requests through a table are counted for about this many warps.
constexpr int kTableWarps = 96;

/// Calls `visit(first, y, z)` for each row of a block's inside, where `first` is a linear thread id.
template <class Visit>
void for_each_row(Shape block, Shape inside, Visit visit) {
  for (int z = 0; z < inside.z; ++z) {
    for (int y = 0; y < inside.y; ++y) visit((z * block.y + y) * block.x, y, z);
  }
}

/// Adds the requests of one block. `address(x, y, z)` may be kInactive.
template <class Address>
void add_block(WarpRequests& requests, Shape block, Shape inside, Address address) {
  const int lanes = requests.lanes();
  std::array<std::int64_t, kWarpSize> addresses{};
  std::size_t count = 0;
  int request = 0;
  for_each_row(block, inside, [&](int first, int y, int z) {
    for (int x = 0; x < inside.x;) {
      if (const int own = (first + x) / lanes; own != request) {
        requests.add(std::span(addresses).first(std::exchange(count, 0)));
        request = own;
      }
      const int end = std::min(inside.x, (request + 1) * lanes - first);
      for (; x < end; ++x) {
        addresses[count] = address(x, y, z);
        count += addresses[count] != AccessGroup::kInactive ? 1 : 0;
      }
    }
  });
  requests.add(std::span(addresses).first(count));
}

Phases origins_of(const BlockKind& kind, Shape block, const Index& stride, double weight) {
  std::int64_t first = 0;
  for (int axis = 0; axis < 3; ++axis) first += kind.first[axis] * block[axis] * stride[axis];
  Phases origins(first, weight);
  for (int axis = 0; axis < 3; ++axis) origins.spread(block[axis] * stride[axis], kind.count[axis]);
  return origins;
}

void add_linear(const Trace& trace, std::size_t leader, Shape block, const BlockKind& kind, Coalescing rule,
                std::vector<RequestCounts>& counts) {
  const AccessGroup& group = trace.groups[leader];
  const Index stride = group.stride;
  WarpRequests requests(group.bytes, rule);
  add_block(requests, block, kind.inside,
            [&](int x, int y, int z) { return x * stride[0] + y * stride[1] + z * stride[2]; });
  const Phases origins = origins_of(kind, block, stride, kind.blocks);
  for (std::size_t index = leader; index < counts.size(); ++index) {
    const AccessGroup& other = trace.groups[index];
    if (other.table.empty() && other.stride == stride && other.bytes == group.bytes)
      counts[index].add(requests.at(origins, other.phases));
  }
}

/// For one block of this kind.
RequestCounts table_requests(const Trace& trace, const AccessGroup& group, const Extent& extent, Shape block,
                             const BlockKind& kind, Coalescing rule) {
  const Window& window = trace.window;
  WarpRequests requests(group.bytes, rule);
  int blocks = 0;
  if (extent.rank == 1) {
    const std::int64_t room = window.row_length(0, 0) - kind.inside.x;
    std::int64_t start =
        std::min(round_up<std::int64_t>(window.origin()[0], block.x) - window.origin()[0], room);
    for (; start <= room && blocks * block.warps() < kTableWarps; start += block.x, ++blocks)
      add_block(requests, block, kind.inside, [&](int x, int, int) { return group.table[start + x]; });
  } else {
    blocks = 1;
    add_block(requests, block, kind.inside,
              [&](int x, int y, int z) { return group.table[window.row(y, z) + x]; });
  }
  return requests.at(origins_of(kind, block, group.stride, 1.0 / blocks), group.phases);
}

double threads_inside(const BlockKind& kind) { return kind.blocks * kind.inside.threads(); }

}  // namespace

std::vector<BlockKind> block_kinds(const Extent& extent, Shape block) {
  std::vector<BlockKind> kinds;
  for (int cut = 0; cut < 8; ++cut) {
    BlockKind kind{.blocks = 1};
    std::array<int, 3> inside{};
    for (int axis = 0; axis < 3; ++axis) {
      const bool last = (cut >> axis & 1) != 0;
      inside[axis] = last ? static_cast<int>(extent[axis] % block[axis]) : block[axis];
      kind.first[axis] = last ? extent[axis] / block[axis] : 0;
      kind.count[axis] = last ? std::min(inside[axis], 1) : extent[axis] / block[axis];
      kind.blocks *= static_cast<double>(kind.count[axis]);
    }
    kind.inside = {inside[0], inside[1], inside[2]};
    if (kind.blocks > 0) kinds.push_back(kind);
  }
  std::ranges::sort(kinds, std::greater{}, &BlockKind::blocks);
  while (kinds.back().blocks < kRareKind * kinds.front().blocks) {
    kinds.front().blocks += threads_inside(kinds.back()) / kinds.front().inside.threads();
    kinds.pop_back();
  }
  return kinds;
}

BusyWarps busy_warps(Shape block, const std::vector<BlockKind>& kinds) {
  BusyWarps busy;
  double threads = 0;
  double rows = 0;  // A row or a plane counts once for each warp that has a part of it.
  double planes = 0;
  for (const BlockKind& kind : kinds) {
    int warps = 0;
    int row_parts = 0;
    int plane_parts = 0;
    int previous = -1;
    for_each_row(block, kind.inside, [&](int first, int y, int) {
      const int last = (first + kind.inside.x - 1) / kWarpSize;
      const int parts = last - first / kWarpSize + 1;
      const int started = first / kWarpSize == previous ? parts - 1 : parts;
      warps += started;
      row_parts += parts;
      plane_parts += y == 0 ? parts : started;
      previous = last;
    });
    busy.in_fullest_block = std::max(busy.in_fullest_block, warps);
    busy.warps += kind.blocks * warps;
    rows += kind.blocks * row_parts;
    planes += kind.blocks * plane_parts;
    threads += threads_inside(kind);
  }
  busy.box = {threads / rows, rows / planes, planes / busy.warps};
  return busy;
}

std::vector<RequestCounts> group_requests(const Trace& trace, const Extent& extent, Shape block,
                                          const std::vector<BlockKind>& kinds, Coalescing rule) {
  std::vector<RequestCounts> counts(trace.groups.size());
  for (std::size_t index = 0; index < counts.size(); ++index) {
    const AccessGroup& group = trace.groups[index];
    if (counts[index].requests > 0) continue;  // It was counted with an earlier group of the same stride.
    if (group.table.empty()) {
      for (const BlockKind& kind : kinds) add_linear(trace, index, block, kind, rule, counts);
    } else {
      // The other kinds are taken to be like the one that holds most threads.
      const BlockKind& main = *std::ranges::max_element(kinds, {}, threads_inside);
      counts[index].add(table_requests(trace, group, extent, block, main, rule),
                        static_cast<double>(extent.size()) / main.inside.threads());
    }
  }
  return counts;
}

Work warp_work(const Trace& trace, const Extent& extent, const Box& box) {
  Work sum;
  double weights = 0;
  for (const auto& [node, weight] : warp_lattice(extent).place(box)) {
    if (const std::optional<Work>& work = trace.warp_work[node]) {
      sum.add(*work, weight);
      weights += weight;
    }
  }
  Work mean;
  mean.add(sum, 1 / weights);
  return mean;
}

BlockSample warp_sample(const Trace& trace, const Extent& extent, Shape block) {
  const BoxLattice::Place place = block_lattice(extent).place({1.0 * block.x, 1.0 * block.y, 1.0 * block.z});
  double warps = 0;
  double weights = 0;
  for (const auto& [node, weight] : place) {
    warps += weight * trace.blocks[node].warps;
    weights += trace.blocks[node].warps > 0 ? weight : 0;
  }
  BlockSample mean{.warps = 1};
  for (const auto& [node, weight] : place) {
    const BlockSample& sample = trace.blocks[node];
    mean.work.add(sample.work, weight / warps);
    mean.lag.add(sample.lag, weight / weights);
    mean.read_bytes += sample.read_bytes * weight / warps;
    for (std::size_t kind = 0; kind < kAccessKinds; ++kind)
      mean.requests[kind].add(sample.requests[kind], weight / warps);
  }
  return mean;
}

}  // namespace ubench
