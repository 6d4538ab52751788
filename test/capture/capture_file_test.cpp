#include "ubench/capture/capture_file.hpp"

#include <fmt/core.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "geometry/diagnostic.hpp"
#include "reports/launcher.hpp"
#include "test/support/catch.hpp"
#include "test/support/damaged.hpp"
#include "test/support/edit.hpp"
#include "test/support/run.hpp"
#include "ubench/base/scratch.hpp"
#include "ubench/capture/capture_job.hpp"
#include "ubench/capture/replay.hpp"
#include "ubench/capture/room.hpp"
#include "ubench/kernel/job_launch.hpp"
#include "ubench/kernel/variant_space.hpp"
#include "ubench/messages/obstacle.hpp"
#include "ubench/ptx/names.hpp"
#include "ubench/trace/memory.hpp"

namespace ubench::test {
namespace {

constexpr std::uint64_t kFirst = 0x7f0000000000;

Bytes words(const std::vector<std::uint64_t>& values) {
  const auto bytes = std::as_bytes(std::span(values));
  return {bytes.begin(), bytes.end()};
}

MemoryBlock block_of(std::uint64_t address, const std::vector<std::uint64_t>& values) {
  return {address, 8 * std::ssize(values), true, false, std::make_shared<const Bytes>(words(values))};
}

/// A parameter, a variable and two blocks, which point to one another.
Capture linked_capture() {
  return {.key = {"k", "hash", {"GPU", 90, 132}, {{4, 2, 1}, {32, 1, 1}, 128}},
          .launch_number = 7,
          .resources = {.registers = 20, .carveout_percent = 50},
          .cubin = "machine code",
          .parameters = {words({5, kFirst + 8})},
          .variables = {{"v", words({kFirst + 0x1000, kFirst + 0x2000, kFirst + 0x2008})}},
          .memory = {block_of(kFirst, {11, kFirst + 0x1008}), block_of(kFirst + 0x1000, {kFirst, 22}),
                     block_of(kFirst + 0x2000, {33, 44})}};
}

std::string saved(const Capture& capture) {
  const Scratch folder;
  const auto read = [&](std::uint64_t address, std::span<std::byte> into) {
    std::ranges::copy(capture.memory.at(block_at(capture.memory, address).value()).given_bytes(),
                      into.begin());
  };
  save_capture(capture, read, folder.path() / "k.capture");
  return read_file(folder.path() / "k.capture");
}

std::filesystem::path kept_capture(const std::string& name) {
  return source_dir() / "test/capture/files" / (name + ".capture");
}

TEST_CASE("A capture reads back as it was written") {
  const Capture written = linked_capture();
  const Scratch folder;
  const Capture read = load_capture(folder.write("k.capture", saved(written)));
  CHECK(read.key == written.key);
  CHECK(read.resources == written.resources);
  CHECK(read.parameters == written.parameters);
  CHECK(saved(read) == saved(written));
}

TEST_CASE("Any damage to a capture is found, and named") {
  const std::string whole = saved(linked_capture());
  const Scratch folder;
  const auto error = [file = folder.path() / "k.capture"](const std::string& bytes) {
    std::ofstream(file) << bytes;  // Not synced, as there are thousands.
    return input_error([&] { load_capture(file); });
  };
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string flipped = whole;
    flipped[at] ^= 4;
    CHECK_THAT(error(flipped), contains("k.capture"));
    CHECK_THAT(error(whole.substr(0, at)), contains(at < 16 ? "is not a capture" : "cut short"));
  }
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    if (const std::string bytes = damaged(whole, seed); bytes != whole)
      CHECK_THAT(error(bytes), contains("k.capture"));
  }
  CHECK_THAT(error(replaced(whole, "machine code", "machine coda")), contains("cubin is damaged"));
  Capture overlapping = linked_capture();
  overlapping.memory[1].address = kFirst + 8;
  CHECK_THAT(error(saved(overlapping)), contains("memory[1].address"));
}

TEST_CASE("A capture that fails half way leaves no file") {
  const Scratch folder;
  const auto fail = [](std::uint64_t, std::span<std::byte>) { throw Error("the GPU is gone"); };
  CHECK_THROWS_WITH(save_capture(linked_capture(), fail, folder.path() / "k.capture"), "the GPU is gone");
  CHECK(std::filesystem::is_empty(folder.path()));
}

TEST_CASE("A replay's pointers lead where the program's did, through cycles and variables") {
  const KernelJob job = replay_job(linked_capture(), "k.capture");
  AddressSpace space;
  const PtxVariable declared{.name = "v", .space = "global", .type = "b8", .bytes = 24};
  const std::uint64_t variable = space.add_variable(ptx::variable_of(declared, true));
  const std::uint64_t parameter = space.place(memory_image(job.arguments, job.symbols)).at(0);
  const auto word = [&](std::uint64_t address) { return space.read(address, 8); };
  CHECK(word(parameter) == 5);
  const std::uint64_t first = word(parameter + 8) - 8;
  CHECK(word(first) == 11);
  CHECK(word(word(first + 8)) == 22);
  CHECK(word(word(first + 8) - 8) == first);
  CHECK(word(variable) == word(first + 8) - 8);
  CHECK(word(word(variable + 8)) == 33);
  CHECK(word(word(variable + 16)) == 44);
}

TEST_CASE("A capture whose parts do not agree is refused") {
  Capture capture = load_capture(kept_capture("increment"));
  capture.parameters.pop_back();
  CHECK_THAT(input_error([&] { replay_job(capture, "k.capture"); }),
             contains("k.capture: its PTX has no such kernel"));
  Capture chain = linked_capture();
  chain.memory.clear();
  for (std::uint64_t link = 0; link < 20; ++link)
    chain.memory.push_back(block_of(kFirst + 256 * link, {kFirst + 256 * (link + 1), 0}));
  CHECK_THAT(input_error([&] { replay_job(chain, "k.capture"); }), contains("8 levels of pointers"));
}

TEST_CASE("A kernel whose name holds a lambda is replayed") {
  Capture capture = linked_capture();
  capture.key.entry = "_Z4eachIZ4mainEUliE_EvT_";
  const KernelJob job = replay_job(capture, "k.capture");
  CHECK_THAT(job.captured->kernel.name, contains("{lambda(int)#1}"));
  CHECK_FALSE(compiles_each_block(job));
}

TEST_CASE("recommend and tune take a capture in place of a kernel") {
  const KernelJob job = load_capture_job(kept_capture("increment"));
  CHECK(job.reference_grid == Grid{63, 1, 1});
  CHECK(std::get<Value>(job.arguments.at(1)).pointers.at(0).target.at(0).type == ScalarType::f32);
  const std::string name = GENERATE("increment", "sum_fields");
  const std::string model = GENERATE("h100", "gtx680");
  const ProcessResult result =
      run({"recommend", "--json", "--variants", "none", "--model", model, kept_capture(name)});
  const Json best = parse_json(output_of(result), "the answer")["best"];
  CHECK(best["block"][0].get<int>() * best["grid"][0].get<int>() >= 4000);
  CHECK(run({"tune", "--dry-run", "--model", model, "--", kept_capture(name)}).status == 0);
  CHECK_THAT(run({"recommend", "--model", model, "--arg", "i32=1", kept_capture(name)}).err,
             contains("a capture has its code"));
}

TEST_CASE("The launcher for a capture checks the values that its code is specialised to") {
  const KernelJob job = load_capture_job(kept_capture(GENERATE("increment", "sum_fields")));
  const Problem problem{.main = build_kernel(job, {}, {})};
  VariantSpace space(problem, {}, &job);
  const Config plain = job.reference.value();
  const Specialisation known =
      known_arguments(space.rewriter(plain).code(), resolve(problem, plain), job.context).all;
  const Config config = plain.with({.specialised = known});
  REQUIRE(space.build({&config, 1}).size() == 1);
  const std::string code = launcher_code(space.offer(config, 1, 2), "h");
  REQUIRE_FALSE(known.values.empty());
  for (const auto& [field, bits, is_float] : known.values)
    CHECK_THAT(code, contains(fmt::format("a[{}].field({}, {}) == {}LL", field.argument, field.offset,
                                          field.bytes, bits)));
  CHECK_THAT(code, contains(".entry ub_as_written"));
}

TEST_CASE("Room is made by deleting the captures that are worth least") {
  const auto group = [](double time_us, const std::vector<std::string>& files) {
    LaunchGroup made{.time_us = time_us};
    for (const std::string& file : files) made.captures.push_back({"/no/such/" + file, 1, 10});
    return made;
  };
  std::vector groups{group(60, {"early", "late"}), group(1, {"minor"}), group(30, {}), group(0.01, {})};
  CHECK(!make_room(groups, 3, {.bytes = 10}, 30));
  CHECK(!make_room(groups, 2, {.bytes = 25}, 30));
  CHECK(groups[1].captures.size() == 1);
  CHECK(make_room(groups, 2, {.bytes = 10}, 30));
  CHECK(groups[1].obstacle == text_of(Obstacle::out_of_room));
  CHECK(groups[0].captures.size() == 2);
  CHECK(make_room(groups, 2, {.bytes = 20}, 30));
  CHECK(groups[0].captures.at(0).file == "/no/such/late");
}

}  // namespace
}  // namespace ubench::test
