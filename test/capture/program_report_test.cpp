// What is said of a program, from values that are made by hand.

#include "reports/program/program_report.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "reports/program/figure_text.hpp"
#include "reports/program/phrases.hpp"
#include "reports/program/source_edit.hpp"
#include "reports/table.hpp"
#include "test/support/catch.hpp"
#include "test/support/edit.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/base/scratch.hpp"
#include "ubench/gpu/metrics.hpp"
#include "ubench/messages/no_variant.hpp"
#include "ubench/messages/obstacle.hpp"
#include "ubench/model/bundled.hpp"
#include "ubench/tune/supervisor.hpp"

namespace ubench::test {
namespace {

KernelShare share_named(const std::string& name, const LaunchShape& shape = {{1000}, {64}},
                        double share = 1) {
  return {name,
          {.key = {.entry = name, .code_hash = {}, .device = {}, .shape = shape},
           .launches = 100,
           .time_us = 1e6 * share,
           .captures = {{"launch1.capture", 1, 1 << 20}},
           .resources = KernelResources{.registers = 64}},
          share};
}

/// As `tune` makes it of a captured launch whose threads cover `extent`.
VariantOffer offer_at(const Config& config, const Extent& extent, std::vector<std::string> rule = {}) {
  Kernel kernel;
  kernel.extent = extent;
  kernel.rule = {.grid = std::move(rule), .sms = 132};
  return {.config = config,
          .code = {kernel, {}},
          .time_us = 80,
          .gain = 1.25,
          .verdict = LaunchVerdict::by(std::make_shared<Proof>(Proof{.largest_extent = extent}))};
}

TunedKernel faster_at(const KernelShare& kernel, const Config& config) {
  const auto& [grid, block, shared_bytes] = kernel.group.key.shape;
  const VariantOffer offer = offer_at(config, {grid.x * block.x, 1, 1, 1});
  const PlanEntry entry{kernel.group.key, {}, {offer.launch().grid, config.block}, {}, {}, {}, {},
                        offer.gain};
  return {.kernel = kernel,
          .better = BetterLaunch{entry, offer.code.kernel, config, 100, 80, 1, offer.verdict},
          .was_timed = true,
          .source_change = SourceChange{offer, true}};
}

TunedKernel stopped_by(const KernelShare& kernel, const Diagnostic& obstacle) {
  return {.kernel = kernel, .obstacle = obstacle, .was_timed = obstacle.code == Obstacle::none_is_faster};
}

TunedProgram program_of(const std::vector<TunedKernel>& kernels) {
  TunedProgram program{{.folder = "out",
                        .command = {"./solver"},
                        .wall_s = 2,
                        .gpu_time_us = 1e6,
                        .processes = 1,
                        .idle_s = 0.25},
                       kernels};
  for (const TunedKernel& tuned : kernels) program.profile.kernels.push_back(tuned.kernel);
  return program;
}

std::size_t times_in(const std::string& text, std::string_view part) {
  std::size_t count = 0;
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string::npos; ++at) ++count;
  return count;
}

TEST_CASE("A short name tells what a launcher calls") {
  const auto [qualified, name] = GENERATE(table<std::string, std::string>({
      {"blur<float, 3>", "blur<float, 3>"},
      {"solver::detail::exchange_halo<solver::Field<double>, 3>", "exchange_halo<...>"},
      {"clover::par_ranged2d_kernel<viscosity_kernel(int, clover::Buffer2D<double>&)::{lambda(int, int)#1}>",
       "viscosity_kernel#1"},
      {"each<main::{lambda(int)#2}>", "main#2"},
      {"each<Solver<double>::step(int) const::{lambda(int)#12}>", "step#12"},
      {"each<__nv_hdl_wrapper_t<false, false, false, __nv_dl_tag<void (*)(int, B<double>&), "
       "&(viscosity_kernel(int, B<double>&)), 3u>, void (int, int), B<double> > >",
       "viscosity_kernel#3"},
      {"each<__nv_dl_wrapper_t<__nv_dl_tag<void (*)(int), &(void flow::advect<2>(int)), 1u>, int> >",
       "advect#1"},
      {"each<__nv_dl_wrapper_t<__nv_dl_tag<int (*)(), &main, 1u>, int> >", "main#1"},
      {"at::native::vectorized_elementwise_kernel<4, at::native::GeluCUDAKernelImpl(at::TensorIteratorBase&, "
       "at::native::GeluType)::{lambda()#2}::operator()() const::{lambda()#2}::operator()() "
       "const::{lambda(float)#1}, std::array<char*, 2ul> >",
       "GeluCUDAKernelImpl#2.2.1"},
      {"at::native::elementwise_kernel<128, 2, "
       "at::native::gpu_kernel_impl_nocast<at::native::CUDAFunctor_add<float> >(at::TensorIteratorBase&, "
       "at::native::CUDAFunctor_add<float> const&)::{lambda(int)#1}>",
       "CUDAFunctor_add"},
      {"at::native::vectorized_elementwise_kernel<4, at::native::BinaryFunctor<float, float, float, "
       "at::native::binary_internal::MulFunctor<float> >, std::array<char*, 3ul> >",
       "MulFunctor"},
      {"at::native::reduce_kernel<512, 1, at::native::ReduceOp<float, at::native::MeanOps<float, float>, "
       "unsigned int, float, 4> >",
       "MeanOps"},
      {"cub::detail::for_each::static_kernel<cub::detail::for_each::policy_hub_t::policy_500_t, long, "
       "thrust::cuda_cub::__transform::unary_transform_f<thrust::device_ptr<Particle>, "
       "thrust::device_ptr<float>, Push, thrust::always_true> >",
       "Push"},
      {"Kokkos::Impl::cuda_parallel_launch_local_memory<Kokkos::Impl::ParallelFor<Diffuse<double>, "
       "Kokkos::RangePolicy<Kokkos::Cuda>, Kokkos::Cuda> >",
       "Diffuse"},
      {"cub::DeviceRadixSortOnesweepKernel<cub::Policy900, Particle>", "DeviceRadi...OnesweepKernel<...>"},
      {"_ZN7cutlass6KernelI" + std::string(2000, 'i'), "Kernel"},
      {"k<{lambda", "k<{lambda"},
      {"", ""},
  }));
  CHECK(short_name(qualified) == name);
}

TEST_CASE("Two kernels never read the same, and one kernel always does") {
  const std::string stem = "some::long_namespace::of_a_library::gemm<";
  std::vector<KernelShare> kernels;
  for (const char* arguments : {"float, 64>", "float, 128>", "double, 64>", "float, 64>", "float, 64>"})
    kernels.push_back(share_named(stem + arguments));
  kernels[3].group.key.shape.block = {256};
  kernels[4].group.key.entry = "an overload";
  CHECK(distinct_names(kernels) == std::vector<std::string>{"gemm[float,64]", "gemm[float,128]",
                                                            "gemm[double]", "gemm[float,64]",
                                                            "gemm[float,64] (2)"});
}

TEST_CASE("The source line is the kernel's, or that of the lambda that it calls") {
  const std::string source =
      "template <class F> __global__ void each(F f) { f(threadIdx.x); }\n"
      "extern \"C\" __global__ void plain(float* p) {\n"
      "  p[0] = 1; }\n"
      "void relax(float* p) { each<<<1, 1>>>([=] __device__(int i) {\n"
      "  p[i] *= 2; }); }\n";
  const Scratch folder;
  const ProcessResult made = run_process(
      {"nvcc", "-ptx", "-lineinfo", "--extended-lambda", "-o", "-", folder.write("a b.cu", source).string()});
  REQUIRE(made.status == 0);
  CHECK(find_source_line(made.out, "plain").value().line == 2);
  CHECK(find_source_line(made.out, "plain").value().file.ends_with("/a b.cu"));
  CHECK(find_source_line(made.out, "_Z4eachIZ5relaxPfEUliE_EvT_").value().line == 5);
  CHECK(!find_source_line(made.out, "pla"));
  CHECK(!find_source_line(".entry k()\n{\n.loc 9\n.loc 9 1 1\n.file\n}\n", "k"));
}

/// Its kernel does nothing, and its counters are given. With none, they are refused.
class CountingRunner : public KernelRunner {
 public:
  explicit CountingRunner(std::map<std::string, double> counts) : counts_(std::move(counts)) {}

  DeviceInfo describe() override { return load_model("h100").device; }
  void start() override {}
  void load(const std::vector<Binary>& /*binaries*/) override {}
  std::vector<BufferUse> study_config(const Config& /*reference*/, bool /*may_poison*/) override {
    return {{0, BufferRole::output}};
  }
  OutputCheck verify_config(const Config& /*config*/) override { return {}; }
  TimedBatch time_configs(std::span<const Config> configs, TimingMode /*mode*/) override {
    return {std::vector<Sample>(configs.size(), {100, {}}), 1980, 0.001};
  }
  std::vector<Metric> prepare_counters(const std::vector<std::string>& /*extra*/) override {
    throw Error("that takes too long");
  }
  CounterBatch count_configs(std::span<const Config> /*configs*/, std::span<const Metric> metrics) override {
    if (counts_.empty()) throw CountersUnavailable("they are kept for administrators");
    CounterBatch batch;
    batch.values.resize(1);
    for (const Metric& metric : metrics) batch.values[0].push_back(counts_[metric.key]);
    return batch;
  }

 private:
  std::map<std::string, double> counts_;
};

KernelFigures counted_as(const std::map<std::string, double>& counts) {
  static const Model model = load_model("h100");
  const KernelShare kernel = share_named("k", {{4224}, {256}});
  KernelFigures figures = static_figures(kernel.group, model.device.limits);
  const KernelJob job;
  Supervisor bench([&](Pulse&) { return std::make_unique<CountingRunner>(counts); }, job,
                   CacheState::back_to_back);
  bench.load_configs({}, std::array{Config(figures.launch.block)});
  add_counted_figures(figures, bench, model);
  return figures;
}

TEST_CASE("A kernel's figures give its busiest unit, or why nothing was counted") {
  const double bytes = 0.9 * 100e3 * load_model("h100").ceilings.find("dram_copy_gb_s").value();
  std::map<std::string, double> counts{
      {"duration_ns", 100e3}, {"dram_read_bytes", 0.75 * bytes}, {"dram_write_bytes", 0.25 * bytes},
      {"instructions", 4e6},  {"fp64_instructions", 1e6},        {"active_lanes", 30}};
  const KernelFigures streaming = counted_as(counts);
  CHECK(figures_line(streaming) == "64 registers, no spills, 50% occupancy, 90% of DRAM bandwidth");
  CHECK(streaming.waves == 8);
  CHECK(streaming.counted.value().flops == 60e6);
  CHECK(streaming.counted.value().is_fp64);

  counts["tensor_percent"] = 95;
  const CountedFigures multiplying = counted_as(counts).counted.value();
  CHECK(multiplying.unit == "tensor");
  CHECK(!multiplying.flops);

  const KernelFigures refused = counted_as({});
  CHECK(figures_line(refused) == "64 registers, no spills, 50% occupancy");
  CHECK_THAT(refused.why_not_counted, contains("administrators"));
  CHECK_THAT(counted_as({{"duration_ns", 0}}).why_not_counted, contains("read nothing"));
}

TEST_CASE("The figures take two passes on Hopper, and every chip has their counters") {
  if (!can_list_metrics()) {
    WARN("This CUPTI needs a driver to list its metrics.");
    return;
  }
  const Chip chip{GENERATE("TU116", "GA100", "AD102", "GH100", "GB100", "GB202"), {}};
  CAPTURE(chip.name);
  CHECK(MetricSchedule(chip, name_metrics(chip, figure_metrics())).passes() <=
        (chip.name == "GH100" ? 2 : 4));
  CHECK_THROWS_AS(name_metrics(chip, std::array{Metric{"no_such_key", {}}}), CountersUnavailable);
}

TEST_CASE("An edit is a rule, with none of the captured sizes") {
  const KernelShare kernel = share_named("ns::step");
  const Extent extent{63990, 1, 1, 1};
  const SourceEdit wider = source_edit(kernel, offer_at(Shape{128}, extent));
  CHECK(wider.summary ==
        "launch blocks of 128 in place of 64, in a grid of dim3((grid.x * 64 + 127) / 128, grid.y, grid.z)");
  CHECK_THAT(wider.text, !contains("500") && !contains("1000") && !contains("63990"));

  VariantOffer narrow = offer_at(Shape{128}, extent);
  narrow.verdict = LaunchVerdict::by(std::make_shared<Proof>());
  CHECK_THAT(source_edit(kernel, narrow).summary, contains("at this size only"));

  VariantOffer capped = offer_at(Config(Shape{64}).with({.max_registers = 64}), extent);
  CHECK(source_edit(kernel, capped).text == "__global__ void __maxnreg__(64) step(...) { ... }\n");
  capped.code.kernel.resources.max_threads = 64;
  CHECK(source_edit(kernel, capped).summary ==
        "put __maxnreg__(64) before the kernel's name, in place of __launch_bounds__");

  const SourceEdit shared = source_edit(share_named("k<f()::{lambda()#1}>", {{1000}, {64}, 256}),
                                        offer_at(Config(Shape{128}).with({.max_registers = 32}), extent));
  CHECK_THAT(shared.text, contains("copy of the template k") && contains(", 128, shared_bytes * 2>>>"));
  CHECK(!shared.summary_is_whole);
}

TEST_CASE("Pasted edits compile in one file, and launch the variant's blocks for any grid") {
  struct Case {
    Config config;
    std::vector<std::string> rule{};
    Shape points{16, 4};  ///< That a shipped block covers, by that rule.
  };
  const Shape shipped{16, 4};
  const auto at = [](Shape block, const Variant& variant) { return Config(block).with(variant); };
  const auto waves = [](Shape block, std::int64_t count) { return Config(block, {{{"waves", count}}, {}}); };
  const std::vector<Case> cases{
      {Shape{96, 1}},
      {Shape{8, 32}, {"cdiv(X, 4*x)", "cdiv(Y, y)"}, {64, 4}},
      {Shape{34, 6}, {"cdiv(X, x - 2)", "Y"}, {14, 1}},
      {waves({32, 4}, 2), {"min(cdiv(X, x), waves*sms)", "cdiv(Y, y)"}},
      {at(shipped,
          {.max_registers = 40, .resident_blocks = 2, .extra_shared_bytes = 60000, .carveout_percent = 70})},
      {at(shipped, {Coarsening::adjacent, 1, 4})},
      {at({64, 2}, {Coarsening::strided, 0, 3, BlockOrder::exchange_xz, 32})},
      {at({32, 8}, {Coarsening::adjacent, 1, 2, BlockOrder::strips})},
      {at(shipped, {.remap = Remap{shipped, {5, 7, 2}}})},
      {at(shipped,
          {Coarsening::strided, 1, 2, BlockOrder::strips, 0, 0, 0, 0, Remap{shipped, {128, 1, 1}}})}};
  const std::vector<Grid> grids{{900, 37, 1}, {601, 1, 1}, {1023, 9, 3}, {4096, 64, 1}};

  std::string source = R"(#include <cstdio>
#define cudaGetDevice(device)
#define cudaDeviceGetAttribute(count, what, device) *count = 132 + device
void print(dim3 sides) { std::printf("%u %u %u\n", sides.x, sides.y, sides.z); }
struct Seen {
  Seen(dim3 grid, dim3 block, int = 0) { print(grid), print(block); }
  void with(int*) {}
  void with(int*, dim3 whole) { print(whole); }
};
)";
  std::string calls;
  std::string expected;
  for (int number = 0; const Case& one : cases) {
    const std::string name = fmt::format("k{}", number++);
    // A size that the shipped blocks cover exactly.
    const auto offer_for = [&](const Grid& grid) {
      return offer_at(one.config,
                      {grid.x * one.points.x, grid.y * one.points.y, grid.z, one.rule.empty() ? 3 : 2},
                      one.rule);
    };
    const SourceEdit edit = source_edit(share_named(name, {grids[0], shipped}), offer_for(grids[0]));
    std::string text = edit.text.substr(0, edit.text.size() - edit.pieces.launch.size());
    if (text.empty()) text = "__global__ void " + name + "(...) { ... }";
    text = replaced(text, "(...", "(int* p");
    text = edit.pieces.helper.empty() ? replaced(text, "...", "p[blockIdx.x] = 1;")
                                      : replaced(text, "// The body, as it is.",
                                                 "p[blockIdx.x * blockDim.x + threadIdx.x] = gridDim.y;");
    const std::string launch = replaced(edit.pieces.launch, "(...", "(p");
    source += fmt::format(
        "{0}\nvoid launch_{1}(dim3 grid, int* p) {{\n{2}}}\nvoid see_{1}(dim3 grid, int* p) {{\n{3}}}\n",
        text, name, launch, replaced(replaced(launch, name + "<<<", "Seen("), ">>>", ").with"));
    for (const Grid& grid : grids) {
      const VariantOffer offer = offer_for(grid);
      Launch wanted = offer.launch();
      if (!one.rule.empty()) wanted.grid.z = grid.z;  // An axis that the rule leaves out stays.
      const auto line = [](const auto& sides) {
        return fmt::format("{} {} {}\n", sides.x, sides.y, sides.z);
      };
      calls += fmt::format("see_{}(dim3({}, {}, {}), nullptr);\n", name, grid.x, grid.y, grid.z);
      expected += line(wanted.grid) + line(wanted.block) +
                  (wanted.variant.remaps_blocks() ? line(wanted.kernel_grid) : "");
    }
  }
  const Scratch folder;
  folder.write("edits.cu", source + "int main() {\n" + calls + "}\n");
  const ProcessResult built = run_process({"nvcc", "edits.cu", "-o", "edits"}, folder.path());
  INFO(source << built.err);
  REQUIRE(built.status == 0);
  CHECK(run_process({(folder.path() / "edits").string()}).out == expected);
}

TEST_CASE("Where the program's grid does not tell a size, the edit names it") {
  const SourceEdit folded = source_edit(share_named("k", {{200}, {16, 4}}),
                                        offer_at(Shape{32, 8}, {120, 100, 1, 2}, {"cdiv(X, x)*cdiv(Y, y)"}));
  CHECK_THAT(folded.text,
             contains("dim3(((size_x + 31) / 32) * ((size_y + 7) / 8), grid.y, grid.z)") &&
                 contains("size_y is the size that the kernel checks its index against, 100 in"));
  CHECK(!folded.summary_is_whole);
}

TEST_CASE("A launch with no edit says why, and gives the fastest that has one") {
  const KernelShare kernel = share_named("k");
  TunedKernel tuned = faster_at(kernel, Config(Shape{64}).with({Coarsening::unrolled, 0, 4}));
  tuned.why_no_edit = NoVariant::edit_is_unrolled;
  tuned.source_change = {offer_at(Config(Shape{64}).with({Coarsening::adjacent, 0, 4}), {64000, 1, 1, 1}),
                         false};
  tuned.source_change->offer.gain = 1.1;
  const TunedProgram program = program_of({tuned});
  for (const std::string& text : {tuned_program_text(program, "plan"), tuned_program_html(program, "plan")})
    CHECK_THAT(text, contains("has no edit, as nvcc") && contains("The fastest edit gains 1.10×") &&
                         contains("Before you wrap a body"));
  const Json json = tuned_program_json(program)["kernels"][0];
  CHECK(json["source_change"]["ties_with_plan"] == false);
  CHECK_THAT(json["better"]["edit"].get<std::string>(), contains("k_for_each_block(whole_grid"));

  tuned.source_change.reset();
  CHECK_THAT(edit_advice(tuned), contains("--emit header"));
}

TEST_CASE("What was not searched is never said to have nothing to gain") {
  const TunedKernel searched = stopped_by(share_named("a", {}, 0.4), {Obstacle::none_is_faster, 9});
  CHECK_THAT(gain_sentence(program_of({searched})), contains("Nothing to gain"));
  TunedKernel other = stopped_by(share_named("b", {}, 0.6), {Obstacle::replay_failed, "it crashed"});
  other.was_timed = GENERATE(false, true);
  CHECK_THAT(gain_sentence(program_of({other, searched})),
             contains("60% of the GPU's time could not be tuned") && !contains("Nothing"));

  other.obstacle = other.was_timed ? Diagnostic(Obstacle::none_is_faster, 2) : Obstacle::out_of_time;
  other.ran_out_of_time = other.was_timed;
  const TunedProgram late = program_of({other, searched});
  CHECK(tuned_program_text(late, "plan").starts_with("\nTime ran out for b, with 60%"));
  CHECK_THAT(tuned_program_html(late, "plan"), contains("Time ran out") && !contains("Nothing"));
  CHECK(tuned_program_json(late)["kernels"][0]["ran_out_of_time"] == true);
}

TunedProgram program_of_many() {
  const DeviceLimits limits{.sm_count = 132};
  std::vector<TunedKernel> kernels;
  for (int at = 0; at < 24; ++at) {
    KernelShare kernel = share_named(
        fmt::format("clover::par_ranged2d_kernel<advec_cell_kernel({})::{{lambda(int, int)#{}}}>",
                    fmt::join(std::vector<std::string>(20, "clover::Buffer2D<double>&"), ", "), at + 1),
        {{57720}, {256}}, 0.012 + 0.09 * std::pow(0.88, at));
    for (int size = 0; size < (at % 5 == 4 ? 3 : 1); ++size) kernel.group.sizes[{{57720 + size}, {256}}] = {};
    const Config remapped =
        Config(Shape{256}).with({Coarsening::adjacent, 0, 2, {}, 0, 0, 0, 0, Remap{{256}, {128}}});
    TunedKernel& tuned = kernels.emplace_back(
        at % 4 == 0   ? faster_at(kernel, at == 0   ? Config(Shape{128})
                                          : at == 4 ? remapped
                                                    : Config(Shape{256}).with({.max_registers = 40}))
          : at % 4 == 1 ? stopped_by(kernel, {Obstacle::nothing_to_prove_on, 90})
                      : stopped_by(kernel, {Obstacle::none_is_faster, 10 + at}));
    tuned.figures = static_figures(kernel.group, limits);
    tuned.figures.source = {"/src/advec_cell.cpp", 40 + 10 * at};
    const double busy = 0.95 - 0.03 * at;
    tuned.figures.counted = {100,
                             "dram",
                             "DRAM bandwidth",
                             busy,
                             0.45,
                             3e8 * busy,
                             3e7 * std::pow(1.6, at * 7 % 11) * busy,
                             at % 3 != 0,
                             {65853, 30727, 3046}};
  }
  kernels[2].advice = {{Code::other, "a larger grid would fill the GPU"}};
  return program_of(kernels);
}

TEST_CASE("Many kernels take few lines each, and what they share is said once") {
  const TunedProgram program = program_of_many();
  const std::string text = tuned_program_text(program, "out/plan.json");
  INFO(text);
  CHECK(times_in(text, "\n") <= 3 * 24 + 16);
  for (const std::string_view line : split(text, "\n")) CHECK(text_width(line) <= kTerminalColumns);
  CHECK(times_in(text, "\n    NVCC_APPEND_FLAGS='-gencode arch=compute_90,code=compute_90'\n") == 1);
  CHECK(times_in(text, "[1]") == 6 + 1);
  CHECK_THAT(text, contains("advec_cell_kernel#24") && contains("sat idle for 250 ms") &&
                       contains("95% of DRAM bandwidth, advec_cell.cpp:40") &&
                       contains("A larger grid would"));

  const std::string page = tuned_program_html(program, "out/plan.json");
  CHECK(times_in(page, "<details>") == 24);
  CHECK(times_in(page, "<circle") == 24);
  CHECK_THAT(
      page, contains("default-src 'none'") && !contains("<script") && !contains("nan") && !contains("inf\""));

  const Json json = tuned_program_json(program);
  CHECK(json["kernels"][0]["name"] == "advec_cell_kernel#1");
  CHECK(json["kernels"][0]["kernel"] == program.kernels[0].kernel.name);
  CHECK(json["kernels"][0]["counters"]["busiest_unit"] == "dram");
  CHECK(profile_json(program.profile)["kernels"][0]["registers"] == 64);
  CHECK_THAT(profile_text(program.profile), contains("regs") && contains("advec_cell_kernel#24"));
}

}  // namespace
}  // namespace ubench::test
