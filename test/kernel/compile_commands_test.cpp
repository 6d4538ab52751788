#include "ubench/kernel/compile_commands.hpp"

#include <nlohmann/json.hpp>

#include "test/support/catch.hpp"
#include "test/support/jobs.hpp"
#include "ubench/base/json.hpp"
#include "ubench/base/scratch.hpp"
#include "ubench/compile/command_line.hpp"
#include "ubench/compile/nvcc.hpp"
#include "ubench/search/recommend.hpp"

namespace ubench::test {
namespace {

namespace fs = std::filesystem;

struct BuiltProject {
  BuiltProject() {
    for (const char* name : {"src", "build", "my include", "system"}) fs::create_directories(root / name);
    job = job_of(
        folder.write("src/k.cu",
                     "#include <far.h>\n__global__ void k(float* x) { x[FAR + FORCED] = sizeof(TEXT); }"),
        "", {"f32[9]"});
    folder.write("my include/far.h", "#define FAR 1\n");
    folder.write("build/forced.h", "#define FORCED 2\n");
  }

  fs::path write_database(const char* key, const Json& command) const {
    const Json other = {{"directory", "."}, {"file", "../main.cpp"}, {"command", "c++ -DOTHER"}};
    const Json own = {{"directory", "."}, {"file", "../src/k.cu"}, {key, command}};
    return folder.write("build/compile_commands.json", Json::array({other, own}).dump());
  }

  Scratch folder;
  fs::path root = folder.path();
  KernelJob job;
  Specs notes;
};

TEST_CASE("A command is split as a shell splits it, and nothing is expanded") {
  CHECK(shell_words(R"( a\ b "c \"d\" \n" 'e\'f "" $(g) `h`)", "") ==
        Specs{"a b", R"(c "d" \n)", R"(e\f)", "", "$(g)", "`h`"});
  CHECK_THAT(input_error([] { shell_words("a 'b", "it"); }), contains("it: a ' is not closed"));
}

TEST_CASE("The flags of a build nearby are found, and compile the kernel") {
  BuiltProject project;
  project.folder.write("build/includes.rsp", "-I\"../my include\" -isystem=../system -I../absent\n");
  project.write_database(
      "command",
      R"(ccache /opt/bin/nvcc -DA=1,B=2 -D 'P=f(1\,2)' -DTEXT=\"a,b\" -UB --options-file includes.rsp -include forced.h )"
      R"(-std=gnu++2a -use_fast_math --maxrregcount 32 -Xcompiler=-fPIC,-DHOST -G -ccbin other -gencode=arch=compute_90a,code=sm_90 -c ../src/k.cu)");
  KernelJob& job = project.job;
  job.define = {"A=5"};
  job.nvcc_options = {"-maxrregcount=64"};
  apply_compile_commands(job, std::nullopt, project.notes);
  const fs::path build = project.root / "build" / ".";
  CHECK(job.include == std::vector{build / "../my include", build / "../system"});
  CHECK(job.define == Specs{"A=1", "P=f(1,2)", "TEXT=\"a,b\"", "HOST", "A=5"});
  CHECK(job.nvcc_options == Specs{"undefine-macro=B", "pre-include=" + (build / "forced.h").string(),
                                  "std=c++20", "use_fast_math", "arch=compute_90a", "-maxrregcount=64"});
  CHECK_THAT(project.notes.at(0), contains("build/compile_commands.json, without -G"));
  CHECK_THAT(load_kernel(job, {}).ptx, contains(".target sm_90a"));
}

TEST_CASE("Options of ptxas and of the host compiler are passed on, or named as left out") {
  const CodeFlags flags = code_flags_of(
      shell_words("nvcc -Xptxas -dlcm=cg,-v -Xptxas=--maxrregcount=48 -Xptxas -O1 -rdc=true -dlto "
                  "-Xcompiler=-march=haswell,-fplugin=x.so,-fpack-struct "
                  "--generate-code=arch=compute_80,code=[compute_80,sm_86]",
                  "it"),
      ".");
  CHECK(flags.nvcc_options ==
        Specs{"dlcm=cg", "maxrregcount=48", "rdc=true", "host=-march=haswell", "arch=compute_80"});
  CHECK(flags.left_out == Specs{"-Xptxas -O1", "-dlto", "-fpack-struct"});
}

TEST_CASE("A build with relocatable code is linked, so its kernel has the resources that it runs with") {
  BuiltProject project;
  project.folder.write("src/k.cu", R"(
extern __device__ float elsewhere(float);
__device__ float not_called(float x) { return elsewhere(x); }
__device__ __noinline__ float swapped(float x) {
  __shared__ float pairs[256];
  pairs[threadIdx.x] = x;
  __syncthreads();
  return pairs[threadIdx.x ^ 1];
}
__global__ void k(float* x) { x[threadIdx.x] = swapped(x[threadIdx.x]); })");
  project.write_database("command", std::string("nvcc -c ../src/k.cu ") + GENERATE("-rdc=true", "-dc"));
  apply_compile_commands(project.job, std::nullopt, project.notes);
  DeviceLimits limits;
  limits.compute_major = GENERATE(8, 9);
  const KernelResources resources = build_kernel(project.job, limits, {}).kernel.resources;
  CHECK(resources.registers >= 24);  // The least that the ABI gives a caller.
  CHECK(resources.static_shared_bytes == 1024);
  CHECK(resources.barriers == 1);
}

TEST_CASE("A family's target serves its later chips, and no others") {
  for (const auto& [target, capability] :
       {std::pair{"sm_100f", 100}, {"compute_100f", 103}, {"sm_120f", 121}, {"sm_90a", 90}})
    CHECK(has_special_features_of(target, capability));
  for (const auto& [target, capability] : {std::pair{"sm_100a", 103},
                                           {"sm_103f", 100},
                                           {"sm_100f", 101},
                                           {"sm_101f", 103},
                                           {"sm_100f", 120},
                                           {"sm_100", 100}})
    CHECK_FALSE(has_special_features_of(target, capability));

  DeviceLimits limits;
  limits.compute_major = 10;
  limits.compute_minor = 3;
  if (architecture_for(limits) != 103) return;  // Families came with CUDA 12.9.
  BuiltProject project;
  project.folder.write(
      "src/k.cu", R"(__global__ void k(float*) { asm volatile("tcgen05.fence::before_thread_sync;"); })");
  project.write_database(
      "command",
      "nvcc -gencode=arch=compute_90,code=sm_90 -gencode=arch=compute_100f,code=sm_100 -c ../src/k.cu");
  apply_compile_commands(project.job, std::nullopt, project.notes);
  const Kernel kernel = build_kernel(project.job, limits, {}).kernel;
  CHECK_THAT(kernel.ptx, contains(".target sm_100f"));
  CHECK(kernel.assembly.target == "sm_100f");
  CHECK(with_machine_code(kernel, limits).assembly.target == "sm_100f");
}

TEST_CASE("A database that is named serves headers too, and must know a source") {
  BuiltProject project;
  const fs::path database =
      project.write_database("arguments", {"clang++", "-DP=f(1,2)", "-c", "../src/k.cu"});
  KernelJob header{.source = project.folder.write("src/k.cuh", "")};
  apply_compile_commands(header, database.parent_path(), project.notes);
  CHECK(header.define == Specs{"P=f(1,2)"});
  KernelJob stranger{.source = project.folder.write("src/new.cu", "")};
  apply_compile_commands(stranger, std::nullopt, project.notes);
  CHECK(stranger.define.empty());
  CHECK_THAT(input_error([&] { apply_compile_commands(stranger, database, project.notes); }),
             contains("has no command for"));
}

TEST_CASE("A broken database is an error only if it was named") {
  BuiltProject project;
  const fs::path database = project.write_database("command", "nvcc -DA --options-file absent.rsp");
  apply_compile_commands(project.job, std::nullopt, project.notes);
  CHECK(project.job.define.empty());
  CHECK_THAT(project.notes.at(0), contains("is ignored") && contains("absent.rsp"));
  CHECK_THAT(input_error([&] { apply_compile_commands(project.job, database, project.notes); }),
             contains("absent.rsp"));
}

}  // namespace
}  // namespace ubench::test
