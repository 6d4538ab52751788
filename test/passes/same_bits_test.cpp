// What keeps a rewrite from changing bits: pinned products, and no code that uses what it has not set.

#include "test/support/catch.hpp"
#include "test/support/variant_cases.hpp"
#include "ubench/base/scratch.hpp"
#include "ubench/compile/machine_arithmetic.hpp"
#include "ubench/kernel/pinned_code.hpp"
#include "ubench/kernel/variant_space.hpp"
#include "ubench/messages/no_variant.hpp"
#include "ubench/search/recommend.hpp"

namespace ubench::test {
namespace {

const Extent kSmallPlane{64, 64, 1, 2};

std::ptrdiff_t count_fused(const ptx::Function& function) {
  return std::ranges::count(function.instructions, ptx::Opcode::fma, &ptx::Instruction::opcode);
}

TEST_CASE("Pinned code assembles to the original's very machine code") {
  const std::string name = GENERATE(from_range(kFusingKernels));
  INFO(name);
  const BuiltKernel original = build_kernel(fusion_case(name, kSmallPlane), {}, {});
  const Rewriter rewriter(original.kernel.ptx, original.kernel.entry);
  REQUIRE(leaves_fusion_open(rewriter.code().function()));
  const std::optional<ptx::Function> pinned = pinned_code(original, rewriter, {}, {});
  REQUIRE(pinned);
  CHECK_FALSE(leaves_fusion_open(*pinned));
  if (name == "across_call") {
    CHECK(count_fused(*pinned) == 0);  // Inlined, it has other machine code.
    return;
  }
  Kernel kernel = original.kernel;
  kernel.ptx = rewriter.ptx({}, &*pinned);
  CHECK(machine_words(assemble_kernel(kernel, name, rewriter.target(), {}, {}).image, name) ==
        machine_words(original.image, name));
}

TEST_CASE("Unrolled code leaves ptxas no choice, and nothing is fused that ptxas was told not to") {
  const std::vector<std::string> options = GENERATE(Specs{}, Specs{"fmad=false"});
  const Scratch folder;
  KernelJob job = fusion_case("columns_first", kSmallPlane);
  job.source = folder.write("fusion.ptx", load_kernel(job, {}).ptx);
  job.nvcc_options = options;
  const Problem problem{.main = build_kernel(job, {}, {})};
  VariantSpace space(problem, {}, &job);
  const Config config = Config(Shape{8, 8, 1}).with({Coarsening::unrolled, 1, 4});
  REQUIRE(space.build({&config, 1}).size() == 1);
  const Kernel& code = space.built(config)->kernel;
  const auto info = kernel_info(code.ptx, code.entry);
  CHECK_FALSE(leaves_fusion_open(info->function()));
  CHECK(count_fused(info->function()) == (options.empty() ? 5 : 0));
}

TEST_CASE("Code whose fused products cannot be told is not rewritten") {
  const Problem problem{.main = build_kernel(fusion_case("fast_quotient", kSmallPlane), {}, {})};
  VariantSpace space(problem, {}, nullptr);
  const Config config = Config(Shape{8, 8, 1}).with({Coarsening::adjacent, 1, 4});
  CHECK(space.build({&config, 1}).empty());
  CHECK(space.obstacle(config.as_written()) == Diagnostic(NoVariant::fusion_not_known));
}

TEST_CASE("There is no edit where a product could leave the loop") {
  const Kernel kernel = load_kernel(fusion_case("one_product", kSmallPlane), {});
  const auto info = kernel_info(kernel.ptx, kernel.entry);
  CHECK(edit_may_fuse_otherwise(*info, {Coarsening::adjacent, 0, 4}));
  CHECK_FALSE(edit_may_fuse_otherwise(*info, {Coarsening::adjacent, 1, 4}));
  CHECK_FALSE(edit_may_fuse_otherwise(*info, {.remap = Remap{{8, 8, 1}, {32, 8, 1}}}));
}

TEST_CASE("A kernel that may use what it has not set gets no other code") {
  const Scratch folder;
  folder.write("unset.cu", R"(
#define KERNEL(name) extern "C" __global__ void name(float* out, const float* in, int n)
KERNEL(label) { float last; for (int k = 0; k < n; ++k) if (in[k] < threadIdx.x) last = k; out[threadIdx.x] = last; }
KERNEL(set_on_other_test) { float x; if (in[0] > 0) x = in[threadIdx.x]; __syncthreads(); if (n > 0) out[threadIdx.x] = x; }
KERNEL(set_on_earlier_trip) {
  float x;
  for (int k = 0; k < n; ++k) { const bool has = in[k] > 0; if (has && k % 3 == 0) x = in[k + 1]; __syncthreads(); if (has) out[k] = x; }
}
KERNEL(set_on_same_test) { float x; const bool has = in[0] > threadIdx.x; if (has) x = in[threadIdx.x]; __syncthreads(); if (has) out[threadIdx.x] = x; }
KERNEL(set_with_flag) {
  int at;
  int is_halo = threadIdx.x < 20;
  if (is_halo) { at = static_cast<int>(in[threadIdx.x]); is_halo = at < n; }
  for (int k = 0; k < n; ++k) { __syncthreads(); if (is_halo) out[at += n] = k; }
}
KERNEL(part_filled) { float t[8]; for (int k = 0; k < 7; ++k) t[k] = in[k]; out[threadIdx.x] = t[n & 7]; }
KERNEL(filled_by_data) { float t[8]; for (int k = 0; k < n; ++k) t[k & 7] = in[k]; out[threadIdx.x] = t[threadIdx.x & 7]; }
KERNEL(second_unfilled) {
  float t[8], u[8];
  for (int k = 0; k < 8; ++k) t[k] = in[k];
  u[n & 7] = sinf(in[9]);
  out[threadIdx.x] = t[n & 7] + u[threadIdx.x & 7];
}
KERNEL(filled) { float t[8]; for (int k = 0; k < 8; ++k) t[k] = in[k]; out[threadIdx.x] = t[n & 7] + sinf(in[9]); }
KERNEL(filled_by_count) {
  float t[64];
  for (int k = 0; k <= n; ++k) t[k] = in[k] * threadIdx.x;
  for (int k = n; k >= 0; --k) out[threadIdx.x] += t[k];
}
KERNEL(sines) { out[threadIdx.x] = sin(static_cast<double>(in[0])) + tanf(in[1]); })");
  const auto [name, is_unset] = GENERATE(table<std::string, bool>({{"label", true},
                                                                   {"set_on_other_test", true},
                                                                   {"set_on_earlier_trip", true},
                                                                   {"set_on_same_test", false},
                                                                   {"set_with_flag", false},
                                                                   {"part_filled", true},
                                                                   {"filled_by_data", true},
                                                                   {"second_unfilled", true},
                                                                   {"filled", false},
                                                                   {"filled_by_count", false},
                                                                   {"sines", false}}));
  INFO(name);
  const Kernel kernel =
      load_kernel(job_of(folder.path() / "unset.cu", name, {"f32[64]", "f32[64]", "i32=3"}), {});
  const Rewriter rewriter(kernel.ptx, kernel.entry);
  CHECK((rewriter.hazards().against_rewriting.value_or(Code::other).code == NoVariant::reads_unset_value) ==
        is_unset);
  CHECK(rewriter.allows({.max_registers = 32}, {64}) != is_unset);
  CHECK(rewriter.allows({.resident_blocks = 2}, {64}));
}

}  // namespace
}  // namespace ubench::test
