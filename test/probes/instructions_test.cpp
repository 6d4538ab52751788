#include <algorithm>

#include "test/probes/support.hpp"
#include "test/support/catch.hpp"
#include "ubench/ptx/module.hpp"

// The optimiser may remove or merge the very work that a probe is there to time.

namespace ubench::test {
namespace {

PtxFunction code_of(const std::string& spec) {
  const Kernel kernel = kernel_of(spec);
  const PtxModule module = parse_ptx(kernel.ptx);
  const PtxFunction* entry = module.find(kernel.entry);
  REQUIRE(entry != nullptr);
  return *entry;
}

/// Instructions whose opcode starts with `prefix` and holds `modifier`.
std::ptrdiff_t count(const PtxFunction& code, std::string_view prefix, std::string_view modifier = "") {
  return std::ranges::count_if(code.instructions, [&](const PtxInstruction& instruction) {
    return instruction.opcode.starts_with(prefix) && instruction.opcode.find(modifier) != std::string::npos;
  });
}

/// The lengths of the runs of `opcode` that no branch or label interrupts.
std::vector<int> straight_runs(const PtxFunction& code, std::string_view opcode) {
  std::vector<int> runs{0};
  for (std::size_t at = 0; at < code.instructions.size(); ++at) {
    const std::string& here = code.instructions[at].opcode;
    if (here.starts_with("bra") || std::ranges::count(code.labels, at, &PtxLabel::instruction) > 0)
      runs.push_back(0);
    if (here.starts_with(opcode)) ++runs.back();
  }
  std::erase(runs, 0);
  return runs;
}

TEST_CASE("The empty probe only returns") {
  const PtxFunction code = code_of("empty");
  REQUIRE(code.instructions.size() == 1);
  CHECK(code.instructions[0].opcode == "ret");
}

TEST_CASE("Each probe keeps its global loads and stores") {
  struct Accesses {
    std::string spec;
    int loads;
    int stores;
  };
  const std::vector<Accesses> table{{"read", 1, 1},
                                    {"write", 0, 1},
                                    {"copy", 1, 1},
                                    {"misaligned", 1, 1},
                                    {"stride", 1, 1},
                                    {"column_major:store=0", 1, 1},
                                    {"column_major:store=1", 1, 1},
                                    {"camping", 1, 1},
                                    {"gather", 2, 1},
                                    {"scatter", 1, 1},
                                    {"row_reuse", 32, 1},
                                    {"column_reuse", 32, 1},
                                    {"private_run", 1, 1},
                                    {"l2_resident", 4, 1},
                                    {"stencil2d", 25, 1},
                                    {"stencil3d", 7, 1},
                                    {"streams", 6, 1},
                                    {"chain", 4, 1},
                                    {"fma", 1, 1},
                                    {"fp64", 1, 1},
                                    {"integer", 1, 1},
                                    {"sqrt", 1, 1},
                                    {"barrier", 1, 1},
                                    {"banks", 1, 1},
                                    {"registers", 1, 1},
                                    {"shared_pressure", 1, 1}};
  for (const Accesses& expected : table) {
    INFO(expected.spec);
    const PtxFunction code = code_of(expected.spec);
    CHECK(count(code, "ld.global") == expected.loads);
    CHECK(count(code, "st.global") == expected.stores);
    CHECK(count(code, "ld.global", ".v") == 0);
  }
}

TEST_CASE("Only the probes of library functions and of local arrays have any") {
  for (const ProbeInstance& instance : select_instances({})) {
    INFO(instance.id());
    const PtxFunction code = code_of(instance.id());
    CHECK((count(code, "call") > 0) == (instance.id() == "fp64_math"));
    CHECK((count(code, "", ".local") > 0) == instance.id().starts_with("local_"));
  }
}

TEST_CASE("Wide accesses are single vector instructions") {
  const int bytes = GENERATE(8, 16);
  const std::string setting = ":bytes=" + std::to_string(bytes);
  const std::string vector = ".v" + std::to_string(bytes / 4);
  CHECK(count(code_of("read" + setting), "ld.global", vector) == 1);
  CHECK(count(code_of("write" + setting), "st.global", vector) == 1);
  CHECK(count(code_of("copy" + setting), "ld.global", vector) == 1);
  CHECK(count(code_of("copy" + setting), "st.global", vector) == 1);
}

TEST_CASE("Loads bypass L1 only when asked to") {
  const std::string name = GENERATE("row_reuse", "column_reuse");
  CHECK(count(code_of(name + ":bypass_l1=0"), "ld.global", ".cg") == 0);
  CHECK(count(code_of(name + ":bypass_l1=1"), "ld.global", ".cg") == 32);
}

TEST_CASE("Arithmetic chains keep their length") {
  for (const int length : {8, 32, 128, 256}) {
    CHECK(count(code_of("fma:count=" + std::to_string(length)), "fma.rn.f32") == length);
  }
  CHECK(count(code_of("fp64"), "fma.rn.f64") == 128);
  CHECK(count(code_of("registers"), "fma.rn.f32") >= 198);
  const PtxFunction hash = code_of("integer");
  CHECK(count(hash, "xor.b32") == 64);
  CHECK(count(hash, "shr.u32") == 64);
  CHECK(count(hash, "mul.lo") >= 64);
}

TEST_CASE("Square roots are precise or approximate as asked") {
  CHECK(count(code_of("sqrt:approximate=0"), "sqrt.rn") == 32);
  CHECK(count(code_of("sqrt:approximate=1"), "sqrt.approx") == 32);
  CHECK(count(code_of("sqrt:approximate=1"), "sqrt.rn") == 0);
}

TEST_CASE("The four divergent paths stay behind branches") {
  CHECK(straight_runs(code_of("divergence"), "fma") == std::vector<int>(4, 96));
}

TEST_CASE("The shared-memory probes keep every access and barrier") {
  const PtxFunction barrier = code_of("barrier");
  CHECK(count(barrier, "bar.sync") == 24);
  CHECK(count(barrier, "ld.shared") == 12);
  CHECK(count(barrier, "st.shared") == 12);
  const PtxFunction banks = code_of("banks");
  CHECK(count(banks, "ld", ".shared") == 12);
  CHECK(count(banks, "bar") == 0);
}

TEST_CASE("The atomics probes make one atomic add each") {
  const PtxFunction code = code_of(GENERATE("atomics:contended=0", "atomics:contended=1"));
  CHECK(count(code, "atom.global.add") + count(code, "red.global.add") == 1);
  CHECK(count(code, "st.global") == 0);
}

}  // namespace
}  // namespace ubench::test
