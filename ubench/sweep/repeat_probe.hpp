#pragma once

#include "ubench/gpu/device.hpp"
#include "ubench/sweep/probe.hpp"

namespace ubench {

/// One launch of a probe, as an earlier profile made it.
struct ProfiledLaunch {
  std::string id;
  Machine machine;
  Extent extent;
  int buffer_sets = 1;
  CacheState cache = CacheState::back_to_back;
  Shape block;
};

/// The times of that many launches in a row. Empty if the probe's data cannot be allocated. Throws Error.
std::vector<double> repeat_probe(Device& device, const ProfiledLaunch& launch, std::size_t launches);

}  // namespace ubench
