#include "geometry/baselines.hpp"

#include "geometry/occupancy.hpp"

namespace ubench {

Shape usual_block(int rank) {
  return rank == 1 ? Shape{256, 1, 1} : rank == 2 ? Shape{16, 16, 1} : Shape{8, 8, 8};
}

bool is_plainer(Shape one, Shape other) {
  const auto plainness = [](Shape block) {
    return std::array{is_power_of_two(block) ? 1 : 0, -block.z, block.x};
  };
  return plainness(one) > plainness(other);
}

std::vector<Baseline> baselines_for(const DeviceLimits& limits, const KernelResources& kernel, int rank) {
  std::vector<Baseline> result;
  for (int axes = rank; axes >= 1; --axes)
    result.push_back({to_string(usual_block(axes), 1), usual_block(axes)});
  if (rank >= 2) result.push_back({"32x8", {32, 8, 1}});
  // The API returns a count of threads and says nothing of their arrangement, so it is used as x.
  if (const int threads = max_potential_block_size(limits, kernel); threads > 0) {
    result.push_back({kOccupancyApiName, {threads, 1, 1}, Baseline::Kind::occupancy_api});
  }
  return result;
}

}  // namespace ubench
