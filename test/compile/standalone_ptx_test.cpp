#include "ubench/compile/standalone_ptx.hpp"

#include "test/support/catch.hpp"
#include "test/support/jobs.hpp"
#include "ubench/compile/nvcc.hpp"

namespace ubench::test {
namespace {

TEST_CASE("Standalone PTX gets the registers that the options gave it") {
  const std::string bounds = GENERATE("", "__launch_bounds__(64)", "__maxnreg__(72)");
  const Specs options{"maxrregcount=32", "maxrregcount=40"};
  const std::string source = "extern \"C\" __global__ void " + bounds + R"( k(float* a) {
      float v[80], sum = 0, total = 0;
      _Pragma("unroll") for (int j = 0; j < 80; ++j) sum += v[j] = a[threadIdx.x + 64 * j];
      _Pragma("unroll") for (int j = 0; j < 80; ++j) total += v[j] * (v[79 - j] - sum);
      a[threadIdx.x] = total; })";
  const std::string ptx = compile_to_ptx({"k", source, {}, options}, 90);
  const int registers = assemble("k", ptx, "sm_90", options).resources.registers;
  CHECK((registers == 40) == bounds.empty());
  CHECK(assemble("k", standalone_ptx(ptx, "k", options), "sm_90", {}).resources.registers == registers);
}

TEST_CASE("With fmad=false, standalone PTX names each rounding, so that nothing is fused") {
  const std::string code =
      "mul.ftz.f32 a,b,c; add.f64 a,b,c; sub.f16x2 a,b,c; add.rz.f32 a,b,c; add.s32 a,b,c; // mul.f32\n";
  CHECK(standalone_ptx(code, "k", {"fmad=false"}) ==
        "mul.rn.ftz.f32 a,b,c; add.rn.f64 a,b,c; sub.rn.f16x2 a,b,c; add.rz.f32 a,b,c; add.s32 a,b,c; // "
        "mul.f32\n");
  CHECK(standalone_ptx(code, "k", {"fmad=false", "fmad=true"}) == code);
}

}  // namespace
}  // namespace ubench::test
