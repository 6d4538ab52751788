#include "ubench/analysis/store_pattern.hpp"

#include "test/support/catch.hpp"
#include "ubench/compile/nvcc.hpp"
#include "ubench/kernel/general_proof.hpp"

namespace ubench::test {
namespace {

std::optional<ptx::StorePattern> pattern_of(const std::string& name) {
  static const std::string kPtx = compile_to_ptx({"patterns.cu", R"(
struct Field { size_t pitch; float* data; };
#define KERNEL(name, ...) extern "C" __global__ void name(float* out, const float* in, int n, Field f, float** table) { \
  const int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) { __VA_ARGS__; } }
KERNEL(stencil, out[i] = in[i] + in[i + n])
KERNEL(in_struct, f.data[i % n + i / n * f.pitch] = in[i])
KERNEL(updates, out[i] += in[i])
KERNEL(updates_in_loop, for (int k = i; k < n; k += gridDim.x * blockDim.x) out[k] += in[k])
KERNEL(stores_twice, out[i] = 0; out[i + n] = in[i])
KERNEL(counts, atomicAdd(out + (int)in[i], 1))
KERNEL(swaps, out[i] = __ldg(in + (i ^ 1)))
KERNEL(shifts, out[i] = out[i + n])
KERNEL(shifts_by_one, out[i] = out[i + 1])
KERNEL(compacts, out[atomicAdd((int*)f.data, 1)] = in[i])
KERNEL(follows_table, table[n][i] = in[i])
KERNEL(reads_through_table, out[i] = table[n][i])
KERNEL(chooses, (n & 1 ? out : f.data)[i] = out[i + 1]))"},
                                                 90);
  return ptx::find_store_pattern(*kernel_info(kPtx, name));
}

TEST_CASE("A kernel that loads what another thread may store has no store pattern") {
  CHECK(!pattern_of(
      GENERATE("shifts", "shifts_by_one", "compacts", "follows_table", "reads_through_table", "chooses")));
}

TEST_CASE("Only a buffer that is stored to once, and never loaded, is free of order") {
  const auto [name, is_free] = GENERATE(table<std::string, bool>({{"stencil", true},
                                                                  {"in_struct", true},
                                                                  {"updates", false},
                                                                  {"updates_in_loop", false},
                                                                  {"stores_twice", false},
                                                                  {"counts", false}}));
  INFO(name);
  const ptx::StorePattern pattern = pattern_of(name).value();
  CHECK(pattern.is_free_of_order == is_free);
  CHECK(pattern.written ==
        std::set{name == "in_struct" ? ArgumentField{3, {}, 8, 8} : ArgumentField{0, {}, 0, 8}});
  CHECK(pattern.accessed.contains({1, {}, 0, 8}));
}

TEST_CASE("A variant holds at any size if its warps keep their lock step, or no order can show") {
  const Variant looped{Coarsening::strided, 0, 4};
  const Variant unrolled{Coarsening::unrolled, 0, 4};
  const Proof sized{{assume::InRange{{2, "", 0, 4}, 64, 64}}};
  CHECK(proof_at_any_size({.max_registers = 32}, {}, nullptr).value().assumes.empty());
  CHECK(!proof_at_any_size(looped, {}, nullptr));
  CHECK(proof_at_any_size(looped, {}, &sized).value().assumes.empty());
  CHECK(proof_at_any_size(looped, pattern_of("updates"), nullptr).value().assumes ==
        std::vector<Assumption>{assume::Apart{{{0, "", 0, 8}}, {{{1, "", 0, 8}}}}});
  CHECK(!proof_at_any_size(unrolled, pattern_of("updates"), &sized));
  CHECK(!proof_at_any_size(unrolled, pattern_of("stencil"), nullptr));
  CHECK(proof_at_any_size(unrolled, pattern_of("stencil"), &sized));
  // In place, it is right only while the two lanes keep their lock step.
  CHECK(proof_at_any_size(looped, pattern_of("swaps"), &sized).value().assumes.empty());
  CHECK(proof_at_any_size(unrolled, pattern_of("swaps"), &sized).value().assumes.size() == 1);
}

}  // namespace
}  // namespace ubench::test
