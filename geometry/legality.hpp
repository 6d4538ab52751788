#pragma once

#include <optional>
#include <span>
#include <vector>

#include "geometry/config.hpp"
#include "geometry/diagnostic.hpp"
#include "geometry/limits.hpp"

namespace ubench {

/// A config that was left out, and why.
struct Refusal {
  Shape block;
  Diagnostic reason;
  Settings settings{};

  friend bool operator==(const Refusal&, const Refusal&) = default;
};

inline Refusal refuse(const Config& config, const Diagnostic& cause) {
  return {config.block, cause, config.settings};
}

struct ShapeSpace {
  std::vector<Shape> legal;
  std::vector<Refusal> refused;
};

/// Every block of at most `rank` axes that the device allows, ascending.
std::vector<Shape> all_shapes(const DeviceLimits& limits, int rank = 3);

/// Why the device, or the kernel as it is compiled, would refuse a launch. Nothing if neither would.
std::optional<Diagnostic> check_block(const DeviceLimits& limits, Shape block);
std::optional<Diagnostic> check_grid(const DeviceLimits& limits, const Grid& grid);
std::optional<Diagnostic> check_resources(const DeviceLimits& limits, const KernelResources& kernel,
                                          Shape block);

/// All three, for one thread a point.
std::optional<Diagnostic> why_refused(const DeviceLimits& limits, const KernelResources& kernel,
                                      const Extent& extent, Shape block);

ShapeSpace split_by_legality(const DeviceLimits& limits, const KernelResources& kernel, const Extent& extent,
                             std::span<const Shape> shapes);

}  // namespace ubench
