#pragma once

// How each generation turns a request into transactions: the CUDA C Best Practices Guide 4.2.

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "geometry/shape.hpp"

namespace ubench {

enum class Coalescing {
  sectors,             ///< Since Maxwell: a warp fetches the 32 B sectors that it touches.
  lines,               ///< 2.x and 3.x: a warp is replayed for each 128 B line, and L1 fetches lines whole.
  half_warp_segments,  ///< 1.2 and 1.3: a transaction of 32, 64 or 128 B for each segment of a half-warp.
  half_warp_in_order,  ///< 1.0 and 1.1: one if lane k takes word k of a segment, or else one a lane.
};

inline constexpr std::array<std::string_view, 4> kCoalescingNames{"sectors", "lines", "half_warp_segments",
                                                                  "half_warp_in_order"};

constexpr bool by_half_warp(Coalescing rule) { return rule >= Coalescing::half_warp_segments; }
constexpr int request_lanes(Coalescing rule) { return by_half_warp(rule) ? kWarpSize / 2 : kWarpSize; }

struct Transactions {
  int count = 0;
  int bytes = 0;

  friend bool operator==(const Transactions&, const Transactions&) = default;
};

/// For a half-warp whose lanes take `bytes` each at these addresses plus `shift`, none of them negative.
/// They must be in the lanes' order for `half_warp_in_order`, and ascending for `half_warp_segments`.
Transactions half_warp_transactions(Coalescing rule, std::span<const std::int64_t> addresses,
                                    std::int64_t shift, int bytes);

/// About how many DRAM partitions a box of threads reaches, where each owns every so-manieth 256 B.
/// A stride that is a multiple of their period stays in one, which is partition camping.
double partitions_reached(const Index& stride_bytes, const std::array<double, 3>& box, int partitions);

}  // namespace ubench
