#include "reports/launcher.hpp"

#include <fmt/core.h>

#include "test/support/catch.hpp"
#include "test/support/jobs.hpp"
#include "test/support/run.hpp"
#include "ubench/base/process.hpp"
#include "ubench/base/scratch.hpp"
#include "ubench/kernel/variant_space.hpp"

namespace ubench::test {
namespace {

constexpr std::string_view kWeighSource = R"(
__constant__ int weight;
extern "C" __global__ void weigh(int* out, int nx, int ny) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  const int i = (blockIdx.z * ny + y) * nx + x;
  if (x < nx && y < ny) out[i] += weight * i + gridDim.x + 100 * gridDim.y;
}
)";

/// It launches at another size than the variants were made for, and prints what is wrong.
constexpr std::string_view kWeighProgram = R"(
#include <cstdio>
#include <vector>
template <class Launch>
std::vector<int> run(Launch launch) {
  std::vector<int> result(333 * 75 * 3);
  int* out;
  cudaMalloc(&out, 4 * result.size());
  cudaMemset(out, 0, 4 * result.size());
  if (launch(dim3(11, 38, 3), out) != cudaSuccess) std::printf("failed to launch\n");
  cudaMemcpy(result.data(), out, 4 * result.size(), cudaMemcpyDeviceToHost);
  return result;
}
#define CHECK_VARIANT(name) { \
  if (name::variant::launch(dim3(1), 0, nullptr, (int*)nullptr, 0, 0) != cudaErrorInvalidSymbol) std::printf(#name " ran unset\n"); \
  void* copy; \
  name::variant::variable("weight", &copy); \
  cudaMemcpy(copy, &seven, 4, cudaMemcpyHostToDevice); \
  if (run([](dim3 grid, int* out) { return name::variant::launch(grid, 0, nullptr, out, 333, 75); }) != expected) \
    std::printf(#name " differs\n"); }
int main() {
  const int seven = 7;
  cudaMemcpyToSymbol(weight, &seven, 4);
  const std::vector<int> expected = run([](dim3 grid, int* out) {
    weigh<<<grid, dim3(32, 2)>>>(out, 333, 75);
    return cudaGetLastError();
  });
  std::printf("%d\n", expected[1]);
)";

class Launchers {
 public:
  Launchers() {
    folder_.write("weigh.cu", kWeighSource);
    KernelJob job = job_of("", "weigh", {"i32[150*19*3]=0", "i32=150", "i32=19"});
    job.source = folder_.path() / "weigh.cu";
    job.extent = {150, 19, 3, 3};
    const Problem problem{.main = build_kernel(job, {}, {})};
    VariantSpace space(problem, {}, &job);
    const std::array<Variant, 7> variants{
        {{},
         {Coarsening::adjacent, 0, 4, BlockOrder::exchange_xz},
         {Coarsening::strided, 1, 3, BlockOrder::strips},
         {Coarsening::unrolled, 1, 4, BlockOrder::rows, 32},
         {.remap = Remap{{32, 2, 1}, {64, 4, 1}}},
         {Coarsening::strided, 0, 2, BlockOrder::exchange_xy, 0, 0, 0, 0, Remap{{32, 2, 1}, {8, 8, 2}}},
         {.resident_blocks = 1, .extra_shared_bytes = 50000, .carveout_percent = 50}}};
    for (int number = 0; const Variant& variant : variants) {
      const Config config = Config(Shape{32, 2, 1}).with(variant);
      space.build({&config, 1});
      const std::string name = fmt::format("v{}", number++);
      VariantOffer offer = space.offer(config, 1, 2);
      // The program breaks this, so that launcher must fall back.
      if (variant.order == BlockOrder::exchange_xz)
        offer.verdict = LaunchVerdict::by(std::make_shared<Proof>(Proof{
            {assume::InRange{{.argument = 1, .bytes = 4}, 1, 200}}, true, Extent{1 << 20, 1 << 20, 64}}));
      headers_ += launcher_code(offer, name);
      checks_ += fmt::format("  CHECK_VARIANT({})\n", name);
    }
  }

  ProcessResult build_program() const { return nvcc(std::string(kWeighProgram) + checks_ + "}\n"); }
  ProcessResult nvcc(const std::string& code) const {
    folder_.write("main.cu", std::string(kWeighSource) + headers_ + code);
    return run_process(
        {"nvcc", "main.cu", "-o", "main", "-Wno-deprecated-gpu-targets", "-Xcompiler=-Wall,-Wextra"},
        folder_.path());
  }
  ProcessResult run() const { return run_process({folder_.path() / "main"}); }

 private:
  Scratch folder_;
  std::string headers_;
  std::string checks_;
};

TEST_CASE("A launcher compiles, but not with arguments of other sizes than the kernel's") {
  const Launchers launchers;
  const ProcessResult built = launchers.build_program();
  INFO(built.err);
  CHECK(built.err.empty());
  CHECK(built.status == 0);
  const ProcessResult wrong =
      launchers.nvcc("int main() { v1::variant::launch(dim3(1), 0, nullptr, (int*)nullptr, 1L, 1); }");
  CHECK(wrong.status != 0);
  CHECK(wrong.err.find("sizes in bytes: 8, 4, 4") != std::string::npos);
}

TEST_CASE("A launcher runs its variant only where the grid fits and the assumptions hold") {
  const Launchers launchers;
  const ProcessResult built = launchers.nvcc(R"(
#include <cstdio>
#define SHOW(name, grid, nx) std::printf("%d", name::variant::applies(dim3 grid, (int*)nullptr, nx, 1))
int main() {
  SHOW(v1, (11, 38, 3), 200), SHOW(v1, (11, 38, 3), 201), SHOW(v1, (1, 1, 65), 200);
  SHOW(v4, (1 << 26, 1, 1), 1), SHOW(v4, (1 << 27, 1, 1), 1);
  SHOW(v5, (32767, 1, 1), 1), SHOW(v5, (32768, 1, 1), 1);
})");
  INFO(built.err);
  REQUIRE(built.status == 0);
  CHECK(launchers.run().out == "1001010");
}

TEST_CASE("A launcher computes what the kernel does, once its variables are set", "[gpu]") {
  const Launchers launchers;
  REQUIRE(launchers.build_program().status == 0);
  CHECK(launchers.run().out == "3818\n");
}

/// With a launcher, `own`, for a kernel that has a variable of each kind.
class VariableLauncher {
 public:
  VariableLauncher() {
    const KernelJob job = job_of(folder_.write("k.cu",
                                               "__managed__ int both;\n__device__ int plain;\n__global__ "
                                               "void k(int step) { both += step * plain; }"),
                                 "k", {"i32=1"});
    const Problem problem{.main = build_kernel(job, {}, {})};
    offer = {.config = Shape{1, 1, 1}, .code = problem.main};
  }

  std::string run(std::string_view before, std::string_view code) const {
    folder_.write("main.cu",
                  fmt::format("#include <cstdio>\n{}{}{}", before, launcher_code(offer, "own"), code));
    output_of(run_process({"nvcc", "main.cu", "-o", "main"}, folder_.path()));
    return run_process({folder_.path() / "main"}).out;
  }

  VariantOffer offer;

 private:
  Scratch folder_;
};

TEST_CASE("A launcher names the driver that its PTX needs") {
  VariantOffer offer = VariableLauncher().offer;
  std::string& ptx = offer.code.kernel.ptx;
  for (const auto& [isa, release] :
       {std::pair{"7.8", "12.8"}, {"8.7", "12.8"}, {"8.8", "12.9"}, {"9.0", "13.0"}, {"9.2", "13.2"}}) {
    ptx.replace(ptx.find(".version "), std::string_view(".version 9.0").size(),
                fmt::format(".version {}", isa));
    CHECK_THAT(launcher_code(offer, "own"),
               contains(fmt::format("PTX {}, so the driver must support CUDA {} or", isa, release)));
  }
}

TEST_CASE("A launcher asks the runtime for a managed variable as such") {
  CHECK(
      VariableLauncher().run(
          R"(
#define cudaLibraryLoadData(...) cudaSuccess
#define cudaLibraryGetKernel(...) cudaSuccess
#define cudaLibraryGetGlobal(address, bytes, library, name) (std::printf("global %s\n", name), cudaSuccess)
#define cudaLibraryGetManaged(address, bytes, library, name) (std::printf("managed %s\n", name), cudaSuccess)
)",
          R"(int main() { void* at; own::variant::variable("both", &at); own::variant::variable("plain", &at); })") ==
      "managed both\nglobal plain\n");
}

TEST_CASE("A launcher's managed variable is read and written by the host", "[gpu]") {
  CHECK(VariableLauncher().run("", R"(
int main() {
  int *both, *plain, three = 3;
  if (own::variant::variable("both", (void**)&both) || own::variant::variable("plain", (void**)&plain)) return 1;
  cudaMemcpy(plain, &three, 4, cudaMemcpyHostToDevice);
  *both = 1;
  own::variant::launch(1, 0, nullptr, 2);
  cudaDeviceSynchronize();
  std::printf("%d", *both);
})") == "7");
}

constexpr std::string_view kPickSource = R"(
struct Table { const int* in; short shift; unsigned rows; };
extern "C" __global__ void pick(int* out, Table table, long long step, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const int* pair = table.in + 2 * (i % table.rows);
  out[2 * i] = pair[0] + (i * 9000000001LL) / step;
  out[2 * i + 1] = pair[1] + i / table.shift;
}
)";

/// The runtime is replaced, so that the program prints which entry is launched, and how.
constexpr std::string_view kPrintingRuntime = R"(
#include <cstdio>
#include <cstring>
#define cudaLibraryLoadData(...) cudaSuccess
#define cudaLibraryGetKernel(kernel, library, name) (*kernel = (cudaKernel_t)name, cudaSuccess)
#define cudaLaunchKernel(kernel, grid, block, ...) \
  (std::printf("%s %u of %u\n", (const char*)kernel, grid.x, block.x), cudaSuccess)
)";

/// Launchers for blocks of 64, specialised to all that the arguments tell.
class SpecialisedLaunchers {
 public:
  SpecialisedLaunchers() {
    folder_.write("pick.cu", kPickSource);
    KernelJob job = job_of(folder_.path() / "pick.cu", "pick",
                           {"i32[2048]", "{i32[2048],i16=-3,u32=4000000000}", "i64=-5000000000", "i32=1000"});
    job.extent = {1000, 1, 1, 1};
    Problem problem{.main = build_kernel(job, {}, {})};
    const Config plain = Shape{64, 1, 1};
    problem.reference = plain;
    VariantSpace space(problem, {}, &job);
    const auto add = [&](const std::string& name, Variant variant, bool is_proved = true) {
      if (variant.specialised)
        variant.specialised = known_arguments(space.rewriter(plain).code(), resolve(problem, plain), {}).all;
      const Config config = plain.with(variant);
      REQUIRE(space.build({&config, 1}).size() == 1);
      VariantOffer offer = space.offer(config, 1, 2);
      if (!is_proved) offer.verdict = {.kind = LaunchVerdict::Kind::tested};
      headers_ += launcher_code(offer, name);
    };
    add("alone", {.specialised = Specialisation{}});
    add("tested", {.specialised = Specialisation{}}, false);
    add("remapped", {.remap = Remap{plain.block, {256, 1, 1}}, .specialised = Specialisation{}});
    add("both", {.specialised = Specialisation{}, .hints = {.prefetches = true}});
    add("prefetched", {.hints = {.prefetches = true}});
  }

  std::string run(std::string_view before, const std::string& code) const {
    folder_.write("main.cu", fmt::format("{}{}{}{}", kPickSource, before, headers_, code));
    output_of(run_process({"nvcc", "main.cu", "-o", "main", "-Wno-deprecated-gpu-targets"}, folder_.path()));
    return run_process({folder_.path() / "main"}).out;
  }

  /// Whether each module, as the launcher holds it, assembles.
  bool assembles(const std::string& name) const {
    folder_.write("held.ptx",
                  run("#include <cstdio>\n",
                      fmt::format("int main() {{ std::puts({}::variant::detail::ptx()); }}", name)));
    return run_process({"nvcc", "-cubin", "-arch=sm_90", "held.ptx"}, folder_.path()).status == 0;
  }

 private:
  Scratch folder_;
  std::string headers_;
};

TEST_CASE("A launcher runs specialised code only with every value and alignment that is in it") {
  const SpecialisedLaunchers launchers;
  const std::string printed = launchers.run(kPrintingRuntime, R"(
#define GO(name, out, in, shift, rows, step, n) \
  std::printf("%d ", name::variant::applies(16, out, Table{in, shift, rows}, step, n)), \
  name::variant::launch(16, 0, nullptr, out, Table{in, shift, rows}, step, n)
int main() {
  int* const p = reinterpret_cast<int*>(1LL << 40);
  int* const q = p + 4096;
  const long long step = -5000000000;
  const unsigned rows = 4000000000;
  GO(alone, p, q, -3, rows, step, 1000);
  GO(alone, p + 4, q + 8, -3, rows, static_cast<unsigned long long>(step), 1000U);
  GO(alone, p + 2, q, -3, rows, step, 1000);
  GO(alone, p, q + 1, -3, rows, step, 1000);
  GO(alone, p, q, 253, rows, step, 1000);
  GO(alone, p, q, -3, rows + 1, step, 1000);
  GO(alone, p, q, -3, rows, step + (1LL << 32), 1000);
  GO(alone, p, q, -3, rows, step, 999);
  GO(tested, p, q, -3, rows, step, 1000);
  GO(tested, p, q, -3, rows, step, 999);
  GO(remapped, p, q, -3, rows, step, 1000);
  GO(remapped, p, q, -3, rows, step, 999);
  GO(both, p, q, -3, rows, step, 1000);
  GO(both, p, q, -3, rows, -step, 1000);
  GO(prefetched, p + 1, q, 1, 1, 1LL, 1);
  // `applies` converts integers as a call of the kernel would.
  const Table table{q, -3, rows};
  std::printf("%d%d%d\n", alone::variant::applies(16, p, table, step, 1000LL),
              alone::variant::applies(16, p, table, static_cast<int>(step), 1000),
              alone::variant::applies(16, p, table, step, 1000.5f));
})");
  CHECK(printed ==
        "1 pick 16 of 64\n"
        "1 pick 16 of 64\n"
        "0 ub_as_written 16 of 64\n"
        "0 ub_as_written 16 of 64\n"
        "0 ub_as_written 16 of 64\n"
        "0 ub_as_written 16 of 64\n"
        "0 ub_as_written 16 of 64\n"
        "0 ub_as_written 16 of 64\n"
        "1 pick 16 of 64\n"
        "0 ub_as_written 16 of 64\n"
        "1 pick 4 of 256\n"
        "0 ub_general 4 of 256\n"
        "1 pick 16 of 64\n"
        "0 ub_general 16 of 64\n"
        "1 pick 16 of 64\n"
        "100\n");
  CHECK(launchers.assembles("remapped"));
}

TEST_CASE("A specialised launcher computes what the kernel does, at its values and at others", "[gpu]") {
  const std::string printed = SpecialisedLaunchers().run("", R"(
#include <cstdio>
#include <vector>
int *out, *in;
template <class Launch>
std::vector<int> run(Launch launch) {
  std::vector<int> result(4096);
  cudaMemset(out, 0, 4 * result.size());
  if (launch() != cudaSuccess || cudaMemcpy(result.data(), out, 4 * result.size(), cudaMemcpyDeviceToHost) != cudaSuccess)
    std::puts("failed");
  return result;
}
#define SAME(name) \
  if (run([&] { return name::variant::launch(16, 0, nullptr, to, table, step, n); }) != expected) std::puts(#name " differs");
void compare(int* to, Table table, long long step, int n) {
  const std::vector<int> expected = run([&] {
    pick<<<16, 64>>>(to, table, step, n);
    return cudaGetLastError();
  });
  SAME(alone) SAME(tested) SAME(remapped) SAME(both) SAME(prefetched)
  std::printf("%d", alone::variant::applies(16, to, table, step, n));
}
int main() {
  std::vector<int> numbers(4096);
  for (int at = 0; at < 4096; ++at) numbers[at] = at * at;
  cudaMalloc(&out, 4 * 4096);
  cudaMalloc(&in, 4 * 4096);
  cudaMemcpy(in, numbers.data(), 4 * 4096, cudaMemcpyHostToDevice);
  compare(out, {in, -3, 4000000000}, -5000000000, 1000);
  compare(out + 1, {in, -3, 4000000000}, -5000000000, 1000);
  compare(out, {in + 1, -3, 4000000000}, -5000000000, 1000);
  compare(out, {in, 3, 4000000000}, -5000000000, 1000);
  compare(out, {in, -3, 7}, -5000000000, 1000);
  compare(out, {in, -3, 4000000000}, -705032704, 1000);
  compare(out, {in, -3, 4000000000}, -5000000000, 1024);
})");
  CHECK(printed == "1000000");
}

}  // namespace
}  // namespace ubench::test
