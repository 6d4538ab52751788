#include "ubench/predict/evidence.hpp"

#include <cmath>
#include <nlohmann/json.hpp>
#include <random>

#include "test/support/catch.hpp"
#include "ubench/model/bundled.hpp"
#include "ubench/model/predictor_json.hpp"

namespace ubench::test {
namespace {

Features all_at(float value) {
  Features features{};
  features.fill(value);
  return features;
}

/// The probes near 0 are predicted within 2%, and those near 1 within 40%.
Evidence two_clusters() {
  std::mt19937 random(1);
  std::uniform_real_distribution<float> unit(-1, 1);
  std::vector<SeenProbe> probes(400);
  std::vector<std::size_t> families;
  for (SeenProbe& probe : probes) {
    const auto centre = static_cast<float>(families.emplace_back(families.size()) % 2);
    for (float& feature : probe.features) feature = centre + unit(random) / 10;
    probe.log_ratio = unit(random) * (centre > 0 ? 0.4F : 0.02F);
  }
  return Evidence::from_families(std::move(probes), families);
}

TEST_CASE("A kernel's interval is that of the probes near it, and wider where none is") {
  const Evidence evidence = two_clusters();
  const Familiarity easy = evidence.of(all_at(0));
  const Familiarity hard = evidence.of(all_at(1));
  const Familiarity strange = evidence.of(all_at(-1));
  CHECK(std::max(easy.distance, hard.distance) < 1);
  CHECK(easy.time_ratios.high == Approx(std::exp(0.019)).epsilon(0.005));
  CHECK(hard.time_ratios.low == Approx(std::exp(-0.38)).epsilon(0.1));
  CHECK(strange.distance > 1);
  CHECK(strange.time_ratios.high > 1.1 * easy.time_ratios.high);
}

TEST_CASE("A bundled model's probes survive being written and read, and a short column is refused") {
  Json document = predictor_json(load_model("h100").predictor.value());
  const Predictor again = read_predictor(Field(document, "some.json"));
  REQUIRE(again.evidence);
  CHECK(again.evidence->probes().size() > 1000);
  CHECK(predictor_json(again) == document);
  document["evidence"]["features"]["waves"].erase(0);
  CHECK_THAT(input_error([&] { read_predictor(Field(document, "some.json")); }), contains("waves"));
}

}  // namespace
}  // namespace ubench::test
