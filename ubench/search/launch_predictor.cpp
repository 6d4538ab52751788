#include "ubench/search/launch_predictor.hpp"

#include "ubench/base/map_to_vector.hpp"
#include "ubench/base/parallel.hpp"

namespace ubench {

std::shared_ptr<const TracedKernel> LaunchPredictor::traced_at(const Config& config) const {
  const Kernel* kernel = problem_->kernel_at(config);
  if (kernel == &problem_->kernel() && problem_->disassembling.valid()) problem_->disassembling.wait();
  std::optional<LaunchSetting> setting;
  if (problem_->is_judged)
    setting = {problem_->layout, problem_->assumed_reference.value_or(problem_->reference.value_or(config)),
               problem_->pinned_sides, problem_->asked};
  if (setting && !problem_->builds.empty() && problem_->compiles_each_block) {
    setting->pinned_sides = {config.block.x, config.block.y, config.block.z};
    return std::make_shared<TracedKernel>(*predictor_, *limits_, *kernel, setting);
  }
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<const TracedKernel>& traced = traced_[kernel];
  if (!traced) traced = std::make_shared<TracedKernel>(*predictor_, *limits_, *kernel, setting);
  return traced;
}

std::shared_ptr<const TracedKernel> LaunchPredictor::traced_apart(Kernel kernel, const Config& config) const {
  const Shape block = config.block;
  LaunchSetting setting{
      problem_->layout.is_folded ? Layout{} : problem_->layout, config, {block.x, block.y, block.z}};
  // Without bounds, the threads that are traced are those that are launched.
  for (GridAxis& axis : setting.layout.axes) axis.items = 0;
  return std::make_shared<TracedKernel>(*predictor_, *limits_, std::move(kernel), setting);
}

Prediction LaunchPredictor::predict_apart(Kernel kernel, const Config& config) const {
  const std::shared_ptr<const TracedKernel> traced = traced_apart(std::move(kernel), config);
  return traced->prediction(config, traced->demands(config));
}

double LaunchPredictor::time_of_code(const Launch& launch) const {
  Kernel plain = *launch.kernel;
  plain.rule = {};
  plain.extent = launch.threads();
  plain.resources = launch.resources();
  plain.arguments = launch.arguments();
  for (const std::uint32_t word : extra_arguments(launch.variant, launch.kernel_grid))
    plain.arguments.push_back(value(word));
  const Shape block = launch.block;
  const TracedKernel traced(*predictor_, *limits_, std::move(plain),
                            LaunchSetting{{}, block, {block.x, block.y, block.z}});
  return traced.time_us(block);
}

std::vector<Prediction> LaunchPredictor::predict(std::span<const Config> configs) const {
  std::map<const Kernel*, std::vector<std::size_t>> by_build;
  for (std::size_t at = 0; at < configs.size(); ++at)
    by_build[problem_->kernel_at(configs[at])].push_back(at);
  read_machine_code_ahead(map_to_vector(by_build, [](const auto& build) { return build.first; }));
  std::vector<Prediction> predictions(configs.size());
  parallel_for(by_build.size(), [&](std::size_t build) {
    const std::vector<std::size_t>& places =
        std::next(by_build.begin(), static_cast<std::ptrdiff_t>(build))->second;
    std::vector<Config> own = map_to_vector(places, [&](const std::size_t at) { return configs[at]; });
    for (std::size_t next = 0; Prediction & prediction : traced_at(own.front())->predict(own))
      predictions[places[next++]] = std::move(prediction);
  });
  return predictions;
}

}  // namespace ubench
