#include "ubench/search/recommend.hpp"

#include <deque>

#include "geometry/baselines.hpp"
#include "ubench/kernel/job_launch.hpp"
#include "ubench/search/predicted_times.hpp"
#include "ubench/verify/judged_problem.hpp"

namespace ubench {

Answer choose(std::span<const Question> questions, const ChoiceOptions& options) {
  if (questions.empty()) throw InputError("there is no device to choose a block for");
  std::deque<PredictedTimes> devices;
  std::vector<TimeSource*> sources;
  for (const Question& question : questions)
    sources.push_back(&devices.emplace_back(question, questions.size() == 1 ? options.job : nullptr));
  return search(questions.front().job, sources);
}

Recommendation recommend(const Model& model, const Kernel& kernel, const RecommendOptions& options) {
  const Question question = question_about(model, kernel, options);
  PredictedTimes times(question);
  const DeviceAnswer own = std::move(times.answer().devices.front());
  Recommendation words{{},
                       own.refused,
                       {},
                       to_string(own.reason),
                       texts_of(own.advice),
                       texts_of(own.notes),
                       texts_of(own.warnings)};
  std::ranges::move(texts_of(own.model_warnings), std::back_inserter(words.doubts));
  for (const LaunchResult& launch : own.ranking) words.ranking.push_back(*launch.prediction);
  for (const Shape block : options.compare) {
    const LaunchResult other = times.compare(own.problem->config_for(block), own);
    words.compared.push_back(
        {block, other.prediction, to_string(other.objection ? *other.objection : *other.reason)});
  }
  return words;
}

std::vector<Prediction> predict(const Model& model, const Kernel& kernel, std::span<const Shape> shapes) {
  if (shapes.empty()) return {};
  const Question question = question_about(model, kernel, {.candidates = {shapes.begin(), shapes.end()}});
  std::vector<Config> configs;
  for (const Shape block : shapes) configs.push_back(question.problem->config_for(block));
  return PredictedTimes(question).assess(configs).offered;
}

Kernel load_kernel(const KernelJob& job, const DeviceLimits& limits) {
  KernelJob one = job;
  one.shapes = to_string(job.reference.value_or(usual_block(job.block_rank())));
  const bool has_one_build =
      !compiles_each_block(job) &&
      std::ranges::none_of(job.parameters, [&](const Tunable& some) { return changes_code(job, some); });
  Kernel kernel;
  if (has_one_build) {
    one.where.clear();
    kernel = make_ruled_problem(one, limits).kernel();
  } else {
    const Config config = shipped_config(job, job.reference.value_or(usual_block(job.block_rank())));
    one.rule.sms = job.rule.empty() ? 0 : limits.sm_count;
    kernel = build_kernel(job_at(one, config), limits, config.block).kernel;
  }
  kernel.origin.job = std::make_shared<KernelJob>(job);
  return kernel;
}

}  // namespace ubench
