// Specialised entries on the mock driver: which values count as sizes, and which code a launch gets.

#include "ubench/capture/program/sizes.hpp"
#include "test/capture/programs.hpp"
#include "test/support/edit.hpp"
#include "ubench/base/hash.hpp"
#include "ubench/capture/replay.hpp"
#include "ubench/capture/size_cache.hpp"
#include "ubench/compile/nvcc.hpp"
#include "ubench/kernel/known_arguments.hpp"
#include "ubench/kernel/pinned_code.hpp"
#include "ubench/search/recommend.hpp"

namespace ubench::test {
namespace {

/// A captured program, and entries for its kernel.
class Planner {
 public:
  explicit Planner(const std::string& name) {
    REQUIRE(shell("ubench capture -o out -- programs " + name).status == 0);
    group = load_profile(shell.path() / "out").kernels.at(0).group;
    for (const CapturedLaunch& launch : group.captures) captures.push_back(load_capture(launch.file));
  }

  Specialisation known() const {
    const KernelJob job = replay_job(captures.back(), "the capture");
    const Kernel kernel = load_kernel(job, {});
    return known_arguments(*kernel_info(kernel.ptx, kernel.entry), resolve(kernel, group.key.shape.block),
                           context_of(group, captures))
        .all;
  }

  /// The mock runs a cubin's PTX.
  SizedCode code(const Variant& variant) const {
    const std::string& name = group.key.entry;
    const std::string ptx = variant_ptx(Rewriter(captures.back().ptx, name), variant, nullptr, "sm_90", {});
    SizedCode made{variant.specialised.value_or(Specialisation{}),
                   assemble(name, ptx, "sm_90", {}, name).cubin};
    require_writable_folder(shell.path() / "out/code");
    write_file(shell.path() / "out/code" / (digest(made.cubin) + ".ptx"), ptx);
    return made;
  }

  PlanEntry entry(const Variant& variant) const {
    PlanEntry made{.key = group.key,
                   .launch = group.key.shape,
                   .extra_arguments = extra_arguments(variant, group.key.shape.grid),
                   .cubin = code(variant).cubin,
                   .rule = LaunchChange{group.key.shape.block},
                   .variant = variant};
    if (variant.specialised) made.recipe = {captures.back().ptx, "sm_90", {}};
    return made;
  }

  Variant at_width(std::int64_t width) const {
    Variant variant{.specialised = known()};
    variant.specialised->values.at(0).bits = width;
    return variant;
  }

  void save(const Plan& plan) const {
    save_plan_code(plan, shell.path() / "out");
    write_file(shell.path() / "out/plan.json", to_text(launch_plan_json(plan)));
  }

  Workplace shell;
  LaunchGroup group;
  std::vector<Capture> captures;
};

std::vector<int> changed_by_entry(const Json& report) {
  std::vector<int> counts;
  for (const Json& entry : report["entries"]) counts.push_back(entry["changed"]);
  return counts;
}

TEST_CASE("A size that changes now and then is specialised to, and a counter is not") {
  const Planner planner("phases");
  const LaunchHistory& history = planner.group.history;
  CHECK(history.launches == 80);
  CHECK(history.chained == 79);
  CHECK(history.word_changes.at(2) == std::vector<std::int64_t>{1, 0});
  CHECK(history.word_changes.at(4) == std::vector<std::int64_t>{79});
  CHECK(planner.known().values == std::vector<FixedValue>{{{2, "", 0, 8}, 6}, {{3, "", 0, 4}, 600}});

  PlanEntry entry = planner.entry(planner.at_width(6));
  add_other_sizes(entry, planner.group, planner.captures.back());
  REQUIRE(entry.other_sizes.size() == 1);
  CHECK(entry.other_sizes[0].cubin == planner.code(planner.at_width(20)).cubin);
  planner.save({{entry}});
  CHECK(changed_by_entry(planner.shell.applied("phases")) == std::vector{80});
}

TEST_CASE("A launch with other values gets the general variant, and sizes that recur get their own code") {
  const Planner planner("phases");
  const Plan plan{{planner.entry(planner.at_width(6)), planner.entry({.max_registers = 32})}};
  planner.save(plan);
  const std::filesystem::path folder = planner.shell.path() / "cache/ubench/sizes";
  const std::string variables = "PROGRAM_GOES_ON=1 XDG_CACHE_HOME=$PWD/cache";
  const SizedCode wanted = planner.code(planner.at_width(50));

  // The mock's streams never drain here, so nothing may be loaded while the program runs.
  const Json first = planner.shell.applied("phases", variables + " MOCK_CUDA=streams_stay_busy");
  CHECK(changed_by_entry(first) == std::vector{40, 40});
  CHECK(first["entries"][0]["mismatch"] == "values");
  const SizeCache cache(folder, plan.entries[0]);
  {
    const std::jthread assembler = serve_sizes(plan, folder);  // In case the run ended before its turn.
    for (int looks = 0; looks < 1000 && !cache.find(wanted.sizes); ++looks)
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  CHECK(cache.find(wanted.sizes).value().cubin == wanted.cubin);
  CHECK(changed_by_entry(planner.shell.applied("phases", variables)) == std::vector{80, 0});

  for (const std::filesystem::path& file : planner.shell.files(".sized"))
    write_file(file, read_file(file) + "damaged");
  CHECK(changed_by_entry(planner.shell.applied("phases", variables + " MOCK_CUDA=streams_stay_busy")) ==
        std::vector{40, 40});
}

TEST_CASE("Launches alternate their direction, and get a programmatic dependency") {
  const Planner planner("chain");
  planner.save({{planner.entry({.alternates = true, .overlaps = true})}});
  CHECK(changed_by_entry(planner.shell.applied("chain")) == std::vector{40});
  std::string expected;
  for (int pair = 0; pair < 20; ++pair)
    expected += "launch with 1 attributes, ending in 255\nlaunch with 1 attributes, ending in 0\n";
  CHECK_THAT(planner.shell("MOCK_CUDA=logs_launches ubench apply out -- programs chain").err,
             contains(expected));
}

TEST_CASE("A plan whose specialised entry is damaged is refused, with the field") {
  const Planner planner("chain");
  planner.save({{planner.entry(planner.at_width(10))}});
  const std::filesystem::path path = planner.shell.path() / "out/plan.json";
  const Json whole = parse_json(read_file(path), "the plan");
  const auto [place, replacement, cause] = GENERATE(table<std::string, Json, std::string>(
      {{"/variant/specialised/values/0/bits", 1.5, "whole number"},
       {"/variant/specialised/values/0/bytes", 9, "at most 8"},
       {"/variant/specialised", nullptr, "must be specialised"},
       {"/variant/specialised/values/0/bits", 20, "not that of the entry's values"},
       {"/variant/alternates", true, "not that of the entry's launch"},
       {"/launch/code", nullptr, "must have code of its own"}}));
  Json damaged = whole;
  damaged[Json::json_pointer("/entries/0" + place)] = replacement;
  write_file(path, to_text(damaged));
  CHECK_THAT(input_error([&] { load_plan(path); }), contains(cause));
}

}  // namespace
}  // namespace ubench::test
