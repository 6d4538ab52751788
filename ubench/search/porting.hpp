#pragma once

#include "ubench/search/recommend.hpp"

namespace ubench {

/// One device's best launch, on another.
struct PortedLaunch {
  std::size_t from = 0;
  std::size_t to = 0;
  LaunchResult there;
};

struct Porting {
  std::vector<DeviceAnswer> devices;   ///< Each one's own answer.
  std::vector<PortedLaunch> launches;  ///< From the first device to each other, and back.
};

/// The questions are one kernel's. Throws as `recommend` does.
Porting port_launches(std::span<const Question> questions);

}  // namespace ubench
