#include "geometry/config.hpp"

namespace ubench {

std::string to_string(const Config& config, int rank) {
  if (!config.settings.variant.empty()) {
    const Config plain(config.block, config.as_written().settings);
    return to_string(plain, rank) + ' ' + to_string(config.settings.variant);
  }
  std::string text = to_string(config.block, rank);
  if (const std::optional<Grid>& grid = config.settings.grid)
    return text + " grid=" + to_string(Extent{grid->x, grid->y, grid->z, rank_of(*grid)});
  for (const auto& [name, value] : config.settings.parameters)
    text.append(" ").append(name).append("=").append(std::to_string(value));
  return text;
}

}  // namespace ubench
