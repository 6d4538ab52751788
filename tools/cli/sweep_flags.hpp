#pragma once

#include "tools/cli/command.hpp"
#include "ubench/sweep/sweep.hpp"

namespace ubench {

/// The flags of every command that times shapes on a GPU.
struct SweepFlags {
  std::optional<std::string> shapes;
  std::optional<std::string> counters;
  std::vector<std::string> metrics;
  bool cold = false;
  std::string samples = "1";
  std::string seed = "1";
  std::optional<std::string> device;

  /// `own` followed by these.
  std::vector<Option> after(std::vector<Option> own);
  /// `options` with what the flags say. Throws InputError.
  SweepOptions applied_to(SweepOptions options) const;
  int device_ordinal() const;
};

}  // namespace ubench
