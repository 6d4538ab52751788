#include <nlohmann/json.hpp>

#include "test/support/catch.hpp"
#include "test/support/run.hpp"
#include "test/support/sample_sweep.hpp"
#include "ubench/base/json.hpp"
#include "ubench/base/scratch.hpp"
#include "ubench/model/bundled.hpp"
#include "ubench/model/fit.hpp"
#include "ubench/model/model_file.hpp"
#include "ubench/sweep/registry.hpp"
#include "ubench/sweep/sweep_file.hpp"

namespace ubench::test {
namespace {

/// A folder that holds s.json, a sweep, and m.json, its model.
struct SampleFolder {
  SampleFolder() {
    save_sweep(small_sweep(), scratch.path() / "s.json");
    save_model(fit_model(small_sweep()), scratch.path() / "m.json");
  }

  ProcessResult ubench(std::string_view line) const { return run_line(line, scratch.path()); }

  Scratch scratch;
};

}  // namespace

TEST_CASE_METHOD(SampleFolder, "fit writes the model that show prints") {
  const ProcessResult fitted = ubench("fit s.json -o new.json");
  REQUIRE(fitted.status == 0);
  CHECK_THAT(fitted.out, contains("64x3"));
  CHECK(ubench("show new.json").out == fitted.out);
  CHECK(read_file(scratch.path() / "new.json") ==
        model_to_text(fit_model(load_sweep(scratch.path() / "s.json"))));
  CHECK(ubench("show new.json --json").out == read_file(scratch.path() / "m.json"));
}

TEST_CASE_METHOD(SampleFolder, "shapes counts and lists what can be launched, and why the rest cannot") {
  CHECK(ubench("shapes --model m.json --count").out == "25670\n");
  CHECK(ubench("shapes --model m.json --rank 2 --count").out == "7262\n");
  CHECK(ubench("shapes --model m.json --rank 1 --registers 128 --count").out == "512\n");
  CHECK(ubench("shapes --model m.json --shared-bytes 300000 --count").out == "0\n");
  CHECK(ubench("shapes --model m.json --extent 8x100000 --shapes 8x1,8x2").out == "8x2\n");
  CHECK_THAT(ubench("shapes --model m.json --extent 8x100000 --shapes 8x1,8x2 --refused").out,
             contains("grid y"));
  const Json listed = Json::parse(ubench("shapes --model m.json --shapes pow2 --json").out);
  CHECK(listed["shapes"].size() == 266);
}

TEST_CASE_METHOD(SampleFolder, "Bad input ends with status 2 and its cause, and loses nothing") {
  const auto [line, cause] = GENERATE(table<std::string, std::string>({
      {"fit m.json -o out.json", "m.json: format"},
      {"fit absent.json -o m.json", "absent.json"},
      {"fit s.json -o ./s.json", "an input itself"},
      {"fit s.json -o .", "must name a file"},
      {"fit s.json -o absent/m.json", "absent/m.json"},
      {"fit gtx480 -o out.json", "nor a bundled sweep (h100"},
      {"workload cslm --cpu --text s.json -o s.json", "an input itself"},
      {"tune m.ptx --extent 4 --model m.json -o m.json", "an input itself"},
      {"tune m.ptx --extent 4 --html m.ptx", "an input itself"},
      {"tune m.ptx --extent 4 -o both --html ./both", "-o and --html name the same file"},
      {"tune m.ptx --extent 4 --exhaustive --model h1000", "nor a bundled model"},
      {"shows m.json", "'shows' is no command"},
      {"show s.json", "ubench fit"},
      {"show h1000", "nor a bundled model"},
      {"shapes --model m.json --rank 4", "--rank"},
      {"shapes --model m.json --rank 1 --extent 4x4", "disagrees"},
      {"shapes --model m.json --registers many", "--registers"},
  }));
  scratch.write("m.ptx", "");
  const ProcessResult result = ubench(line);
  CHECK(result.status == 2);
  CHECK(result.out.empty());
  CHECK_THAT(result.err, contains(cause));
  CHECK(read_file(scratch.path() / "s.json") == sweep_to_text(small_sweep()));
  CHECK(read_file(scratch.path() / "m.json") == model_to_text(fit_model(small_sweep())));
}

TEST_CASE("Probes whose blocks have one axis do not confine the shape for all probes") {
  CHECK_THAT(run({"compare", "gtx480", "gtx680"}).out, contains("With no tuning, launch 16x16x1 on both"));
}

TEST_CASE("devices lists the bundled models, and the GPUs or why there are none") {
  CHECK(run({"devices"}).status == 0);
  const Json listed = Json::parse(run({"devices", "--json"}).out);
  CHECK(listed.at("attached").empty() == listed.at("attached_missing_reason").is_string());
  CHECK(listed.at("bundled").size() == bundled_models().size());
  for (const Json& model : listed.at("bundled")) {
    CHECK(model.contains("shapes_per_probe") == (model.at("provenance") == "measured"));
  }
}

TEST_CASE("probes lists each probe with instances that --probe accepts") {
  const std::string text = run({"probes"}).out;
  const Json listed = Json::parse(run({"probes", "--json"}).out);
  REQUIRE_FALSE(listed.at("probes").empty());
  for (const Json& probe : listed.at("probes")) {
    CHECK_THAT(text, contains(probe.at("name").get<std::string>()));
    const auto instances = probe.at("default_instances").get<std::vector<std::string>>();
    CHECK(select_instances(instances).size() == instances.size());
  }
}

}  // namespace ubench::test
