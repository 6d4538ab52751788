// test/released/N holds a sweep and its model, exactly as a release wrote them at format version N.

#include <nlohmann/json.hpp>

#include "test/support/catch.hpp"
#include "test/support/run.hpp"
#include "ubench/base/json.hpp"
#include "ubench/base/scratch.hpp"
#include "ubench/model/bundled.hpp"
#include "ubench/model/model_file.hpp"
#include "ubench/model/predictor_json.hpp"
#include "ubench/sweep/sweep_file.hpp"

namespace ubench::test {
namespace {

std::filesystem::path released(const std::string& name) { return source_dir() / "test/released/1" / name; }

/// What saving `file` again as `text` would remove or change. It may add keys.
Json losses(const std::filesystem::path& file, const std::string& text) {
  Json lost = Json::array();
  for (const Json& change : Json::diff(Json::parse(read_file(file)), Json::parse(text)))
    if (change["op"] != "add") lost.push_back(change);
  return lost;
}

}  // namespace

TEST_CASE("A released sweep and model open whole") {
  const std::string name = GENERATE("1/h200", "2/h100");
  const auto sweep = source_dir() / "test/released" / (name + ".sweep.json");
  const auto model = source_dir() / "test/released" / (name + ".model.json");
  CHECK(losses(sweep, sweep_to_text(load_sweep(sweep))) == Json::array());
  CHECK(losses(model, model_to_text(load_model(model.string()))) == Json::array());
}

TEST_CASE("A rate that a released model lacks has no effect") {
  const Rates rates = load_model(released("h200.model.json").string()).predictor.value().rates;
  CHECK(rates.l1_shared_miss_share == kLeastRate);
  CHECK(rates.l1_large_block_share == kLeastRate);
}

TEST_CASE("The commands that read files take released ones") {
  const auto [line, shown] = GENERATE(table<std::string, std::string>({
      {"show h200.model.json", "stencil2d"},
      {"fit h200.sweep.json -o new.json", "stencil2d"},
      {"compare h200.model.json h200 --all", "stencil2d"},
      {"recommend --model h200.model.json --like copy --extent 4096", "Best: "},
  }));
  const Scratch scratch;
  std::filesystem::copy(released(""), scratch.path());
  const ProcessResult result = run_line(line, scratch.path());
  INFO(line + ": " + result.err);
  CHECK(result.status == 0);
  CHECK_THAT(result.out, contains(shown));
}

}  // namespace ubench::test
