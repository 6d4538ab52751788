#include "ubench/tune/guide.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "geometry/legality.hpp"
#include "test/support/catch.hpp"

namespace ubench::test {
namespace {

using Landscape = std::function<double(Shape)>;

constexpr Extent kExtent{4096, 4096, 1, 2};
constexpr Shape kPredictedBest{64, 4, 1};

/// 50 µs at `best`, and a tenth more for each doubling or halving away from it.
Landscape bowl_around(Shape best) {
  return [best](Shape block) {
    return 50 + 5 * std::hypot(std::log2(1.0 * block.x / best.x), std::log2(1.0 * block.y / best.y));
  };
}

std::vector<Prediction> predictions_of(bool (*is_wanted)(Shape)) {
  const Landscape predicted = bowl_around(kPredictedBest);
  std::vector<Prediction> predictions;
  for (const Shape block : all_shapes({}, 2)) {
    if (is_wanted(block))
      predictions.push_back(
          {.block = block, .grid = grid_for(kExtent, block), .time_us = predicted(block), .occupancy = 1});
  }
  return predictions;
}

/// The shapes that the guide asks for, in order, when it is told these times.
std::vector<Shape> follow(Guide guide, const Landscape& time_us, std::size_t most = 1000) {
  std::vector<Shape> asked;
  for (auto config = guide.next(); config && asked.size() < most; config = guide.next()) {
    asked.push_back(config->block);
    guide.learn(*config, time_us(config->block));
  }
  return asked;
}

TEST_CASE("The guide starts at the predicted best, and stays there until it is told a time") {
  const Guide guide(Kernel{.extent = kExtent}, predictions_of(is_warp_multiple));
  CHECK(guide.next() == Config(kPredictedBest));
  CHECK(guide.next() == Config(kPredictedBest));
}

TEST_CASE("The guide asks for every shape once, and then for none") {
  const std::vector<Prediction> predictions = predictions_of(is_power_of_two);
  const Landscape flat = [](Shape) { return 50.0; };
  for (const Landscape& time_us : {bowl_around(kPredictedBest), bowl_around({1, 512, 1}), flat}) {
    const std::vector<Shape> asked = follow({Kernel{.extent = kExtent}, predictions}, time_us);
    CHECK(asked.size() == predictions.size());
    CHECK(std::set(asked.begin(), asked.end()).size() == predictions.size());
  }
}

TEST_CASE("A guide with no predictions asks for nothing") {
  Guide guide(Kernel{.extent = kExtent}, {});
  guide.learn(kPredictedBest, 50);
  CHECK_FALSE(guide.next());
}

TEST_CASE("The guide never asks for a shape that was dropped") {
  const std::vector<Prediction> predictions = predictions_of(is_power_of_two);
  const auto is_large = [](const Config& config) { return config.block.threads() > 256; };
  Guide guide(Kernel{.extent = kExtent}, predictions);
  guide.drop(kPredictedBest);
  guide.drop_if(is_large);
  const std::vector<Shape> asked = follow(guide, bowl_around({128, 8, 1}));
  CHECK(std::ranges::count(asked, kPredictedBest) == 0);
  CHECK(std::ranges::none_of(asked, is_large));
  CHECK(asked.size() == 44);  // There are 45 powers of two of at most 256 threads.

  guide.drop_if([](const Config&) { return true; });
  CHECK_FALSE(guide.next());
}

TEST_CASE("The guide ignores the time of a shape that is unknown, dropped or already learnt") {
  Guide guide(Kernel{.extent = kExtent}, predictions_of(is_power_of_two));
  guide.learn(kPredictedBest, 60);
  guide.drop(Shape{2, 2, 1});
  const Landscape time_us = bowl_around({16, 16, 1});
  const std::vector<Shape> undisturbed = follow(guide, time_us, 12);
  guide.learn(GENERATE(Shape{3, 5, 1}, Shape{2, 2, 1}, Shape{64, 4, 1}), 1);
  CHECK(follow(guide, time_us, 12) == undisturbed);
}

TEST_CASE("A model that is wrong by one factor everywhere guides as well as a right one") {
  const Guide guide(Kernel{.extent = kExtent}, predictions_of(is_warp_multiple));
  const Landscape time_us = bowl_around({32, 8, 1});
  const double factor = GENERATE(0.01, 100.0);
  CHECK(follow(
            guide, [&](Shape block) { return factor * time_us(block); }, 12) == follow(guide, time_us, 12));
}

TEST_CASE("The guide finds the fastest shape where the model's own ranking would not") {
  const Shape fastest = GENERATE(Shape{16, 16, 1}, Shape{8, 8, 1}, Shape{512, 1, 1}, Shape{16, 64, 1});
  CAPTURE(to_string(fastest));
  constexpr std::size_t kShapes = 32;
  const Landscape time_us = bowl_around(fastest);
  std::vector<Prediction> predictions = predictions_of(is_warp_multiple);
  const std::vector<Shape> asked = follow({Kernel{.extent = kExtent}, predictions}, time_us, kShapes);
  CHECK(std::ranges::count(asked, fastest) == 1);

  std::ranges::sort(predictions, {}, &Prediction::time_us);
  for (const Prediction& leader : std::span(predictions).first(kShapes))
    CHECK(time_us(leader.block) > 1.1 * time_us(fastest));
}

}  // namespace
}  // namespace ubench::test
