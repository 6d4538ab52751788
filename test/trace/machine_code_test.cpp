#include <algorithm>
#include <thread>

#include "test/support/catch.hpp"
#include "test/support/jobs.hpp"
#include "ubench/base/error.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/base/process.hpp"
#include "ubench/compile/disassembly.hpp"
#include "ubench/compile/nvcc.hpp"
#include "ubench/messages/trace_note.hpp"
#include "ubench/model/bundled.hpp"
#include "ubench/predict/traced_kernel.hpp"
#include "ubench/search/recommend.hpp"

namespace ubench::test {
namespace {

bool has_nvdisasm() try { return run_process({"nvdisasm", "--version"}).status == 0; } catch (const Error&) {
  WARN("There is no nvdisasm on PATH");
  return false;
}

Kernel kernel_in(const std::string& file, const std::string& name, const Specs& arguments,
                 const Specs& nvcc_options = {}) {
  KernelJob job = job_of(file, name, arguments);
  job.nvcc_options = nvcc_options;
  return load_kernel(job, {});
}

Work warp_work(const Kernel& kernel) {
  static const Model model = load_model("h100");
  return TracedKernel(model, kernel).trace().warp_work.back().value();
}

Kernel iterating(int trips) {
  return kernel_in("machine_code.cu", "iterate",
                   {"f32[X]", "f32[X]", "i32=X", "i32=" + std::to_string(trips)});
}

TEST_CASE("Kernels that are disassembled together get the code and the lines that each gets alone") {
  if (!has_nvdisasm()) return;
  std::vector<std::string> notes;
  const Kernel copy =
      load_kernel(load_job(source_dir() / "test/kernels/copy.json", notes), load_model("h100").device.limits);
  const auto facts = [](const Sass& code, int lines_before) {
    return map_to_vector(code, [&](const SassInstruction& one) {
      return std::tuple(one.opcode, one.ptx_line - lines_before, one.target, one.stall_cycles, one.waits_for);
    });
  };
  std::vector<std::string> texts(2 * std::thread::hardware_concurrency() + 1);
  for (std::size_t at = 0; at < texts.size(); ++at) texts[at] = std::string(at + 1, '\n') + copy.ptx;
  disassemble_ahead(std::vector<std::string_view>(texts.begin(), texts.end()), "sm_90", {});
  const auto alone = facts(disassemble(copy.ptx, "sm_90", {}), 0);
  REQUIRE_FALSE(alone.empty());
  for (int lines = 1; const std::string& text : texts)
    CHECK(facts(disassemble(text, "sm_90", {}), lines++) == alone);
}

TEST_CASE("Straight code costs each of its machine instructions once") {
  if (!has_nvdisasm()) return;
  const Kernel copy = kernel_in("cases/costs.cu", "copy", {"f32[X]", "f32[X]", "i32=X"});
  const Sass code = disassemble(copy.ptx, copy.assembly.target, {});
  const auto last = std::ranges::find_if(
      code, [](const SassInstruction& one) { return one.name() == "EXIT" && !one.is_predicated; });
  REQUIRE(last != code.end());
  const Work work = warp_work(copy);
  CHECK(work[Effort::issue] == Approx(last - code.begin() + 1));
  CHECK(work[Effort::load_rounds] == Approx(1));
}

TEST_CASE("An unrolled loop costs its work once a trip") {
  if (!has_nvdisasm()) return;
  const Work few = warp_work(iterating(1024));
  const Work many = warp_work(iterating(2048));
  CHECK(many[Effort::fp32] - few[Effort::fp32] == Approx(1024).epsilon(0.07));
  CHECK(many[Effort::issue] - few[Effort::issue] < 1.5 * 1024);
}

TEST_CASE("A load before a loop is waited for once, with the machine code or without") {
  Kernel kernel = iterating(1024);
  CHECK(warp_work(kernel)[Effort::load_rounds] == Approx(1));
  kernel.assembly = {};
  CHECK(warp_work(kernel)[Effort::load_rounds] == Approx(1));
}

TEST_CASE("A loop's own load is waited for on every trip, with the machine code or without") {
  Kernel kernel = kernel_in("machine_code.cu", "accumulate", {"f32[X]", "f32[100*X]", "i32=X", "i32=100"});
  CHECK(warp_work(kernel)[Effort::load_rounds] == Approx(100).margin(1));
  kernel.assembly = {};
  CHECK(warp_work(kernel)[Effort::load_rounds] == Approx(100).margin(1));
}

TEST_CASE("Arithmetic between a load and its use covers the wait") {
  if (!has_nvdisasm()) return;
  const auto covered = [](const std::string& name) {
    return warp_work(
        kernel_in("machine_code.cu", name, {"f32[X]", "f32[100*X]", "i32=X", "i32=100"}))[Effort::covered];
  };
  CHECK(covered("prefetch") >= 100 * 28);
  CHECK(covered("accumulate") < 100 * 4);
}

TEST_CASE("A load that ptxas merges with an earlier one makes no request") {
  const Kernel kernel = kernel_in("machine_code.cu", "loaded_thrice", {"f32[X]", "f32[X]", "i32=X"});
  const Model model = load_model("h100");
  const Demands demands = TracedKernel(model, kernel).demands(Shape{256, 1, 1});
  CHECK(demands.loads().requests == Approx(demands.busy_warps));
}

TEST_CASE("Lanes that index their own arrays differently store to more sectors") {
  const auto stores = [](const std::string& mask) {
    return warp_work(kernel_in("machine_code.cu", "own_bins",
                               {"f32[X]", "f32[X]", "i32=X", "u32=" + mask}))[Effort::local_store_lines];
  };
  CHECK(stores("0") == Approx(16 + 64).margin(1));
  // A sector's eight lanes draw 6.5 of the 16 words if at random, and 8 at most. This hash spreads them
  // evenly.
  CHECK(stores("15") > 16 + 64 * 6.5);
  CHECK(stores("15") <= 16 + 64 * 8);
}

TEST_CASE("Spills are seen") {
  if (!has_nvdisasm()) return;
  const Specs arguments{"f32[X]", "f32[X+64]", "i32=X"};
  const auto stores = [&](const Specs& options) {
    return warp_work(
        kernel_in("machine_code.cu", "many_values", arguments, options))[Effort::local_store_lines];
  };
  CHECK(stores({}) == 0);
  CHECK(stores({"-maxrregcount=32"}) >= 32);
}

TEST_CASE("A division costs its fast path, and not its slow one") {
  if (!has_nvdisasm()) return;
  const Kernel kernel = kernel_in("machine_code.cu", "divide", {"f64[X]", "f64[X+1]", "i32=X"});
  const Sass code = disassemble(kernel.ptx, kernel.assembly.target, {});
  const auto is_usual_fp64 = [](const SassInstruction& one) {
    return !one.is_builtin && (one.name() == "DFMA" || one.name() == "DMUL");
  };
  REQUIRE(std::ranges::any_of(code, &SassInstruction::is_builtin));
  CHECK(warp_work(kernel)[Effort::fp64] == Approx(std::ranges::count_if(code, is_usual_fp64)));
}

TEST_CASE("Where the machine code cannot be read, a note says so") {
  const Model model = load_model("h100");
  Kernel kernel = iterating(8);
  if (has_nvdisasm())
    CHECK_FALSE(TracedKernel(model, kernel).trace().notes.contains(TraceNote::no_disassembly));
  kernel.assembly.target = "sm_1";
  CHECK(TracedKernel(model, kernel).trace().notes.contains(TraceNote::no_disassembly));
}

}  // namespace
}  // namespace ubench::test
