#include "test/support/catch.hpp"
#include "test/support/decoded.hpp"
#include "test/support/paths.hpp"
#include "ubench/base/files.hpp"
#include "ubench/compile/nvcc.hpp"

namespace ubench::ptx {
namespace {

using test::decoded;
using test::first_of;

const std::string& calls_ptx() {
  static const std::string text =
      compile_to_ptx({"calls.cu", read_file(test::source_dir() / "test/kernels/calls.cu")}, 80);
  return text;
}

TEST_CASE("An instruction's words and operands become typed fields") {
  const auto info = decoded(
      "@!%p1 ld.global.nc.L2::128B.v2.f32 {%f1, _}, [%rd0+-8]; setp.hs.and.u32 %p1|%p2, %r1, 0x10U, !%p3;"
      "mul.wide.s16 %r1, %rs1, -2; add.rz.f32 %f1, %f1, 1.5; mov.u32 %r2, %ctaid.y;");
  CHECK_FALSE(info->function().first_not_understood());
  const Instruction& load = first_of(*info, Opcode::ld);
  CHECK((load.space == StateSpace::global && load.has(Modifier::nc) && load.access_bytes() == 8));
  CHECK((load.is_guard_negated && load.inputs[0].offset == -8));
  CHECK(load.results[0].items[1].kind == Operand::Kind::sink);
  const Instruction& compare = first_of(*info, Opcode::setp);
  CHECK((compare.comparison == Comparison::ge && compare.operation == Operation::bit_and));
  CHECK((compare.results.size() == 2 && compare.inputs[1].bits == 16 && compare.inputs[2].is_negated));
  CHECK(first_of(*info, Opcode::mul).result_type == Type::s32);
  CHECK(first_of(*info, Opcode::mul).inputs[1] == Operand::of_integer(-2));
  CHECK(first_of(*info, Opcode::add).rounding == Rounding::rz);
  CHECK(first_of(*info, Opcode::add).inputs[1].bits == 0x3FC00000);
  CHECK(first_of(*info, Opcode::mov).inputs[0] == Operand::of_special(Special::ctaid, 1));
}

TEST_CASE("What the table lacks is not understood") {
  const std::string body = GENERATE(
      "frob.u32 %r1, %r2;", "add.frob.u32 %r1, %r2, 1;", "add.u32 %r1, %r2;", "add.u32 %r1, %r2, 1, 2;",
      "add.u32 %r1, %r2, 1<<2;", "add.u32 %r1, %r2.b0, 1;", "add.u32 %r1, %r99, 1;", "mov.u32 %r1, %pm0;",
      "mov.u32 %r1, %tid.w;", "ld.shared::cluster.u32 %r1, [%r2];", "ld.global.v2.u32 %r1, [%rd0];",
      "atom.global.cas.b32 %r1, [%rd0], 1;", "setp.lt.and.u32 %p1, %r1, 1;", "min.u32 %r1, %r1, 1, 2;",
      "cp.async.bulk.commit_group;", "barrier.cluster.arrive;", ".frob 3;");
  CAPTURE(body);
  CHECK(decoded(body)->function().first_not_understood());
}

TEST_CASE("A directive is taken or listed") {
  CHECK(decoded("", "", ".blocksareclusters .reqntid 256 .reqnctapercluster 2")
            ->function()
            .first_not_understood() == ".blocksareclusters");
  const auto bounded = decoded("", "", ".maxntid 2048, 1, 1 .minnctapersm 2");
  CHECK(bounded->module().find(bounded->function().name)->max_threads == 2048);
  CHECK_FALSE(bounded->function().first_not_understood());
}

TEST_CASE("The fourth operand of cp.async is a size, a predicate or a cache policy") {
  const auto parts_of = [](const std::string& modifier, const std::string& rest) {
    const auto info = decoded("cp.async.ca.shared.global" + modifier + " [%r1], [%rd0], 16" + rest + ";");
    REQUIRE_FALSE(info->function().first_not_understood());
    const AsyncCopy copy = info->function().async_copy(first_of(*info, Opcode::cp_async));
    return std::pair(copy.source_bytes != nullptr, copy.ignores_source != nullptr);
  };
  CHECK(parts_of("", "") == std::pair(false, false));
  CHECK(parts_of("", ", %r2") == std::pair(true, false));
  CHECK(parts_of("", ", !%p1") == std::pair(false, true));
  CHECK(parts_of(".L2::cache_hint", ", %rd1") == std::pair(false, false));
  CHECK(parts_of(".L2::cache_hint", ", 4, %rd1") == std::pair(true, false));
}

TEST_CASE("Calls are inlined, and pass registers unless an address is taken") {
  const auto count = [](const char* entry, auto holds) {
    return std::ranges::count_if(kernel_info(calls_ptx(), entry)->function().instructions, holds);
  };
  const auto is_call = [](const Instruction& one) { return one.opcode == Opcode::call; };
  const auto is_local = [](const Instruction& one) { return one.space == StateSpace::local; };
  CHECK(count("passes_struct", is_call) + count("passes_struct", is_local) == 0);
  CHECK(count("indexes_argument", is_call) == 0);
  CHECK(count("indexes_argument", is_local) > 0);
  CHECK(count("prints", is_call) == 2);
  CHECK(count("prints", [](const Instruction& one) {
          return one.opcode == Opcode::call && one.inputs.size() == 3;
        }) == 1);
  CHECK(kernel_info(calls_ptx(), "recurses")->function().first_not_understood());
  CHECK(kernel_info(calls_ptx(), "through_pointer")->function().first_not_understood());
}

TEST_CASE("What is printed assembles, and decodes to the same instructions") {
  const std::string entry = GENERATE("passes_struct", "indexes_argument", "prints", "halves", "samples");
  const auto info = kernel_info(calls_ptx(), entry);
  REQUIRE_FALSE(info->function().first_not_understood());
  const PtxFunction& source = *info->module().find(entry);
  const std::string printed = calls_ptx().substr(0, source.body_begin) + print_body(info->function()) +
                              calls_ptx().substr(source.end);
  CHECK_FALSE(assemble(entry, printed, "sm_80", {}, entry).cubin.empty());
  const auto spellings = [](const KernelInfo& some) {
    std::vector<std::string> all;
    for (const Instruction& one : some.function().instructions) {
      if (!one.is({Opcode::mov, Opcode::ret})) all.push_back(one.spelling);
    }
    return all;
  };
  CHECK(spellings(*kernel_info(printed, entry)) == spellings(*info));
}

TEST_CASE("A text is decoded once") { CHECK(decoded("mov.u32 %r1, 7;") == decoded("mov.u32 %r1, 7;")); }

}  // namespace
}  // namespace ubench::ptx
