#include <nlohmann/json.hpp>

#include "test/support/catch.hpp"
#include "test/support/run.hpp"
#include "ubench/base/json.hpp"

namespace ubench::test {
namespace {

TEST_CASE("Without a GPU or nvcc, doctor reports each check with its remedy and exits 3") {
  const ProcessResult result = run_process(
      {"env", "CUDA_VISIBLE_DEVICES=", "PATH=/nonexistent", program().string(), "doctor", "--json"});
  CHECK(result.status == 3);
  const Json report = parse_json(result.out, "doctor");
  CHECK(report["usable_gpu"] == false);
  std::string states;
  for (const Json& check : report["checks"]) {
    states += check["name"].get<std::string>() + "=" + check["state"].get<std::string>() + " ";
    CHECK(check["remedy"].is_string() == (check["state"] == "failed"));
  }
  CHECK(states == "gpu=failed kernels=skipped nvcc=failed cupti=ok counters=skipped ");
}

TEST_CASE("doctor refuses a device that is not a number") {
  const ProcessResult result = run({"doctor", "--device", "first"});
  CHECK(result.status == 2);
  CHECK_THAT(result.err, contains("--device"));
}

TEST_CASE("On a GPU, doctor proves counters by collecting them", "[gpu]") {
  const ProcessResult result = run({"doctor"});
  CHECK(result.status == 0);
  CHECK_THAT(result.out, contains("a trial collection read"));
}

}  // namespace
}  // namespace ubench::test
