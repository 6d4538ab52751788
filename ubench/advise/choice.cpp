#include "ubench/advise/choice.hpp"

#include <algorithm>
#include <deque>
#include <set>

#include "geometry/habits.hpp"
#include "ubench/advise/adviser.hpp"
#include "ubench/advise/variant_forecast.hpp"
#include "ubench/base/error.hpp"

namespace ubench {
namespace {

class Chooser {
 public:
  Chooser(std::span<const Question> questions, const ChoiceOptions& options) : questions_(questions) {
    if (questions.empty()) throw InputError("there is no device to choose a block for");
    for (const Question& question : questions) {
      RecommendOptions asked = question.options;
      asked.compare.insert(asked.compare.end(), options.blocks.begin(), options.blocks.end());
      const Adviser& adviser = advisers_.emplace_back(*question.model, question.kernel, asked);
      for (const Prediction& prediction : adviser.recommendation().ranking) {
        std::vector<const Prediction*>& found = predictions_[config_of(prediction)];
        if (found.size() + 1 == advisers_.size()) found.push_back(&prediction);
      }
    }
  }

  Choice run(const ChoiceOptions& options) {
    order_shapes();
    result_.best = explained(result_.configs.front());
    options.blocks.empty() ? rank_leaders(options.top) : rank_blocks(options.blocks);
    if (options.reference) add_baseline({"reference", *options.reference});
    for (std::size_t device = 0; const Question& question : questions_) {
      for (const Habit& baseline :
           habits(question.model->device.limits, question.kernel.resources, question.kernel.block_rank()))
        add_baseline(baseline);
      result_.problems.push_back(std::make_shared<Problem>(advisers_[device].problem()));
      Recommendation& answer = result_.devices.emplace_back(advisers_[device++].recommendation());
      answer.compared.resize(question.options.compare.size());
      answer.notes.insert(answer.notes.begin(), question.notes.begin(), question.notes.end());
      answer.doubts.insert(answer.doubts.begin(), question.doubts.begin(), question.doubts.end());
    }
    if (options.job != nullptr && options.job->variants != VariantScope::none && advisers_.size() == 1)
      offer_variant(*options.job);
    return std::move(result_);
  }

 private:
  double slowdown(std::size_t device, const Prediction& prediction) const {
    return prediction.time_us / advisers_[device].recommendation().best().time_us;
  }

  void offer_variant(const KernelJob& job) {
    Recommendation& answer = result_.devices.front();
    result_.variant = recommend_variant(advisers_.front().assessor(), job, answer.ranking);
    if (result_.variant && !questions_.front().model->predictor->variant_fit)
      answer.notes.push_back(text_of(Code::variants_not_fitted));
  }

  void order_shapes() {
    struct Standing {
      Config config;
      double worst = 0;
      double sum = 0;
    };
    std::vector<Standing> standings;
    for (const auto& [config, found] : predictions_) {
      if (found.size() < advisers_.size()) continue;
      Standing& standing = standings.emplace_back(Standing{config});
      for (std::size_t device = 0; device < found.size(); ++device) {
        standing.worst = std::max(standing.worst, slowdown(device, *found[device]));
        standing.sum += slowdown(device, *found[device]);
      }
    }
    if (standings.empty())
      throw InputError("no one block can be launched on all of these devices; ask about each alone");
    // Among equals, the first device's own order stands.
    std::ranges::sort(standings, {}, [&](const Standing& standing) {
      return std::tuple(standing.worst, standing.sum, predictions_.at(standing.config).front());
    });
    const double least = standings.front().worst;
    const auto own = std::ranges::find(standings, advisers_.front().problem().reference, &Standing::config);
    if (advisers_.size() > 1 && own != standings.end() && own->worst <= least * (1 + kPredictedTieMargin))
      std::rotate(standings.begin(), own, own + 1);
    for (const Standing& standing : standings) {
      result_.order.push_back(standing.config.block);
      result_.configs.push_back(standing.config);
      result_.ties += standing.worst <= least * (1 + kPredictedTieMargin) ? 1 : 0;
    }
    if (advisers_.size() == 1)
      result_.ties = static_cast<std::size_t>(advisers_.front().recommendation().ties);
  }

  Contender judged(const Config& config, std::vector<Comparison> on) const {
    Contender outcome{.block = config.block, .on = std::move(on), .settings = config.settings};
    for (std::size_t device = 0; device < outcome.on.size(); ++device) {
      const std::optional<Prediction>& prediction = outcome.on[device].prediction;
      if (prediction && slowdown(device, *prediction) <= outcome.slowdown) continue;
      outcome.worst = device;
      outcome.slowdown = prediction ? std::optional(slowdown(device, *prediction)) : std::nullopt;
      if (!prediction) break;
    }
    return outcome;
  }

  Contender explained(const Config& config) const {
    std::vector<Comparison> on;
    on.reserve(advisers_.size());
    for (const Adviser& adviser : advisers_) on.push_back(adviser.compare(config));
    return judged(config, std::move(on));
  }

  void rank_leaders(std::size_t top) {
    for (const Config& config : std::span(result_.configs).first(std::min(top, result_.order.size()))) {
      std::vector<Comparison> on;
      for (const Prediction* prediction : predictions_.at(config))
        on.push_back({config.block, *prediction, {}, config.settings});
      result_.ranking.push_back(judged(config, std::move(on)));
    }
  }

  /// The best config that has this block.
  Config best_with(Shape block) const {
    const auto found = std::ranges::find(result_.configs, block, &Config::block);
    return found != result_.configs.end() ? *found : advisers_.front().problem().config_for(block);
  }

  void rank_blocks(const std::vector<Shape>& blocks) {
    for (const Shape block : std::set(blocks.begin(), blocks.end())) {
      Contender outcome = explained(best_with(block));
      (outcome.slowdown ? result_.ranking : result_.unlaunchable).push_back(std::move(outcome));
    }
    std::ranges::stable_sort(result_.ranking, {}, &Contender::slowdown);
  }

  void add_baseline(const Habit& baseline) {
    const auto is_same = [&](const Contender& listed) {
      return listed.name == baseline.name && listed.block == baseline.block;
    };
    if (std::ranges::none_of(result_.rivals, is_same))
      result_.rivals.emplace_back(explained(advisers_.front().problem().config_for(baseline.block))).name =
          baseline.name;
  }

  std::span<const Question> questions_;
  std::deque<Adviser> advisers_;
  /// By device, as far as the first that cannot launch the shape.
  std::map<Config, std::vector<const Prediction*>> predictions_;
  Choice result_;
};

Proof joint_proof(Proof joint, const Proof& other) {
  for (const Assumption& assumption : other.assumes) {
    if (std::ranges::count(joint.assumes, assumption) == 0) joint.assumes.push_back(assumption);
  }
  joint.is_bit_exact = joint.is_bit_exact && other.is_bit_exact;
  if (!other.largest_extent) joint.largest_extent.reset();
  if (std::optional<Extent>& most = joint.largest_extent) {
    const Extent& limit = *other.largest_extent;
    most = Extent{std::min(most->x, limit.x), std::min(most->y, limit.y), std::min(most->z, limit.z),
                  most->rank};
  }
  return joint;
}

}  // namespace

LaunchVerdict Choice::verdict(const Config& config) const {
  LaunchVerdict joint;
  for (const std::shared_ptr<const Problem>& problem : problems) {
    LaunchVerdict own = problem->verdict(config);
    if (!own.is_proved()) return own;
    joint = joint.is_proved()
                ? LaunchVerdict::by(std::make_shared<Proof>(joint_proof(*joint.proof, *own.proof)))
                : own;
  }
  return joint;
}

Choice choose(std::span<const Question> questions, const ChoiceOptions& options) {
  return Chooser(questions, options).run(options);
}

}  // namespace ubench
