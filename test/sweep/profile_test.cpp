#include "ubench/sweep/profile.hpp"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "test/support/catch.hpp"
#include "test/support/edit.hpp"
#include "test/support/fake_device.hpp"
#include "ubench/base/process.hpp"
#include "ubench/base/scratch.hpp"
#include "ubench/gpu/cuda.hpp"
#include "ubench/gpu/cupti.hpp"
#include "ubench/messages/refusal.hpp"
#include "ubench/sweep/sweep_file.hpp"

namespace ubench::test {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

constexpr const char* kSweepName = "fake-gpu-test.sweep.json";

/// Two probes on a noisy fake device, whose n-th launch takes the same time in every fixture.
struct ProfileFixture {
  explicit ProfileFixture(const fs::path& folder)
      : request{select_instances({"empty", "empty:carveout=50"}), {.shapes = "pow2"}, true, folder} {
    device.behaviour.sample = [](Shape block, int launch, int) {
      return Sample{20 * bowl_us(block) + static_cast<double>(mix_bits(launch) % 1000) / 300, {}};
    };
  }

  Sweep run() {
    return run_profile(device, request, {progress, [&](std::string_view text) { notes += text; }}).sweep;
  }

  void before_batch(int number, std::function<void()> fault) {
    device.behaviour.clock_mhz = [number, fault = std::move(fault)](int batch) {
      if (batch == number) fault();
      return 1980;
    };
  }

  /// Runs until the device falls off the bus, and returns the error.
  std::string lose_device_at(int batch) {
    before_batch(batch, [] { throw CudaError(cudaErrorLaunchFailure, "finish a launch"); });
    try {
      run();
    } catch (const Error& failure) {
      return failure.what();
    }
    return "(finished)";
  }

  FakeDevice device;
  ProfileRequest request;
  std::function<void(std::string_view, double)> progress = [](auto, auto) {};
  std::string notes;
};

/// A digest of the sweep file, less what differs between two runs.
std::string measurements(Sweep sweep) {
  sweep.run = {};
  for (KernelSweep& probe : sweep.kernels) probe.timing_wall_s = 0;
  return digest(sweep_to_text(sweep));
}

struct WholeRun {
  std::string measurements;
  int batches = 0;
  int counted = 0;
  std::vector<int> launches_before;  ///< By batch.
};

const WholeRun& whole_run() {
  static const WholeRun whole = [] {
    const Scratch scratch;
    ProfileFixture fixture(scratch.path());
    FakeBehaviour& behaviour = fixture.device.behaviour;
    std::vector<int> launches;
    behaviour.clock_mhz = [&](int) {
      launches.push_back(behaviour.launches);
      return 1980;
    };
    const std::string text = measurements(fixture.run());
    launches.push_back(behaviour.launches);
    return WholeRun{text, behaviour.batches, behaviour.counted, launches};
  }();
  return whole;
}

Names files_in(const fs::path& folder) {
  Names names;
  for (const fs::path& file : fs::directory_iterator(folder)) names.push_back(file.filename());
  std::ranges::sort(names);
  return names;
}

/// The device goes on from batch `finished`. A batch measured twice or never would shift all the later noise.
FakeBehaviour check_resumes(const fs::path& folder, int finished) {
  ProfileFixture fixture(folder);
  fixture.device.behaviour.batches = finished;
  fixture.device.behaviour.launches = whole_run().launches_before.at(finished);
  CHECK(measurements(fixture.run()) == whole_run().measurements);
  CHECK(fixture.device.behaviour.batches == whole_run().batches);
  CHECK(fixture.device.behaviour.ceilings_measured == 0);
  CHECK_THAT(fixture.notes, contains("Resuming"));
  CHECK(files_in(folder) == Names{kSweepName});
  return fixture.device.behaviour;
}

/// Runs the fixture in a child process. Returns the signal that killed it, else 1 if it threw `error`, else
/// 0.
int in_child(ProfileFixture& fixture, const std::string& error = {}) {
  const pid_t child = fork();
  if (child == 0) {
    try {
      fixture.run();
    } catch (const std::exception& failure) {
      _exit(std::string_view(failure.what()).find(error) != std::string_view::npos ? 1 : 0);
    }
    _exit(0);
  }
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  return WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
}

void die(int /*signal*/ = 0) { raise(SIGKILL); }

/// A write past `bytes` fails, after `on_overflow` has run.
void limit_files(rlim_t bytes, sighandler_t on_overflow) {
  std::signal(SIGXFSZ, on_overflow);
  const rlimit limit{bytes, bytes};
  setrlimit(RLIMIT_FSIZE, &limit);
}

TEST_CASE("Generated probes are timed at a few shapes, resumed like the rest, and read back whole") {
  const auto profile = [](std::optional<int> lost_batch) {
    const Scratch scratch;
    ProfileFixture fixture(scratch.path());
    fixture.request.options.counters = CounterScope::none;
    fixture.request.generated = generated_instances(130);
    if (lost_batch) CHECK_THAT(fixture.lose_device_at(*lost_batch), contains("generated:seed="));
    fixture.device.behaviour.clock_mhz = FakeBehaviour().clock_mhz;
    fixture.device.behaviour.sample = [](Shape block, int, int) { return Sample{20 * bowl_us(block), {}}; };
    return fixture.run();
  };
  const Sweep sweep = profile(GENERATE(std::optional<int>(), std::optional(200)));
  const Sweep read = sweep_from_text(sweep_to_text(sweep), "some.json");
  REQUIRE(read.generated.size() == 130);
  for (std::size_t seed = 0; seed < read.generated.size(); ++seed) {
    Kernel kernel = read.generated[seed].kernel;
    CHECK_THAT(std::exchange(kernel.ptx, sweep.generated[seed].kernel.ptx),
               contains(".entry " + kernel.entry));
    CHECK(kernel == sweep.generated[seed].kernel);
    CHECK(read.generated[seed].timings.size() >= 24);
  }
  const Timing& last = read.generated.back().timings.back();
  CHECK(last.time_us() == Approx(20 * bowl_us(last.block)).epsilon(1e-3));
}

TEST_CASE("A profile saves its sweep, and sets an earlier one aside") {
  const Scratch scratch;
  ProfileFixture fixture(scratch.path() / "new folder");
  fixture.request.options = {
      .shapes = "32x8,7x3x5,2048", .extra_metrics = {"extra.sum"}, .cache = CacheState::cold};
  fixture.run();
  CHECK(files_in(fixture.request.folder) == Names{kSweepName});

  const Sweep saved = load_sweep(fixture.request.folder / kSweepName);
  CHECK(saved.device == fixture.device.description);
  CHECK(saved.run.options == fixture.request.options);
  CHECK(saved.ceilings.figures.size() == 1);
  REQUIRE(saved.kernels.size() == 2);
  const KernelSweep& probe = saved.kernels[1];
  CHECK(probe.kernel.name == "empty:carveout=50");
  CHECK(probe.find(Shape{7, 3, 5})->time_us() == Approx(20 * bowl_us({7, 3, 5})).epsilon(0.01));
  CHECK_THAT(to_string(probe.refused.at(0).reason), contains("limit of 1024"));
  CHECK(probe.counters.find(Shape{32, 8, 1}, "extra.sum") == 256);

  const std::string first = read_file(fixture.request.folder / kSweepName);
  write_file(fixture.request.folder / "fake-gpu-test.model.json", "{}");
  fixture.run();
  CHECK(files_in(fixture.request.folder) == Names{"earlier", kSweepName});
  CHECK(files_in(fixture.request.folder / "earlier/1") == Names{"fake-gpu-test.model.json", kSweepName});
  CHECK(read_file(fixture.request.folder / "earlier/1" / kSweepName) == first);
}

TEST_CASE("After kill -9 at any batch, a profile resumes and measures nothing twice") {
  REQUIRE(whole_run().batches > 10);
  for (int batch = 0; batch < whole_run().batches; ++batch) {
    CAPTURE(batch);
    const Scratch scratch;
    ProfileFixture fixture(scratch.path());
    fixture.before_batch(batch, [] { die(); });
    REQUIRE(in_child(fixture) == SIGKILL);
    check_resumes(scratch.path(), batch);
  }
}

TEST_CASE("Counters collected before a kill are kept, even if counters are then refused") {
  const Scratch scratch;
  ProfileFixture killed(scratch.path());
  killed.device.behaviour.on_count = [&] {
    if (killed.device.behaviour.counted > 0) die();
  };
  REQUIRE(in_child(killed) == SIGKILL);
  SECTION("allowed") {
    const int counted = check_resumes(scratch.path(), whole_run().batches).counted;
    CHECK((counted > 0 && counted < whole_run().counted));
  }
  SECTION("refused") {
    ProfileFixture fixture(scratch.path());
    fixture.device.behaviour.on_prepare_counters = [] { throw CountersUnavailable("busy"); };
    const Sweep sweep = fixture.run();
    CHECK(sweep.kernels[0].counters.find(Shape{64, 4, 1}, "instructions") == 256);
    CHECK(sweep.kernels[0].counters.missing_reason.empty());
    CHECK(sweep.kernels[1].counters.missing_reason == "busy");
  }
}

TEST_CASE("A full disk or a kill while the sweep is saved loses nothing and leaves no part") {
  const bool killed = GENERATE(true, false);
  const Scratch scratch;
  ProfileFixture fixture(scratch.path());
  fixture.progress = [&](std::string_view stage, double) {
    if (stage == "counters of empty:carveout=50") limit_files(1000, killed ? die : SIG_IGN);
  };
  REQUIRE(in_child(fixture, kSweepName) == (killed ? SIGKILL : 1));
  CHECK_FALSE(fs::exists(scratch.path() / kSweepName));
  CHECK(files_in(scratch.path()).size() == (killed ? 2 : 1));
  CHECK(check_resumes(scratch.path(), whole_run().batches).counted == 0);
}

TEST_CASE("A full disk or a kill that tears the journal's last line costs only that batch") {
  const bool killed = GENERATE(true, false);
  const Scratch scratch;
  ProfileFixture fixture(scratch.path());
  const auto journal = [&] { return scratch.path() / files_in(scratch.path()).at(0); };
  fixture.before_batch(4, [&] { limit_files(fs::file_size(journal()) + 50, killed ? die : SIG_IGN); });
  REQUIRE(in_child(fixture, "make room") == (killed ? SIGKILL : 1));
  REQUIRE(read_file(journal()).back() != '\n');

  // What the second run appends must not be glued to the torn line.
  ProfileFixture second(scratch.path());
  second.device.behaviour.batches = 4;
  second.device.behaviour.launches = whole_run().launches_before.at(4);
  second.lose_device_at(6);
  check_resumes(scratch.path(), 6);
}

TEST_CASE("A journal is trusted only up to a damaged line") {
  const Scratch scratch;
  ProfileFixture(scratch.path()).lose_device_at(5);
  const std::string name = files_in(scratch.path()).at(0);
  std::string text = read_file(scratch.path() / name);
  text[text.size() - 3] ^= 1;
  scratch.write(name, text);
  check_resumes(scratch.path(), 4);
}

TEST_CASE("A lost device ends the profile with the probe's name, and it resumes") {
  const Scratch scratch;
  const int last = whole_run().batches - 1;
  CHECK_THAT(ProfileFixture(scratch.path()).lose_device_at(last),
             contains("empty:carveout=50: ") && contains("cudaErrorLaunchFailure") && contains("resumes"));
  check_resumes(scratch.path(), last);
}

TEST_CASE("Launches that all failed are tried again by the next run") {
  const Scratch scratch;
  ProfileFixture fixture(scratch.path());
  fixture.device.behaviour.sample = [](Shape, int, int) {
    return Sample{0, Diagnostic(NoLaunch::launch_failed, "out of memory")};
  };
  CHECK_THROWS_WITH(fixture.run(), contains("out of memory"));
  check_resumes(scratch.path(), 0);
}

TEST_CASE("A fault in the ceilings names the way round it") {
  const Scratch scratch;
  ProfileFixture fixture(scratch.path());
  fixture.device.behaviour.on_ceilings = [] {
    throw CudaError(cudaErrorIllegalInstruction, "finish a launch");
  };
  CHECK_THROWS_WITH(fixture.run(), contains("illegal instruction") && contains("--no-ceilings"));
  fixture.request.ceilings = false;
  fixture.run();
  CHECK(load_sweep(scratch.path() / kSweepName).kernels[1].timings.size() == 266);
}

TEST_CASE("A probe without memory is skipped, unless that would lose measurements") {
  const Scratch scratch;
  ProfileFixture fixture(scratch.path());
  fixture.device.behaviour.on_open = [](const Kernel& kernel) {
    if (kernel.name == "empty") throw CudaError(cudaErrorMemoryAllocation, "allocate");
  };
  SECTION("not begun") {
    fixture.run();
    const Sweep saved = load_sweep(scratch.path() / kSweepName);
    CHECK_THAT(saved.kernels[0].skipped_reason, contains("out of memory"));
    CHECK(saved.kernels[1].timings.size() == 266);
    CHECK_THAT(fixture.notes, contains("empty was skipped"));
  }
  SECTION("partly measured") {
    ProfileFixture(scratch.path()).lose_device_at(4);
    CHECK_THROWS_WITH(fixture.run(), contains("out of memory"));
    check_resumes(scratch.path(), 4);
  }
}

TEST_CASE("Each CUPTI refusal leaves a profile of timing alone, with the cause and the remedy") {
  const auto status = static_cast<CUptiResult>(GENERATE(35, 26, 39, 43, 45));
  const bool at_trial = GENERATE(true, false);
  const Scratch scratch;
  ProfileFixture fixture(scratch.path());
  FakeBehaviour& behaviour = fixture.device.behaviour;
  (at_trial ? behaviour.on_prepare_counters : behaviour.on_count) = [&] { check_cupti(status, "call"); };
  fixture.run();
  const Sweep saved = load_sweep(scratch.path() / kSweepName);
  for (const KernelSweep& probe : saved.kernels) {
    CHECK(probe.timings.size() == 266);
    CHECK(probe.counters.rows.empty());
    CHECK(probe.counters.missing_reason == explain_cupti(status, "call"));
  }
  CHECK_THAT(fixture.notes, contains(explain_cupti(status, "call")));
}

TEST_CASE("Work of another device or with other options is never mixed in, and is kept") {
  const std::vector<std::function<void(ProfileFixture&)>> changes{
      [](ProfileFixture& fixture) { fixture.device.description.uuid = "01"; },
      [](ProfileFixture& fixture) { fixture.device.description.driver = "2.0"; },
      [](ProfileFixture& fixture) { fixture.request.options.cache = CacheState::cold; },
      [](ProfileFixture& fixture) { fixture.request.options.seed = 2; },
      [](ProfileFixture& fixture) { fixture.request.options.shapes = "8x8x8"; },
      [](ProfileFixture& fixture) { fixture.request.options.counters = CounterScope::none; },
      [](ProfileFixture& fixture) { fixture.request.options.extra_metrics = {"extra.sum"}; },
      [](ProfileFixture& fixture) { fixture.request.options.quick = true; },
      [](ProfileFixture& fixture) { fixture.request.ceilings = false; },
      [](ProfileFixture& fixture) { fixture.request.instances.pop_back(); },
  };
  const Scratch scratch;
  ProfileFixture(scratch.path()).lose_device_at(5);
  for (const auto& change : changes) {
    ProfileFixture fixture(scratch.path());
    change(fixture);
    fixture.device.behaviour.sample = [](Shape, int, int) { return Sample{7000, {}}; };
    const Sweep sweep = fixture.run();
    CHECK(sweep.kernels[0].stability.reference_us.front() == 7000);
    CHECK(std::ranges::all_of(sweep.kernels[0].timings,
                              [](const Timing& t) { return t.samples_us[0] == 7000; }));
    CHECK_THAT(fixture.notes, contains("is not resumed"));
    fs::remove(scratch.path() / kSweepName);
  }
  check_resumes(scratch.path(), 5);
}

TEST_CASE("Work of another build is never mixed in", "[other-build]") {
  // A copy of this program with one more byte is the other build. It comes through here too.
  if (const char* folder = std::getenv("UBENCH_OTHER_BUILD_DIR")) {
    ProfileFixture(folder).lose_device_at(5);
    return;
  }
  const Scratch scratch;
  const fs::path other = scratch.write("other", read_file("/proc/self/exe") + ' ');
  fs::permissions(other, fs::perms::owner_all);
  ProfileFixture fixture(scratch.path() / "results");
  REQUIRE(run_process(
              {"env", "UBENCH_OTHER_BUILD_DIR=" + fixture.request.folder.string(), other, "[other-build]"})
              .status == 0);
  CHECK(measurements(fixture.run()) == whole_run().measurements);
  CHECK(fixture.device.behaviour.batches == whole_run().batches);
  CHECK_THAT(fixture.notes, contains("is not resumed"));
}

TEST_CASE("Two profiles cannot share a journal") {
  const Scratch scratch;
  ProfileFixture first(scratch.path());
  ProfileFixture second(scratch.path());
  std::string refusal;
  first.before_batch(3, [&] { refusal = input_error([&] { second.run(); }); });
  CHECK(measurements(first.run()) == whole_run().measurements);
  CHECK_THAT(refusal, contains("another profile"));
  CHECK(second.device.behaviour.launches == 0);
}

TEST_CASE("What would spoil a profile is found before anything is measured") {
  const Scratch scratch;
  ProfileFixture fixture(scratch.path() / "results");
  SECTION("an unwritable folder") {
    fixture.request.folder = scratch.write("file", "") / "below";
    CHECK_THAT(input_error([&] { fixture.run(); }), contains("file/below"));
  }
  SECTION("a probe that computes wrongly") {
    fixture.request.instances = select_instances({"empty", "copy:bytes=4"});
    CHECK_THROWS_WITH(fixture.run(), contains("probe copy:bytes=4 is wrong at block 1x1x1"));
  }
  SECTION("a metric that the chip lacks") {
    fixture.request.options.extra_metrics = {"misspelt"};
    fixture.device.behaviour.on_prepare_counters = [] { throw InputError("no metric"); };
    CHECK(input_error([&] { fixture.run(); }) == "no metric");
  }
  SECTION("no legal shape") {
    fixture.request.options.shapes = "64x64";
    CHECK_THAT(input_error([&] { fixture.run(); }), contains("64x64x1") && contains("limit of 1024"));
  }
  CHECK(fixture.device.behaviour.launches + fixture.device.behaviour.ceilings_measured == 0);
}

}  // namespace
}  // namespace ubench::test
