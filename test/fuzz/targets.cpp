// The libFuzzer targets. test/fuzz/run builds them, and UBENCH_FUZZ names the one to run.

#include <fmt/core.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <map>
#include <nlohmann/json.hpp>

#include "ubench/base/document.hpp"
#include "ubench/base/error.hpp"
#include "ubench/base/hash.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/base/scratch.hpp"
#include "ubench/capture/capture_file.hpp"
#include "ubench/capture/inject/images.hpp"
#include "ubench/capture/plan_file.hpp"
#include "ubench/capture/replay.hpp"
#include "ubench/compile/cubin.hpp"
#include "ubench/kernel/argument_spec.hpp"
#include "ubench/kernel/npy.hpp"
#include "ubench/ptx/module.hpp"
#include "ubench/sweep/journal.hpp"
#include "ubench/trace/interpreter.hpp"
#include "ubench/trace/trace.hpp"

namespace ubench::fuzz {
namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

struct Ignorer : Observer {
  void on_block(int /*block*/, const Lanes& lanes, double weight) override {
    require(!lanes.empty() && weight >= 1);
  }
  void on_access(const Access& access) override { require(!access.lanes->empty()); }
};

Kernel kernel_of(std::string_view text, const PtxFunction& entry) {
  Kernel kernel{entry.name, entry.name, std::string(text), {40, 3, 1, 2}};
  for (const PtxVariable& parameter : entry.parameters)
    kernel.arguments.push_back(parameter.bytes == 8 ? buffer<int>(4096, randint(-1, 100)) : value(100));
  return kernel;
}

void take_ptx(std::string_view input) {
  const PtxModule module = parse_ptx(input);
  const auto entry = std::ranges::find_if(module.functions, &PtxFunction::is_entry);
  if (entry == module.functions.end()) return;
  const Kernel kernel = kernel_of(keep_only_entry(input, module, entry->name), *entry);
  // A whole trace is a thousand times slower than this, so only some of the kernels that end get one.
  Ignorer ignorer;
  const TracedThreads few{kernel.extent, {8, 2, 1}, {{0, 0, 0}, {1, 0, 0}, {9, 1, 0}, {39, 2, 0}}};
  const auto warnings = interpret(compile_program(kernel), few, 1e5, ignorer);
  if (hash_bytes(input) % 16 != 0 || !warnings.empty()) return;
  for (const AccessGroup& group : trace_kernel(kernel).groups)
    require(group.executions > 0 && std::isfinite(group.copies) && group.trips >= 1);
}

void take_argument(std::string_view input) {
  if (trim(input).starts_with('@')) return;  // It would name a file.
  const Argument argument = parse_argument(input);
  const auto* buffer = std::get_if<Buffer>(&argument);
  if (buffer == nullptr) return require(!std::get<Value>(argument).bytes.empty());
  require(buffer->bytes() > 0);
  for (const std::int64_t index : {std::int64_t{0}, buffer->count - 1})
    require(std::isfinite(decode(buffer->type, element_bits(buffer->type, buffer->fill, 0, index))));
}

void take_npy(std::string_view input) {
  static const Scratch folder;
  const Buffer buffer = load_npy(folder.write("input.npy", input), 1 << 20);
  require(buffer.count > 0 && std::ssize(*buffer.contents) == buffer.bytes());
}

void take_journal(std::string_view input) {
  // No mutation finds a checksum, so the input is also read with one before each whole line.
  std::string text;
  for (std::string_view rest = input; rest.find('\n') != std::string_view::npos;) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    text.append(digest(line)).append("\t").append(line).append("\n");
    rest.remove_prefix(line.size() + 1);
  }
  text += input;
  for (const std::string_view journal : {input, std::string_view(text)}) {
    std::map<std::string, std::string> records;
    const std::size_t sound = read_journal_lines(journal, records);
    // What the repair keeps must read the same.
    std::map<std::string, std::string> again;
    require(sound <= journal.size() && read_journal_lines(journal.substr(0, sound), again) == sound &&
            again == records);
  }
}

/// No mutation finds a checksum or the index's length, so they are made to fit.
std::string sealed_capture(std::string_view input) {
  constexpr std::size_t kFrameBytes = 16;  // Of the magic, and of the trailer.
  const std::size_t split = input.rfind("{\n  \"format\"");
  if (split == std::string_view::npos || split < kFrameBytes || split + kFrameBytes > input.size())
    return std::string(input);
  Json index = parse_json(input.substr(split, input.size() - split - kFrameBytes), "the index");
  std::string_view rest = input.substr(kFrameBytes, split - kFrameBytes);
  const auto seal = [&](Json& section) {
    if (!section.is_object() || !section["bytes"].is_number_unsigned()) return;
    const std::string_view bytes = rest.substr(0, section["bytes"].get<std::size_t>());
    section["checksum"] = fmt::format("{:016x}", XXH3_64bits(bytes.data(), bytes.size()));
    rest.remove_prefix(bytes.size());
  };
  for (const char* key : {"cubin", "ptx"}) seal(index[key]);
  for (const char* key : {"parameters", "variables", "memory"}) std::ranges::for_each(index[key], seal);
  const std::string text = index.dump();
  const std::array<std::uint64_t, 2> trailer{text.size(), XXH3_64bits(text.data(), text.size())};
  return std::string(input.substr(0, split))
      .append(text)
      .append(reinterpret_cast<const char*>(trailer.data()), kFrameBytes);
}

void take_capture(std::string_view input) {
  static const Scratch folder;
  const Capture capture =
      load_capture(folder.write("input.capture", hash_bytes(input) % 8 == 0 ? input : sealed_capture(input)));
  require(replay_job(capture, "input.capture").arguments.size() == capture.parameters.size());
}

/// A module as a program gives it to the driver.
void take_image(std::string_view input) try {
  ptx_for(input, 90, 90);
  variables_in_cubin(cubin_for(input, 90));
} catch (const Error&) {
  // The launch is then listed as not captured.
}

/// No mutation finds the code's hash, so "CODE" stands for it. What is read must serve any launch, and be
/// written.
void take_plan(std::string_view input) {
  static const Scratch folder;
  static const std::string hash = [] {
    save_plan_code({{PlanEntry{.cubin = "code", .ptx = "code"}}}, folder.path());
    return digest("code");
  }();
  std::string text(input);
  for (std::size_t at = 0; (at = text.find("CODE", at)) != std::string::npos;) text.replace(at, 4, hash);
  const Plan plan = load_plan(folder.write("plan.json", text));
  for (const PlanEntry& entry : plan.entries) {
    for (const Grid grid : {Grid{1, 1, 1}, Grid{1000, 7, 3}, Grid{INT32_MAX, 65535, 1}}) {
      const auto changed = changed_shape(entry, {grid, entry.key.shape.block, entry.key.shape.shared_bytes});
      require(!changed || changed->extra_arguments.size() == entry.extra_arguments.size());
    }
  }
  require(launch_plan_json(plan)["entries"].size() == plan.entries.size());
}

auto chosen_target() {
  const std::map<std::string_view, void (*)(std::string_view)> targets{
      {"ptx", take_ptx},         {"argument", take_argument}, {"npy", take_npy},  {"journal", take_journal},
      {"capture", take_capture}, {"image", take_image},       {"plan", take_plan}};
  const char* name = std::getenv("UBENCH_FUZZ");
  if (name == nullptr || !targets.contains(name))
    throw Error("set UBENCH_FUZZ to ptx, argument, npy, journal, capture, image or plan");
  return targets.at(name);
}

}  // namespace
}  // namespace ubench::fuzz

/// A target may throw InputError; anything else that it throws is a finding.
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer names it.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) try {
  static const auto take = ubench::fuzz::chosen_target();
  take({data, size});
  return 0;
} catch (const ubench::InputError&) {
  return 0;
}
