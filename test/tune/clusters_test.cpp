// Clusters that are set at launch, with --cluster.

#include <nlohmann/json.hpp>

#include "test/support/catch.hpp"
#include "test/support/run.hpp"
#include "ubench/base/json.hpp"
#include "ubench/gpu/device.hpp"

namespace ubench::test {
namespace {

ProcessResult in_clusters(const std::string& command, const std::string& kernel, const std::string& flags) {
  return run_line(command + " clusters.cu --kernel " + kernel +
                      " --extent 4194304 --reference 256 --shapes 128,256,512 --arg u32[X]=0 --arg "
                      "u32[X]=randint(0,99) --arg i32=X " +
                      flags,
                  source_dir() / "test" / "kernels");
}

Json answer_in_clusters(const std::string& command, const std::string& kernel, const std::string& flags) {
  const ProcessResult outcome = in_clusters(command, kernel, flags + " --json --top 50");
  return parse_json(output_of(outcome), "the answer");
}

TEST_CASE("A kernel that asks nothing of its cluster is proved in each that divides its grid") {
  const Json answer =
      answer_in_clusters("recommend --model h100", "no_cluster", "--cluster c --param c=2,1,3,4");
  CHECK(answer["ranking"].size() == 9);
  CHECK(answer["variant"].is_null());
  CHECK_THAT(answer["rejected"].dump(), contains("no multiple of its cluster, 3"));
  CHECK_THAT(in_clusters("recommend --model h100", "no_cluster", "--cluster 2").out,
             contains("cudaLaunchKernelEx") && contains("clusterDim 2"));
}

TEST_CASE("A kernel that reads its cluster is offered only as it is shipped") {
  const std::string kernel = GENERATE("cluster_sum", "cluster_rank");
  const Json answer = answer_in_clusters("recommend --model h100", kernel, "--cluster c --param c=2,4");
  REQUIRE(answer["ranking"].size() == 1);
  CHECK(answer["best"]["parameters"]["c"] == 2);
}

TEST_CASE("A cluster that cannot be launched is refused with its cause") {
  const auto [command, flags, cause] = GENERATE(table<std::string, std::string, std::string>(
      {{"tune --dry-run --model h100", "--cluster 32", "at most 16 blocks"},
       {"tune --dry-run --model h100", "--cluster 0", "under 1"},
       {"tune --dry-run --model h100", "--cluster 1,1,1,1", "three axes"},
       {"tune --dry-run --model h100", "--cluster c", "--cluster 'c'"},
       {"recommend --model h100", "--cluster 2 --emit header", "__cluster_dims__"}}));
  const ProcessResult outcome = in_clusters(command, "no_cluster", flags);
  CHECK(outcome.status == 2);
  CHECK_THAT(outcome.err, contains(cause));
}

TEST_CASE("No other block stands in for a reference whose grid does not fit its cluster") {
  const std::string line =
      "recommend --model h100 clusters.cu --kernel cluster_rank --extent 1000000 --reference 256 --arg "
      "u32[X]=0 "
      "--arg u32[X]=0 --arg i32=X --cluster 4";
  const ProcessResult refused = run_line(line, source_dir() / "test" / "kernels");
  CHECK(refused.status == 2);
  CHECK_THAT(refused.err, contains("the reference block 256 cannot be launched") && contains("--grid"));
  CHECK(run_line(line + " --grid cdiv(X,4*x)*4", source_dir() / "test" / "kernels")
            .out.starts_with("Best: 256,"));
}

TEST_CASE("A launch keeps to what the kernel's code says of its clusters") {
  const std::string flags = "--cluster c --param c=2,1,4";
  const Json bounded = answer_in_clusters("recommend --model h100", "in_pairs_at_most", flags);
  CHECK(bounded["ranking"].size() == 6);
  for (const Json& launch : bounded["ranking"]) {
    CHECK(launch["cluster"] == Json{launch["parameters"]["c"], 1, 1});
    CHECK(launch["cluster"][0] <= 2);
  }
  CHECK_THAT(in_clusters("recommend --model h100", "in_any_cluster", "--cluster 1").out,
             contains("clusterDim 1"));
  const ProcessResult refused = in_clusters("recommend --model h100", "in_any_cluster", "--top 3");
  CHECK(refused.status == 2);
  CHECK_THAT(refused.err, contains("give --cluster"));
  CHECK_THAT(in_clusters("recommend --model h100", "no_cluster", "--cluster 16").out,
             contains("cudaFuncAttributeNonPortableClusterSizeAllowed"));
}

TEST_CASE("A device without clusters says so") {
  const ProcessResult outcome =
      run_line("recommend copy.json --model a100 --cluster 2", source_dir() / "test" / "kernels");
  CHECK(outcome.status == 2);
  CHECK_THAT(outcome.err, contains("compute capability 9.0"));
}

TEST_CASE("Clusters are searched on the GPU, and those that change the result are left out", "[gpu]") {
  if (!attached_devices().front().limits.has_clusters()) {
    WARN("This GPU has no clusters.");
    return;
  }
  const std::string flags = "--exhaustive --accept tested --cluster c --param c=2,1,4,8,16";
  CHECK(answer_in_clusters("tune", "cluster_sum", flags)["ranking"].size() == 15);
  for (const Json& launch : answer_in_clusters("tune", "cluster_rank", flags)["ranking"])
    CHECK(launch["parameters"]["c"] == 2);
}

}  // namespace
}  // namespace ubench::test
