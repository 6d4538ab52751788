#include "test/support/catch.hpp"
#include "test/support/paths.hpp"
#include "ubench/base/scratch.hpp"
#include "ubench/model/model_file.hpp"
#include "ubench/search/recommend.hpp"
#include "ubench/ubench.hpp"

namespace ubench::test {
namespace {

KernelJob copy_job() {
  std::vector<std::string> notes;
  return load_job(source_dir() / "test/kernels/copy.json", notes);
}

TEST_CASE("A loaded kernel is recommended among its job's shapes and conditions") {
  const Model model = load_model("h100");
  KernelJob job = copy_job();
  job.shapes = "pow2";
  job.where = {"x == y"};
  const Recommendation answer = recommend(model, load_kernel(job, model.device.limits));
  CHECK(answer.ranking.size() == 6);
  CHECK(answer.best().block.x == answer.best().block.y);
}

TEST_CASE("A loaded kernel with block macros is compiled for each shape") {
  const Model model = load_model("h100");
  KernelJob job = copy_job();
  job.source = source_dir() / "test/kernels/cases/bounded_macros.cu";
  job.block_macros = {"BX", "BY"};
  job.shapes = "16x16,64x8";
  const Recommendation answer = recommend(model, load_kernel(job, model.device.limits));
  CHECK(answer.ranking.size() == 2);
  CHECK(answer.refused.empty());
}

TEST_CASE("A header that comes to shadow another is not hidden by the cache") {
  const Scratch folder;
  for (const char* name : {"first", "second/sub"}) std::filesystem::create_directories(folder.path() / name);
  const auto size_in = [&](const std::string& header, int size) {
    std::filesystem::create_directories((folder.path() / header).parent_path());
    folder.write(header, "#define SIZE " + std::to_string(size));
    const KernelJob job{.source = folder.path() / "k.cu",
                        .arguments = {buffer<int>(1)},
                        .include = {folder.path() / "first", folder.path() / "second"}};
    return load_kernel(job, {}).resources.static_shared_bytes;
  };
  folder.write(
      "k.cu",
      "#include \"sub/size.h\"\n__global__ void k(int* p) { __shared__ volatile char s[SIZE]; s[*p] = 1; }");
  CHECK(size_in("second/sub/size.h", 16) == 16);
  CHECK(size_in("first/sub/size.h", 32) == 32);
  CHECK(size_in("sub/size.h", 48) == 48);
}

TEST_CASE("A model's architecture is data, which a file may change") {
  Model model = load_model("h100");
  Kernel kernel = load_kernel(copy_job(), model.device.limits);
  kernel.assembly = {};  // The machine code, if nvdisasm lists it, takes the place of these costs.
  const std::array<Shape, 1> block{{{32, 8, 1}}};
  const double usual_us = predict(model, kernel, block).at(0).time_us;
  std::erase_if(model.probes, [](const ProbeSummary& probe) { return !probe.rule.empty(); });
  CHECK_THAT(model_to_text(model), contains("\"format_version\": 1") && contains("\"fp64_divide\""));
  model.predictor->architecture.multiply_add.issue = 500;
  const std::string text = model_to_text(model);
  CHECK_THAT(text, contains("\"format_version\": 2"));
  CHECK(predict(model_from_text(text, "model"), kernel, block).at(0).time_us > 3 * usual_us);
}

}  // namespace
}  // namespace ubench::test
