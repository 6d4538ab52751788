// Interprets kernels whole, as written and as rewritten, and compares all that they leave in memory.

#include <fmt/core.h>

#include <random>

#include "reports/variant_text.hpp"
#include "test/support/catch.hpp"
#include "test/support/variant_cases.hpp"
#include "test/support/whole_launch.hpp"
#include "ubench/base/files.hpp"
#include "ubench/base/scratch.hpp"
#include "ubench/kernel/variant_space.hpp"
#include "ubench/kernel/wrapped_body.hpp"
#include "ubench/messages/no_variant.hpp"
#include "ubench/model/bundled.hpp"
#include "ubench/search/recommend.hpp"
#include "ubench/verify/run_blocks.hpp"

namespace ubench::test {
namespace {

struct Outcome {
  std::map<std::uint64_t, std::uint64_t> memory;
  Faults faults;
};

Outcome run_whole(Kernel kernel, const Config& config, const Specs& extra_arguments = {}) {
  for (const std::string& spec : extra_arguments) kernel.arguments.push_back(parse_argument(spec));
  const Launch launch = resolve(kernel, config);
  const Effects effects = WholeLaunch(kernel, launch.grid, launch.block, launch.shared_bytes).effects;
  INFO(to_string(effects.stopped.value_or(Diagnostic(Code::other, ""))));
  REQUIRE_FALSE(effects.stopped);
  Outcome outcome{.faults = effects.faults};
  for (const Effects::Store& store : effects.stores) outcome.memory[store.address] = store.bits;
  return outcome;
}

void check_same(const Outcome& found, const Outcome& expected) {
  const bool writes_the_same = found.memory == expected.memory;
  CHECK(found.memory.size() == expected.memory.size());
  CHECK(writes_the_same);
  const std::optional<Diagnostic> fault = new_fault(found.faults, expected.faults);
  INFO(to_string(fault.value_or(Diagnostic(Code::other, ""))));
  CHECK_FALSE(fault);
}

Outcome run_variant(Kernel kernel, const std::string& ptx, const Config& config) {
  kernel.ptx = ptx;
  Specs words;
  for (const std::uint32_t word :
       extra_arguments(config.settings.variant, resolve(kernel, config).kernel_grid))
    words.push_back("u32=" + std::to_string(word));
  return run_whole(kernel, config, words);
}

Variant some_variant(Coarsening how, int axis, std::mt19937& random) {
  const int factor = how == Coarsening::unrolled ? 4 >> axis / 2 : 2 + static_cast<int>(random() % 3);
  if (how == Coarsening::none) return {.order = static_cast<BlockOrder>(1 + random() % 4)};
  return {how, axis, factor, axis == 1 ? BlockOrder::strips : static_cast<BlockOrder>(random() % 5)};
}

TEST_CASE("A rewritten kernel writes what it did, on grids that the factor does not divide") {
  const std::string name = GENERATE(from_range(kRewritableKernels));
  std::mt19937 random(static_cast<unsigned>(name.size()));
  const Shape block = name == "first_warp_sums" ? Shape{64, 1, 1}
                      : name == "warp_sum"      ? Shape{16, 4, 1}
                                                : Shape{12, 3, 1};
  const Extent extent{5 * block.x - 1 - static_cast<int>(random() % 9), 10 * block.y - 1, 3, 3};
  const Problem problem{.main = build_kernel(variant_case(name, extent), {}, block)};
  const Kernel& kernel = problem.kernel();
  const Rewriter rewriter(kernel.ptx, kernel.entry);
  INFO(name);
  const Outcome expected = run_whole(kernel, block);
  REQUIRE_FALSE(expected.memory.empty());
  std::vector<Config> configs;
  for (const Coarsening how :
       {Coarsening::none, Coarsening::adjacent, Coarsening::strided, Coarsening::unrolled}) {
    for (int axis = 0; axis < 3; ++axis) {
      const Variant variant = some_variant(how, axis, random);
      const Config config = Config(block).with(variant);
      INFO(name << " at " << to_string(config, 3));
      if (how == Coarsening::unrolled && rewriter.hazards().trip_end != TripEnd::nothing) {
        CHECK_FALSE(rewriter.allows(variant, block));
        continue;
      }
      REQUIRE(rewriter.allows(variant, block));
      check_same(run_variant(kernel, rewriter.ptx(variant), config), expected);
      if (axis == 1) configs.push_back(config);
    }
  }
  CHECK(VariantSpace(problem, {}, nullptr).build(configs) == configs);
}

TEST_CASE(
    "A remapped kernel writes what it did, alone and with other changes, unless its threads cooperate") {
  const std::string name = GENERATE(from_range(kRewritableKernels));
  std::mt19937 random(static_cast<unsigned>(name.size()));
  const Shape shipped = std::array{Shape{8, 1, 1}, Shape{16, 4, 1}, Shape{12, 3, 2}}.at(name.size() % 3);
  const Extent extent{4 * shipped.x - 3, 9 * shipped.y + 1, 2, 3};
  const Kernel kernel = load_kernel(variant_case(name, extent), {});
  const Rewriter rewriter(kernel.ptx, kernel.entry);
  const Remap remap{shipped,
                    {std::array{5, 32, 8}.at(random() % 3), 1 + static_cast<int>(random() % 2),
                     1 + static_cast<int>(random() % 3)}};
  INFO(name);
  REQUIRE(rewriter.allows({.remap = remap}, remap.block) ==
          (rewriter.hazards().trip_end == TripEnd::nothing));
  if (rewriter.hazards().trip_end != TripEnd::nothing) return;
  // The others have no `threadIdx.z`, so the threads of a column would race.
  const Shape seen = name == "reads_all_indices" ? shipped : Shape{shipped.x, shipped.y, 1};
  const Outcome expected = run_whole(kernel, seen);
  std::vector<Variant> variants{{}, some_variant(Coarsening::none, 0, random)};
  for (const Coarsening how : {Coarsening::adjacent, Coarsening::strided, Coarsening::unrolled}) {
    variants.push_back(some_variant(how, 1, random));
    variants.push_back(some_variant(how, 2 * static_cast<int>(random() % 2), random));
  }
  for (Variant& variant : variants) {
    variant.remap = Remap{seen, remap.block};
    const Config config = Config(seen).with(variant);
    INFO(to_string(config, 3));
    REQUIRE(rewriter.allows(variant, config.block));
    check_same(run_variant(kernel, rewriter.ptx(variant.code()), config), expected);
  }
}

TEST_CASE("Remaps share their code only where it is the same, with or without a lock step to guard") {
  const Kernel kernel = load_kernel(variant_case(*std::begin(kRewritableKernels), {256, 64, 1, 2}), {});
  const Rewriter rewriter(kernel.ptx, kernel.entry);
  std::map<Variant, std::string> by_code;
  for (const Shape block : {Shape{16, 16}, Shape{64, 4}, Shape{8, 32}, Shape{128, 2}}) {
    const Variant variant{.coarsening = Coarsening::adjacent, .factor = 2, .remap = Remap{{32, 8}, block}};
    const std::string ptx = rewriter.ptx(variant);
    const bool is_the_same = by_code.try_emplace(variant.code(), ptx).first->second == ptx;
    CHECK(is_the_same);
  }
  CHECK(by_code.size() == 2);
}

TEST_CASE("A kernel writes what it did when it is specialised, and as other changes are added to that") {
  const std::string name = GENERATE(from_range(kRewritableKernels));
  const Shape block = name == "first_warp_sums" ? Shape{64, 1, 1} : Shape{16, 4, 1};
  KernelJob job = variant_case(name, {3 * block.x - 5, 5 * block.y - 1, 2, 3});
  job.context = {.keep_steady = [](Specialisation&) {}, .large_buffer_bytes = 0};
  const Problem problem{.main = build_kernel(job, {}, block)};
  const Outcome expected = run_whole(problem.kernel(), block);
  VariantSpace space(problem, load_model("h100").device.limits, &job);
  Config config = Config(block).with(name.size() % 2 == 0 ? Variant{Coarsening::adjacent, 0, 2} : Variant{});
  for (const Transform* transform : {&kSpecialise, &kAlternate, &kStream, &kPrefetch, &kOverlap}) {
    const std::vector<Config> more = space.variants_of(config, std::array{transform});
    INFO(name << " with " << transform->name);
    if (transform == &kStream && more.empty()) continue;  // Its buffers are reached through calls.
    REQUIRE_FALSE(more.empty());
    config = more.back();
    check_same(run_variant(problem.kernel(), space.rewriter(config).ptx(config.settings.variant), config),
               expected);
  }
  CHECK(space.build({&config, 1}).size() == 1);
}

TEST_CASE("A remapped kernel loses the bounds of its block, and a grid that would overflow is refused") {
  const Scratch folder;
  folder.write("tied.cu",
               "__global__ void __launch_bounds__(32) k(int* p) { p[blockIdx.x * 32 + threadIdx.x] = 1; }");
  const Problem problem{.main = build_kernel(job_of(folder.path() / "tied.cu", "k", {"i32[64]"}), {}, {})};
  const Variant variant{.remap = Remap{{32}, {256}}};
  const Config config = Config(Shape{32}).with(variant);
  VariantSpace space(problem, {}, nullptr);
  REQUIRE(space.build({&config, 1}).size() == 1);
  CHECK(space.built(config)->kernel.ptx.find(".maxntid") == std::string::npos);
  CHECK(launched_grid(variant, {1 << 26, 1, 1}) == Grid{1 << 23, 1, 1});
  CHECK(check_grid({}, launched_grid(variant, {1 << 27, 1, 1})));
}

TEST_CASE("Without its barrier between trips, a coarsened tile is caught racing") {
  const Shape block{32, 2, 1};
  const Kernel kernel = load_kernel(variant_case("shared_tile", {128, 2, 1, 3}), {});
  const Variant variant{Coarsening::adjacent, 0, 2};
  std::string ptx = Rewriter(kernel.ptx, kernel.entry).ptx(variant);
  ptx.erase(ptx.rfind("bar.sync 0;"), std::string_view("bar.sync 0;").size());
  CHECK(new_fault(run_variant(kernel, ptx, Config(block).with(variant)).faults,
                  run_whole(kernel, block).faults));
}

TEST_CASE("What depends on co-residency or on lanes that exit is left alone") {
  const auto [name, code, has_others] =
      GENERATE(table<std::string, Code, bool>({{"spins", NoVariant::blocks_may_wait, false},
                                               {"spins_through_shared", NoVariant::blocks_may_wait, false},
                                               {"locks_by_version", NoVariant::blocks_may_wait, false},
                                               {"locks_by_retrying", NoVariant::blocks_may_wait, false},
                                               {"in_clusters", NoVariant::uses_clusters, false},
                                               {"shuffles_after_return", NoVariant::warp_needs_exits, true},
                                               {"named_barrier", NoVariant::named_barriers, true}}));
  INFO(name);
  const Problem problem{.main = build_kernel(variant_case(name, {4096, 64, 1, 2}), {}, {})};
  VariantSpace space(problem, {}, nullptr);
  const Config config = Shape{64, 1, 1};
  CHECK(space.obstacle(config).value_or(Code::other).code == code);
  const std::vector<Config> variants = space.variants_of(config);
  CHECK(variants.empty() != has_others);
  for (const Config& variant : variants) CHECK(variant.settings.variant.coarsening == Coarsening::none);
}

TEST_CASE("A grid-wide barrier is left alone") {
  const Scratch folder;
  folder.write("grid.cu",
               "#include <cooperative_groups.h>\n"
               "__global__ void k(int* p) { ++p[blockIdx.x]; cooperative_groups::this_grid().sync(); "
               "p[threadIdx.x] = 0; }");
  const Kernel kernel = load_kernel(job_of(folder.path() / "grid.cu", "k", {"i32[64]"}), {});
  CHECK(Rewriter(kernel.ptx, kernel.entry).hazards().against_all.value_or(Code::other).code ==
        NoVariant::blocks_cooperate);
}

TEST_CASE("Warps that leave together may be coarsened only where each lies in one row") {
  const Kernel kernel = load_kernel(variant_case("first_warp_sums", {256, 8, 1, 2}), {});
  const Rewriter rewriter(kernel.ptx, kernel.entry);
  CHECK(rewriter.allows({Coarsening::adjacent, 0, 2}, {64, 2, 1}));
  CHECK_FALSE(rewriter.allows({Coarsening::adjacent, 0, 2}, {48, 2, 1}));
}

TEST_CASE("Unrolling issues every copy's loads before the first store, and shares what the copies share") {
  const Kernel kernel = load_kernel(variant_case("stencil", {256, 8, 1, 2}), {});
  const std::string ptx = Rewriter(kernel.ptx, kernel.entry).ptx({Coarsening::unrolled, 0, 4});
  int loads = 0;
  for (std::size_t at = 0; (at = ptx.find("ld.global", at + 1)) < ptx.find("st.global");) ++loads;
  CHECK(loads == 3 * 4 + 1);
}

TEST_CASE("A register cap reaches ptxas, past launch bounds") {
  const Scratch folder;
  folder.write(
      "wide.cu",
      "__global__ void __launch_bounds__(64, 1) k(float* p) { float v[60];\n#pragma unroll\n"
      "for (int i = 0; i < 60; ++i) v[i] = p[i * 64 + threadIdx.x]; __syncthreads();\n#pragma unroll\n"
      "for (int i = 0; i < 60; ++i) p[i * 65 + threadIdx.x] = v[i]; }");
  const Problem problem{.main = build_kernel(job_of(folder.path() / "wide.cu", "k", {"f32[4096]"}), {}, {})};
  REQUIRE(problem.kernel().resources.registers > 56);
  VariantSpace space(problem, {}, nullptr);
  const std::array capped{Config(Shape{64, 1, 1}).with({.max_registers = 40})};
  REQUIRE(space.build(capped).size() == 1);
  CHECK(space.built(capped[0])->kernel.resources.registers <= 40);
}

TEST_CASE("The pasted edit, compiled by nvcc, writes what the kernel did") {
  const auto [name, variant] = GENERATE(table<std::string, Variant>(
      {{"moves_parameters", {Coarsening::adjacent, 1, 3, BlockOrder::strips}},
       {"reads_grid", {Coarsening::strided, 1, 3, BlockOrder::strips}},
       {"stencil", {Coarsening::strided, 0, 2, BlockOrder::exchange_xz, 32}},
       {"stencil", {.order = BlockOrder::exchange_xy}},
       {"reads_grid", {.remap = Remap{{32, 2, 1}, {5, 7, 2}}}},
       {"moves_parameters",
        {Coarsening::strided, 1, 2, BlockOrder::strips, 0, 0, 0, 0, Remap{{32, 2, 1}, {64, 1, 1}}}},
       {"shared_tile", {Coarsening::adjacent, 2, 2}}}));
  const Config config = Config(Shape{32, 2, 1}).with(variant);
  INFO(name << " at " << to_string(config, 3));
  KernelJob job = variant_case(name, {150, 19, 3, 3});
  const Problem problem{.main = build_kernel(job, {}, {})};
  VariantSpace space(problem, {}, &job);
  space.build({&config, 1});
  const VariantEdit edit = variant_edit(space.offer(config, 1, 2));

  std::string source = read_file(job.source);
  const std::string head = "KERNEL(" + name + ") {";
  source.insert(source.find("\n}", source.find(head)), edit.after_body);
  source.replace(source.find(head), head.size(),
                 edit.helper + "__global__ void " + edit.attribute +
                     " edited(int* out, const int* in, int nx, int ny, " + edit.parameter + ") {" +
                     edit.before_body);
  const Scratch folder;
  folder.write("edited.cu", source);
  const Grid grid = resolve(problem, config.as_written()).grid;
  job.source = folder.path() / "edited.cu";
  job.kernel = "edited";
  job.arguments.push_back(parse_argument(fmt::format("{{u32={},u32={},u32={}}}", grid.x, grid.y, grid.z)));
  check_same(run_whole(build_kernel(job, {}, {}).kernel, config),
             run_whole(problem.kernel(), config.as_written()));
}

TEST_CASE("No edit is given where the wrapped body would do something else") {
  const std::string kernel = "\n__global__ void k(int* p) { p[INDEX] = 1; }";
  const auto [source, code] = GENERATE_COPY(table<std::string, Code>({
      {"#define INDEX (blockIdx.x + gridDim.x)\n__device__ int unused() { return blockIdx.x; }" + kernel,
       Code::other},
      {"#define INDEX at()\n#define A B\n#define B blockIdx.x\n__device__ int at() { return A; }" + kernel,
       NoVariant::edit_misses_helpers},
      {"#define INDEX at()\n__device__ __forceinline__ int at() { dim3 g = gridDim; return g.x; }" + kernel,
       NoVariant::edit_misses_helpers},
      {"#define INDEX ([] { return blockIdx.x; }())" + kernel, NoVariant::edit_misses_helpers},
      {"#define INDEX ::blockIdx.x" + kernel, NoVariant::edit_misses_helpers},
      {"#include <cooperative_groups.h>\n#define INDEX "
       "cooperative_groups::this_thread_block().group_index().x" +
           kernel,
       NoVariant::edit_misses_helpers},
      {"__global__ void k(int& hits) { hits = blockIdx.x; }", NoVariant::edit_copies_reference},
  }));
  INFO(source);
  const Scratch folder;
  const KernelJob job = job_of(folder.write("k.cu", source), "k", {"i32[4096]"});
  CHECK(why_body_cannot_be_wrapped(job, {}, {}).value_or(Code::other).code == code);
}

TEST_CASE("A helper that reads threadIdx stands in the way of a remap's edit alone") {
  const Scratch folder;
  const KernelJob job = job_of(
      folder.write(
          "k.cu",
          "__device__ int at() { return threadIdx.x; }\n__global__ void k(int* p) { p[at()] = blockIdx.x; }"),
      "k", {"i32[4096]"});
  CHECK_FALSE(why_body_cannot_be_wrapped(job, {}, {}, false));
  CHECK(why_body_cannot_be_wrapped(job, {}, {}, true) ==
        Diagnostic(NoVariant::edit_misses_helpers, "threadIdx"));
}

}  // namespace
}  // namespace ubench::test
