#pragma once

#include "tools/cli/command.hpp"
#include "ubench/compare/compare.hpp"

namespace ubench {

/// What `report` and `compare` have in common.
struct ReportFlags {
  std::optional<std::string> html;
  std::vector<std::string> sweeps;
  std::vector<std::string> probes;

  /// A command's own options, then these.
  std::vector<Option> after(std::vector<Option> own);

  /// The models with their times, cut down to the probes asked for.
  std::vector<DeviceTimes> load(const std::vector<std::string>& models) const;
};

}  // namespace ubench
