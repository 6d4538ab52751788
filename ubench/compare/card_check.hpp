#pragma once

// One card against a measured model of its product, in seconds.

#include "ubench/gpu/device.hpp"
#include "ubench/model/model.hpp"

namespace ubench {

/// A ceiling, or a probe's time in µs.
struct CheckedFigure {
  std::string name;
  bool is_probe = false;
  double expected = 0;
  double least_speed = 0;  ///< That is normal.
  std::optional<double> measured{};
  std::string missing_reason{};

  /// Against the model's.
  std::optional<double> speed() const;
  bool falls_short() const { return !(speed() >= least_speed); }
};

enum class ShortfallCause : std::uint8_t { other_load, sm_count, clock, power, heat, memory_clock, link };

struct CardCheck {
  DeviceInfo device;
  DeviceInfo expected_device;
  CardStatus at_rest;
  CardStatus under_load{};
  std::vector<CheckedFigure> figures{};
  /// Of the time that the probes took, the share that their launches account for. Another process's time
  /// slices lengthen a few launches a great deal, and leave the median as it is.
  std::optional<double> own_share{};

  bool is_shared() const;
  bool is_normal() const;
  /// Those that would explain a figure which falls short, the likeliest first.
  std::vector<ShortfallCause> causes() const;
};

/// Throws InputError if the model is estimated, is of another product, or has nothing to compare.
CardCheck check_card(Device& device, const Model& model);

}  // namespace ubench
