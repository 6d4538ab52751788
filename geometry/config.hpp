#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "geometry/variant.hpp"

namespace ubench {

/// A tunable other than the block, with its value.
struct Parameter {
  std::string name;
  std::int64_t value = 0;

  friend bool operator==(const Parameter&, const Parameter&) = default;
  friend auto operator<=>(const Parameter&, const Parameter&) = default;
};

/// All of a Config but its block.
struct Settings {
  std::vector<Parameter> parameters;
  std::optional<Grid>
      grid;  ///< In place of the launch rule's, for a shipped launch that the rule does not give.
  Variant variant{};

  bool empty() const { return parameters.empty() && !grid && variant.empty(); }
  friend bool operator==(const Settings&, const Settings&) = default;
  friend auto operator<=>(const Settings&, const Settings&) = default;
};

/// One point of the space that is searched: the key of every timing, refusal and prediction.
struct Config {
  Config() = default;
  Config(Shape shape) : block(shape) {}
  Config(Shape shape, Settings rest) : block(shape), settings(std::move(rest)) {}

  Shape block;
  Settings settings;

  /// The `blockDim` that the kernel's own code sees.
  Shape kernel_block() const { return settings.variant.remap ? settings.variant.remap->shipped : block; }
  /// In place of its own variant. A remap brings its block.
  Config with(const Variant& variant) const {
    return {variant.remap ? variant.remap->block : kernel_block(),
            {settings.parameters, settings.grid, variant}};
  }
  Config as_written() const { return with({}); }

  friend bool operator==(const Config&, const Config&) = default;
  friend auto operator<=>(const Config&, const Config&) = default;
};

/// The key of a record that has a `block` and `settings`. It serves as a projection.
inline constexpr auto config_of = [](const auto& record) { return Config(record.block, record.settings); };

inline std::vector<Config> configs_of(std::span<const Shape> shapes) {
  return {shapes.begin(), shapes.end()};
}

inline std::vector<Shape> blocks_of(std::span<const Config> configs) {
  std::vector<Shape> blocks(configs.size());
  std::ranges::transform(configs, blocks.begin(), &Config::block);
  return blocks;
}

/// "32x8", "256 waves=8", "512 grid=4096", "64x2 unrolled=4y".
std::string to_string(const Config& config, int rank);

}  // namespace ubench
