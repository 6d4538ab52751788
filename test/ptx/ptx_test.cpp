#include "ubench/ptx/module.hpp"

#include "test/support/catch.hpp"
#include "test/support/damaged.hpp"
#include "test/support/edit.hpp"
#include "ubench/compile/kernel_name.hpp"

namespace ubench::test {
namespace {

using Words = std::vector<std::string>;

constexpr const char* kModule = R"(// A comment with a { brace.
.version 8.0
.target sm_90, debug
.address_size 64
.file 1 "a;b{.cu"
.extern .shared .align 16 .b8 dynamic[];
.const .align 4 .f32 weights[2][2] = {{0f3F800000, 0f00000000}, {0f40000000, 0f00000000}};
.global .attribute(.managed) .v2 .u32 first, second[0x10];
.func (.param .b32 result) helper(.param .b32 x);
.visible .entry scale(
  .param .u64 .ptr.global.align 8 data,
  .param .align 4 .b8 box[12]
) .maxntid 16, 8 .minnctapersm 2
{
  .reg .pred %p<2>;
  .shared .align 4 .b8 tile[1024];
  .loc 1 7 3
  /* Two
     lines. */ @!%p1 bra $done;
  ld.global.L2::128B.v2.f32 {%f1, %f2}, [%rd4 + -16];
  { .param .b32 argument; call.uni (argument), helper, (argument, argument); }
$done:
  ret;
}
.func (.param .b32 result) helper(.param .b32 x) { ret; }
.entry other() .reqntid 8, 4, 2 { ret; }
.section .debug_str { $text: .b8 95, 0 }
)";

TEST_CASE("PTX variables and parameters have their spaces, types and sizes") {
  const PtxModule module = parse_ptx(kModule);
  CHECK(module.target == "sm_90");
  const auto described = [](const std::vector<PtxVariable>& variables) {
    Words words;
    for (const PtxVariable& v : variables)
      words.push_back(v.name + ' ' + v.space + ' ' + v.type + ' ' + std::to_string(v.bytes));
    return words;
  };
  CHECK(described(module.variables) ==
        Words{"dynamic shared b8 0", "weights const f32 16", "first global u32 8", "second global u32 128"});
  CHECK(module.variables[0].alignment == 16);
  CHECK(module.variables[1].initial_values.at(2) == "0f40000000");
  const PtxFunction& scale = *module.find("scale");
  CHECK(described(scale.parameters) == Words{"data param u64 8", "box param b8 12"});
  CHECK(scale.parameters[1].is_array);
  CHECK(described(scale.variables) == Words{"tile shared b8 1024", "argument param b32 4"});
}

TEST_CASE("PTX functions have their bounds, instructions and labels, however the file was saved") {
  std::string saved = "\xEF\xBB\xBF";
  for (const char c : std::string_view(kModule)) saved += c == '\n' ? "\r\n" : std::string(1, c);
  const PtxModule module =
      parse_ptx(GENERATE_COPY(std::string(kModule), saved, kModule + std::string(1, '\0')));
  CHECK(module.find("helper")->has_body);
  CHECK_FALSE(module.find("helper")->is_entry);
  CHECK(module.find("absent") == nullptr);
  CHECK(module.find("other")->required_block == Shape{8, 4, 2});

  const PtxFunction& scale = *module.find("scale");
  CHECK(scale.max_threads == 128);
  REQUIRE(scale.instructions.size() == 4);
  CHECK(scale.instructions[0].guard == "%p1");
  CHECK(scale.instructions[0].guard_negated);
  CHECK(scale.instructions[0].line == 19);
  CHECK(scale.instructions[1].opcode == "ld.global.L2::128B.v2.f32");
  CHECK(scale.instructions[1].operands == Words{"{%f1,%f2}", "[%rd4+-16]"});
  CHECK(scale.instructions[2].operands == Words{"(argument)", "helper", "(argument,argument)"});
  CHECK(scale.labels.at(0).name == "$done");
  CHECK(scale.labels.at(0).instruction == 3);
}

TEST_CASE("Keeping one entry drops the other kernels and nothing else") {
  const PtxModule kept = parse_ptx(keep_only_entry(kModule, parse_ptx(kModule), "other"));
  CHECK(kept.find("scale") == nullptr);
  CHECK(kept.functions.size() == 3);
  CHECK(kept.variables.size() == 4);
}

TEST_CASE("Bad PTX is refused with the file, the line and the cause") {
  const Damage damage = GENERATE(values<Damage>({
      {".version", "#include", "line 2: this is not PTX"},
      {".address_size 64", "stray", "line 4: expected a directive but found 'stray'"},
      {"tile[1024];", "tile[1024] }", "line 16: expected ';' but found '}'"},
      {"tile[1024]", "tile[1K]", "line 16: expected a number"},
      {"tile[1024]", "tile[99999999999999999999]", "line 16: expected a number"},
      {"tile[1024]", "tile[1073741824][1073741824]", "line 16: expected a number"},
      {"8, 4, 2", "8, 0, 2", "line 26: expected a number from 1 to 1024"},
      {"95, 0 }", "95,", "line 28: the PTX ends in the middle"},
  }));
  CHECK_THAT(input_error([&] { parse_ptx(replaced(kModule, damage.from, damage.to), "k.ptx"); }),
             contains("k.ptx, " + damage.message));
}

TEST_CASE("PTX over the size limit is refused") {
  CHECK_THAT(input_error([] { parse_ptx(std::string(kMaxPtxBytes + 1, ' ')); }), contains("the limit is"));
}

TEST_CASE("Damaged PTX is either read consistently or refused with a line") {
  constexpr int kTrials = 4000;
  int refused = 0;
  for (int seed = 0; seed < kTrials; ++seed) {
    CAPTURE(seed);
    const std::string text = damaged(kModule, mix_bits(seed));
    PtxModule module;
    if (const std::string error = input_error([&] { module = parse_ptx(text); }); error != "(accepted)") {
      REQUIRE(error.starts_with("PTX, line "));
      ++refused;
    }
    std::size_t from = 0;
    for (const PtxFunction& function : module.functions) {
      REQUIRE((from <= function.begin && function.begin < function.end && function.end <= text.size()));
      from = function.end;
      for (const PtxLabel& label : function.labels)
        REQUIRE(label.instruction <= function.instructions.size());
    }
    REQUIRE(keep_only_entry(text, module, "scale").size() <= text.size());
  }
  CHECK((refused > kTrials / 10 && refused < kTrials * 9 / 10));
}

TEST_CASE("A kernel's symbol gives its name and parameter types") {
  const auto [symbol, name, types] = GENERATE(table<std::string, std::string, Words>({
      {"_Z4copyPKfPfi", "copy", {"float const*", "float*", "int"}},
      {"_Z5emptyv", "empty", {}},
      {"_ZN2ns4blurIfLi3EEEvPT_", "ns::blur<float, 3>", {"float*"}},
      {"_ZN12_GLOBAL__N_14fillE3BoxIifEPFviiE", "fill", {"Box<int, float>", "void (*)(int, int)"}},
      {"_Z4onlyIjENSt9enable_ifIXgtstT_Li2EEvE4typeEPS1_", "only<unsigned int>", {"unsigned int*"}},
  }));
  CHECK(demangle_kernel(symbol).qualified == name);
  CHECK(demangle_kernel(symbol).parameter_types == types);
}

TEST_CASE("A symbol that is not mangled is its own name") {
  for (const char* symbol : {"saxpy", "f", "_Z", "_Z99short"}) {
    CHECK(demangle_kernel(symbol).qualified == symbol);
    CHECK_FALSE(demangle_kernel(symbol).parameter_types);
  }
}

TEST_CASE("A kernel is found by its closest name") {
  const Words symbols{"_Z4blurPf", "_ZN2ns4blurIfLj3EEEvPT_", "_ZN2ns4blurIdLj3EEEvPT_", "saxpy"};
  std::string text = ".version 8.0\n.func helper() { ret; }\n";
  for (const std::string& symbol : symbols) text += ".entry " + symbol + "() { ret; }\n";
  const PtxModule module = parse_ptx(text);
  const auto found = [&](std::string_view wanted) {
    Words names;
    for (const PtxFunction* entry : entries_named(module, wanted)) names.push_back(entry->name);
    return names;
  };
  for (const std::string& symbol : symbols) CHECK(found(symbol) == Words{symbol});
  CHECK(found("blur") == Words{symbols[0]});
  CHECK(found("::ns::blur") == Words{symbols[1], symbols[2]});
  CHECK(found("blur< double,3 >") == Words{symbols[2]});
  for (const char* absent : {"lur", "helper", "blur<int, 3>", ""}) CHECK(found(absent).empty());
}

}  // namespace
}  // namespace ubench::test
