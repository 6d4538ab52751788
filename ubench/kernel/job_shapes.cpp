#include "ubench/kernel/job_shapes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ubench/base/error.hpp"
#include "ubench/kernel/expression.hpp"
#include "ubench/kernel/job_launch.hpp"
#include "ubench/kernel/shape_filter.hpp"

namespace ubench {
namespace {

constexpr std::size_t kMostConfigs = 250'000;

}  // namespace

std::string shape_filter_of(const KernelJob& job) {
  return job.shapes.value_or(compiles_each_block(job) ? "pow2" : "all");
}

bool suits_block_macros(const KernelJob& job, Shape block) {
  const std::vector<std::string>& names = job.block_macros;
  for (int axis = 0; axis < std::min(static_cast<int>(names.size()), 3); ++axis) {
    const auto first = std::ranges::find(names, names[static_cast<std::size_t>(axis)]) - names.begin();
    if (block[static_cast<int>(first)] != block[axis]) return false;
  }
  return true;
}

std::vector<Config> job_configs(const KernelJob& job, const DeviceLimits& limits) {
  std::vector<Shape> shapes = select_shapes(shape_filter_of(job), limits, job.block_rank());
  std::erase_if(shapes, [&](Shape block) { return !suits_block_macros(job, block); });
  std::vector<Config> configs = configs_of(shapes);
  for (const Tunable& parameter : job.parameters) {
    if (configs.size() * parameter.values.size() > kMostConfigs)
      throw InputError(fmt::format(
          "the shapes and the parameters make over {} launches; narrow them with --shapes", kMostConfigs));
    std::vector<Config> wider;
    for (const Config& config : configs) {
      for (const std::int64_t number : parameter.values)
        wider.emplace_back(config).settings.parameters.push_back({parameter.name, number});
    }
    configs = std::move(wider);
  }
  std::ranges::sort(configs);
  for (const std::string& condition : job.where) {
    const std::string what = fmt::format("--where '{:.200}'", condition);
    std::erase_if(configs, [&](const Config& config) {
      return evaluate_with(condition, what, launch_variables(job.extent, config, limits.sm_count)) == 0;
    });
  }
  if (configs.empty()) throw InputError("no shape is left; loosen --shapes or --where");
  return configs;
}

std::vector<Shape> job_shapes(const KernelJob& job, const DeviceLimits& limits) {
  std::vector<Shape> shapes = blocks_of(job_configs(job, limits));
  shapes.erase(std::unique(shapes.begin(), shapes.end()), shapes.end());
  return shapes;
}

}  // namespace ubench
