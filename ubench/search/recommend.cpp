#include "ubench/search/recommend.hpp"

#include <deque>

#include "ubench/search/predicted_times.hpp"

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

Porting port_launches(std::span<const Question> questions) {
  std::deque<PredictedTimes> times;
  Porting porting;
  for (const Question& question : questions)
    porting.devices.push_back(std::move(times.emplace_back(question).answer().devices.front()));
  for (std::size_t other = 1; other < questions.size(); ++other) {
    for (const auto& [from, to] : {std::pair<std::size_t, std::size_t>{0, other}, {other, 0}})
      porting.launches.push_back(
          {from, to, times[to].compare(config_of(porting.devices[from].best()), porting.devices[to])});
  }
  return porting;
}

}  // namespace ubench
