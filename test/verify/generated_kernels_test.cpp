// Holds what is offered for generated kernels to what their whole launches write, on data and scalars that
// the verifier never saw. tools/benchmarks/generated has the generator.

#include <nlohmann/json.hpp>

#include "test/support/catch.hpp"
#include "test/support/paths.hpp"
#include "ubench/base/process.hpp"

namespace ubench::test {
namespace {

ProcessResult run_generator(std::vector<std::string> words, std::vector<std::string> variables = {}) {
  words.insert(words.begin(), program().replace_filename("ubench_generated").string());
  return run_process(std::move(words), {}, std::move(variables));
}

/// The counts, once none differs.
nlohmann::json generated_totals(int kernels, std::vector<std::string> flags,
                                std::vector<std::string> variables = {}) {
  flags.insert(flags.begin(), {"1", std::to_string(kernels), "--json"});
  const ProcessResult result = run_generator(std::move(flags), std::move(variables));
  INFO("`ubench_generated 1 " << kernels << "` prints the kernels.\n" << result.out << result.err);
  REQUIRE(result.status == 0);
  nlohmann::json totals = nlohmann::json::parse(result.out);
  CHECK(totals.at("kernels") == kernels);
  CHECK(totals.at("differing") == 0);
  CHECK(totals.at("unscored") == 0);
  return totals;
}

/// Refusing everything, or assuming what no trial meets, would leave nothing to differ.
void check_much_was_run(const nlohmann::json& totals) {
  INFO(totals);
  const auto count = [&](const char* name) { return totals.at(name).get<int>(); };
  CHECK(count("free") > count("kernels") / 3);
  CHECK(count("missed") < count("free") / 4);
  CHECK(count("launches") > count("kernels"));
  CHECK(count("variants") > count("kernels") / 2);
  CHECK(count("remapped") > count("kernels") / 4);
  CHECK(count("never_run") < count("launches") / 10);
  CHECK(count("at_other_sizes") > count("comparisons") / 10);
  CHECK(count("aliased") > 0);
  CHECK(count("with_specialise") > count("kernels") / 2);
  for (const char* name : {"with_alternate", "with_stream", "with_prefetch", "with_overlap"})
    CHECK(count(name) > count("kernels") / 20);
}

TEST_CASE("What is offered for generated kernels writes the same in the interpreter") {
  check_much_was_run(generated_totals(100, {"--launches", "4"}));
}

TEST_CASE("What is offered for generated kernels writes the same on the GPU", "[gpu]") {
  check_much_was_run(generated_totals(300, {"--gpu"}));
}

TEST_CASE("The generator's calls to the driver run its kernels on the mock") {
  const std::string mock = "LD_LIBRARY_PATH=" + program().replace_filename("mock").string();
  CHECK(generated_totals(6, {"--gpu", "--ptx", "--unfused", "--launches", "2"}, {mock}).at("comparisons") >
        0);
}

TEST_CASE("The generator names a flag that it does not take") {
  const ProcessResult result = run_generator({"1", "1", "--seconds"});
  CHECK(result.status == 2);
  CHECK(result.err.starts_with("--seconds"));
}

}  // namespace
}  // namespace ubench::test
