#include "reports/model_summary.hpp"
#include "reports/table.hpp"
#include "test/support/catch.hpp"
#include "test/support/edit.hpp"
#include "test/support/sample_sweep.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/base/scratch.hpp"
#include "ubench/model/bundled.hpp"
#include "ubench/model/fit.hpp"
#include "ubench/model/model_file.hpp"
#include "ubench/sweep/sweep_file.hpp"

namespace ubench::test {

TEST_CASE("A summary holds the best shape, its ties and the sensitivities") {
  const ProbeSummary probe = fit_model(small_sweep()).probes.at(0);
  CHECK(probe.shapes_timed == 6);
  CHECK(probe.shapes_refused == 3);
  CHECK(probe.best.block == Shape{64, 3, 1});
  CHECK(probe.best.time_us == 64);
  CHECK(probe.best.interval_us.low == 63.97);
  CHECK(probe.ties == 2);
  CHECK(probe.worst_over_best == 10);
  // One warp takes 160 µs at best, six take 64 and eight take 80.
  CHECK(probe.best_by_size.size() == 3);
  CHECK(probe.size_sensitivity == 2.5);
  // The spreads are 4 at 32 threads, 1.005 at 192 and 1.6 at 256.
  CHECK(probe.shape_sensitivity == 1.6);
  CHECK(probe.mean_idle_share == Approx((1 - 96.0 * 64 / (128 * 66) + 1 - 96.0 / 256) / 6).epsilon(1e-3));
  CHECK(probe.clock_mhz == 1965);
  CHECK(probe.powers_of_two.size() == 4);
  CHECK(probe.time_us({96, 2, 1}) == 64.32);
  CHECK_FALSE(probe.time_us({5, 5, 1}));
  CHECK(probe.counters.at(1).at_best == 49.5);
  CHECK_FALSE(probe.counters.at(1).at_usual);
}

TEST_CASE("A baseline has its share of the best speed, or the reason that it has none") {
  const std::vector<BaselineCost> baselines = fit_model(small_sweep()).probes.at(0).baselines;
  REQUIRE(baselines.size() == 4);
  CHECK(baselines[0].fraction_of_best == 0.8);
  CHECK(baselines[1].fraction_of_best == 0.5);
  CHECK_FALSE(baselines[2].time_us);
  CHECK(baselines[2].missing_reason == "the launch failed");
  CHECK(baselines[3].missing_reason == "not among the shapes swept");
}

TEST_CASE("One shape gives no sensitivities") {
  Sweep sweep = small_sweep();
  sweep.kernels[0].timings.resize(1);
  const ProbeSummary probe = model_from_text(model_to_text(fit_model(sweep)), "").probes.at(0);
  CHECK_FALSE(probe.size_sensitivity);
  CHECK_FALSE(probe.shape_sensitivity);
}

TEST_CASE("A sweep without a timed probe cannot be fitted") {
  Sweep sweep = small_sweep();
  SECTION("nothing was timed") { sweep.kernels[0].timings.clear(); }
  SECTION("only a user's kernel was") { sweep.kernels[0].isolates.clear(); }
  CHECK_THAT(input_error([&] { fit_model(sweep); }), contains("no timed probe"));
}

TEST_CASE("Measured and estimated models come back from their files as they were") {
  for (const Model& model : {fit_model(small_sweep()), estimated_model()}) {
    const Model read = model_from_text(model_to_text(model), "");
    CHECK(model_to_text(read) == model_to_text(model));
    CHECK(model_summary(read) == model_summary(model));
    CHECK(read.run.has_value() == (model.provenance == Provenance::measured));
  }
}

TEST_CASE("A damaged model is refused with the file and the field") {
  const Damage damage = GENERATE(values<Damage>({
      {"ubench-model", "ubench-sweep", "ubench fit"},
      {"\"format_version\": 1", "\"format_version\": 7", "format_version is 7"},
      {"\"measured\"", "\"guessed\"", "provenance must be one of"},
      {"\"run\"", "\"ran\"", "run is missing"},
      {"\"registers_per_sm\": 65536", "\"registers_per_sm\": 0", "registers_per_sm"},
      {"\"time_us\": 64,", "\"time_us\": 0,", "probes[0].best.time_us"},
      {"\"ties\": 2", "\"ties\": 7", "probes[0].ties"},
      {"\"powers_of_two_us\": [640,", "\"powers_of_two_us\": [", "powers_of_two_us has 3"},
  }));
  const std::string text = replaced(model_to_text(fit_model(small_sweep())), damage.from, damage.to);
  CHECK_THAT(input_error([&] { model_from_text(text, "m.json"); }),
             contains("m.json") && contains(damage.message));
}

TEST_CASE("A full profile keeps to the limits on size and on width") {
  const std::string text = sweep_to_text(full_sweep());
  CHECK(text.size() < 8'000'000);
  const Model model = fit_model(sweep_from_text(text, ""));
  CHECK(model.probes.at(43).shapes_timed == 25670);
  CHECK(model_to_text(model).size() < 225'000);
  const std::string summary = model_summary(model);
  for (const std::string_view line : split(summary, "\n")) CHECK(text_width(line) <= kTerminalColumns);
}

TEST_CASE("A model is found by its path, or by its id however that is typed") {
  const std::string text = model_to_text(estimated_model());
  const std::array<BundledModel, 2> bundled{{{"gtx480", text}, {"h100", "never parsed"}}};
  for (const char* name : {"gtx480", "GTX 480", " Gtx-480 ", "NVIDIA GeForce GTX 480"})
    CHECK(load_model(name, bundled).device.name == "Test GPU");
  const Scratch scratch;
  CHECK(load_model(scratch.write("a b.json", text).string(), bundled).device.name == "Test GPU");
  CHECK_THAT(input_error([&] { load_model("h10", bundled); }), contains("'h10'") && contains("gtx480, h100"));
  CHECK_THAT(input_error([&] { load_model(scratch.path().string(), bundled); }), contains("a folder"));
}

TEST_CASE("A sweep and a model can be saved and loaded", "[write-samples]") {
  // check_schemas.py names a folder, to validate the files afterwards.
  const Scratch scratch;
  const char* kept = std::getenv("UBENCH_SAMPLE_DIR");
  const std::filesystem::path folder = kept != nullptr ? kept : scratch.path();
  save_sweep(small_sweep(), folder / "sample.sweep.json");
  save_model(estimated_model(), folder / "estimated.model.json");
  CHECK(load_sweep(folder / "sample.sweep.json").kernels.size() == 2);
  CHECK(load_model((folder / "estimated.model.json").string()).provenance == Provenance::estimated);
}

}  // namespace ubench::test
