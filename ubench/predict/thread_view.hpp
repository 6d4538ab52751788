#pragma once

#include "ubench/kernel/launch.hpp"
#include "ubench/kernel/layout.hpp"
#include "ubench/trace/trace.hpp"

namespace ubench {

/// What is known of the launches that a kernel will be asked about.
struct LaunchSetting {
  Layout layout;
  Config reference;
  Index pinned_sides{};        ///< The sides that every right block has; 0 where they differ.
  std::vector<Shape> asked{};  ///< Like the reference, these are traced as they are.
};

/// A launch as a box of threads that its blocks tile, which is how a trace is taken and regrouped. Launches
/// whose views have one key share a trace.
struct ThreadView {
  Extent extent;
  TraceOptions options;
  Config config;                      ///< With the block that stands in for the launch's.
  std::vector<Parameter> parameters;  ///< Those that the arguments follow.
  bool has_stand_ins = false;

  auto key() const {
    return std::tuple(Index{extent.x, extent.y, extent.z}, options.pinned_sides, options.axes.of_grid,
                      parameters);
  }
};

ThreadView thread_view(const Kernel& kernel, const LaunchSetting& setting, const Config& config);

}  // namespace ubench
