#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "geometry/coalescing.hpp"
#include "geometry/phases.hpp"
#include "geometry/sectors.hpp"

namespace ubench {

/// What warps ask of L1 for an access. By half-warp, `lines` are transactions and `sectors` what they move.
struct RequestCounts {
  double requests = 0;
  double sectors = 0;
  double lines = 0;
  double wavefronts = 0;  ///< Passes through the 32 banks, each of which gives one word a pass.
  double lanes = 0;
  double addresses = 0;  ///< Distinct within each request.

  void add(const RequestCounts& other, double times = 1);
};

/// Counts the requests of some warps once, for every alignment that their addresses could be moved to.
class WarpRequests {
 public:
  /// Accesses are aligned to their size, so none straddles a sector.
  explicit WarpRequests(int bytes, Coalescing rule = Coalescing::sectors)
      : bytes_(bytes), words_(bytes < 4 ? 1 : bytes / 4), rule_(rule) {}

  /// How many consecutive threads make one request.
  int lanes() const { return request_lanes(rule_); }

  /// The addresses of one request, which it sorts. An empty one is no request.
  void add(std::span<std::int64_t> addresses);

  /// The counts with the addresses moved by every sum of an origin and an offset, weighted by both.
  RequestCounts at(const Phases& origins, const Phases& offsets) const;
  RequestCounts in_place() const { return at({0, 1}, {0, 1}); }

 private:
  void keep_half_warp(std::span<const std::int64_t> addresses);
  void recount_half_warps(RequestCounts& counts, const Phases& origins, const Phases& offsets) const;

  int bytes_;
  int words_;
  Coalescing rule_;
  std::map<std::vector<std::int64_t>, int> half_warps_;  ///< How many have each pattern of addresses.
  RequestCounts always_;
  /// A running sum up to b counts the neighbouring addresses that a boundary at byte b would part.
  std::array<int, 2 * kSectorBytes + 1> sector_edges_{};
  std::array<int, 2 * kLineBytes + 1> line_edges_{};
};

}  // namespace ubench
