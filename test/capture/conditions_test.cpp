#include "ubench/capture/conditions.hpp"

#include <nlohmann/json.hpp>

#include "test/support/catch.hpp"
#include "test/support/jobs.hpp"
#include "ubench/kernel/translation.hpp"
#include "ubench/trace/influence.hpp"

namespace ubench::test {
namespace {

Influence influence_of(const std::string& name) {
  static const Translation kCode = translate(job_of("influence.cu", "", {}), 90, {});
  Kernel kernel{name, name, kCode.ptx};
  for (const PtxVariable& declared : kCode.module.find(name)->parameters)
    kernel.arguments.emplace_back(Value{std::nullopt, Bytes(declared.bytes)});
  return find_influence(kernel);
}

constexpr std::uint64_t kLow = 0x7f0000100000;
constexpr std::uint64_t kHigh = kLow + 0x100000;

/// `k(struct {pointer, pointer}, int)`, with two allocations of 4096 bytes and a variable.
Capture launch_with(std::uint64_t one, std::uint64_t other, int size = 100) {
  return {.parameters = {std::get<Value>(value(std::array{one, other})).bytes,
                         std::get<Value>(value(size)).bytes},
          .variables = {{"limits", std::get<Value>(value(std::array{7, -3})).bytes}},
          .memory = {{kLow, 4096}, {kHigh, 4096}}};
}

const ArgumentField kOne{.bytes = 8};
const ArgumentField kOther{.offset = 8, .bytes = 8};
const ArgumentField kSize{.argument = 1, .bytes = 4};

/// It goes through a plan's JSON on the way.
bool holds(const Assumption& assumption, const Capture& launch) {
  const Json json = parse_json(to_text(conditions_json({assumption})), "conditions");
  const Conditions read = read_conditions(Field(json, "conditions"));
  CHECK(read == Conditions{assumption});
  CapturedState state(launch);
  return are_met(read, launch.parameters, state);
}

TEST_CASE("Sizes are read as signed integers, from parameters and from constants") {
  CHECK(holds(assume::InRange{kSize, 100, 100}, launch_with(0, 0)));
  CHECK(holds(assume::InRange{kSize, INT64_MIN, -1}, launch_with(0, 0, -5)));
  CHECK(!holds(assume::InRange{kSize, 0, INT64_MAX}, launch_with(0, 0, -5)));
  CHECK(holds(assume::WithinExtent{kSize, 1, 100}, launch_with(0, 0)));
  CHECK(!holds(assume::WithinExtent{kSize, 1, 100}, launch_with(0, 0, 101)));
  CHECK(holds(assume::InRange{{0, "limits", 4, 4}, -3, -3}, launch_with(0, 0)));
  CHECK(!holds(assume::InRange{{0, "limits", 8, 4}, INT64_MIN, INT64_MAX}, launch_with(0, 0)));
  CHECK(!holds(assume::InRange{{0, "absent", 0, 4}, INT64_MIN, INT64_MAX}, launch_with(0, 0)));
  CHECK(!holds(assume::InRange{{1, "", 0, 8}, INT64_MIN, INT64_MAX}, launch_with(0, 0)));
}

TEST_CASE("Pointers are apart by their reaches or their allocations, and not where that is in doubt") {
  const auto are_apart = [](std::optional<ByteRange> reach, std::uint64_t one, std::uint64_t other) {
    return holds(assume::Apart{{kOne, reach}, {{kOther, reach}}}, launch_with(one, other));
  };
  CHECK(are_apart(ByteRange{0, 400}, kLow, kLow + 400));
  CHECK(!are_apart(ByteRange{0, 400}, kLow, kLow + 396));
  CHECK(are_apart(ByteRange{0, INT64_MAX}, kLow, kHigh));
  CHECK(are_apart(ByteRange{-(1 << 30), 1 << 30}, kLow, kHigh));
  CHECK(!are_apart(ByteRange{-(1 << 30), -(1 << 20)}, kLow, kHigh));
  CHECK(are_apart(std::nullopt, kLow, kHigh));
  CHECK(are_apart(std::nullopt, kLow, 0));
  CHECK(!are_apart(std::nullopt, kLow, kLow + 4000));
  CHECK(!are_apart(std::nullopt, kLow, kHigh + 0x100000));
  // The first lies in one allocation, and reaches into the other.
  CHECK(!holds(assume::Apart{{kOne, ByteRange{0x100000, 0x100400}}, {{kOther}}}, launch_with(kLow, kHigh)));
  CHECK(holds(assume::Apart{{{0, "limits", 0, 0}}, {{kOne}, {kOther}}}, launch_with(kLow, kHigh)));
}

TEST_CASE("Equal pointers and readable bytes are checked, and no plan combines parts") {
  CHECK(holds(assume::SamePointer{kOne, kOther}, launch_with(kLow, kLow)));
  CHECK(!holds(assume::SamePointer{kOne, kOther}, launch_with(kLow, kHigh)));
  CHECK(holds(assume::Readable{kOne, {-96, 4000}}, launch_with(kLow + 96, 0)));
  CHECK(!holds(assume::Readable{kOne, {-96, 4001}}, launch_with(kLow + 96, 0)));
  CHECK(!holds(assume::Readable{kOne, {-97, 4000}}, launch_with(kLow + 96, 0)));
  const Capture launch = launch_with(kLow, kHigh);
  CapturedState state(launch);
  CHECK(!are_met({assume::PartsCombined{kOne}}, launch.parameters, state));
}

TEST_CASE("Pointers in memory and textures are found") {
  CHECK(influence_of("chases").loads_pointers);
  CHECK(!influence_of("sparse_rows").loads_pointers);
  CHECK(influence_of("samples").uses_textures);
  for (const auto& [name, bytes] : {std::pair{"bound_through_shared", 4}, {"indexes_parameter", 32}}) {
    const std::vector<ParameterUse> uses = influence_of(name).uses;
    const auto second = std::ranges::find(uses, 1U, &ParameterUse::parameter);
    REQUIRE(second != uses.end());
    CHECK(second->decides);
    CHECK(second->bytes == bytes);
  }
}

}  // namespace
}  // namespace ubench::test
