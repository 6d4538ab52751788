// The program in hostile surroundings, and given what is no kernel.

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "test/support/catch.hpp"
#include "test/support/run.hpp"
#include "ubench/base/json.hpp"
#include "ubench/base/scratch.hpp"

namespace ubench::test {
namespace {

/// In its lines, $UBENCH is the program and $COPY a job. Nothing is cached, so nvcc runs.
struct Shell {
  ProcessResult operator()(const std::string& line) const {
    return run_process(
        {"bash", "-c", "unset XDG_CACHE_HOME; export HOME=; " + line}, folder.path(),
        {"UBENCH=" + program().string(), "COPY=" + (source_dir() / "test/kernels/copy.json").string()});
  }

  Scratch folder;
};

const std::string kRecommend = R"("$UBENCH" recommend --model h100 --shapes 32x8 --variants none )";

TEST_CASE("No part of TMPDIR is executed, and an empty HOME leaves no cache here") {
  const Shell shell;
  const ProcessResult result = shell(
      R"(export MARK=$PWD/mark TMPDIR=$PWD/'$(touch $MARK)'; mkdir "$TMPDIR"; )" + kRecommend + R"("$COPY")");
  CHECK_THAT(result.out, contains("Best:"));
  CHECK(shell("ls -A").out == "$(touch $MARK)\n");
}

TEST_CASE("A result that cannot be written is a failure") {
  const ProcessResult result = Shell()(R"("$UBENCH" show h100 >/dev/full)");
  CHECK(result.status == 1);
  CHECK_THAT(result.err, contains("standard output"));
}

TEST_CASE("A depfile replaces its own earlier rule, and nothing else") {
  const Shell shell;
  const std::string line = kRecommend + R"("$COPY" --emit header=h.hpp --depfile )";
  CHECK(shell(line + "h.d && " + line + "h.d").status == 0);
  CHECK(shell(R"("$UBENCH" estimate gtx480 -o m.json && )" + line + "m.json").status == 2);
  CHECK_THAT(read_file(shell.folder.path() / "m.json"), contains("ubench-model"));
}

TEST_CASE("A capture that finds nothing leaves no folder") {
  const Shell shell;
  shell(R"("$UBENCH" capture -- true; "$UBENCH" capture -- ./missing)");
  CHECK(std::filesystem::is_empty(shell.folder.path()));
}

TEST_CASE("A missing TMPDIR is named") {
  const ProcessResult result = Shell()("TMPDIR=/no/such " + kRecommend + R"("$COPY")");
  CHECK(result.status == 2);
  CHECK_THAT(result.err, contains("TMPDIR is /no/such"));
}

TEST_CASE("A signal ends the program, and leaves no scratch folder") {
  const auto [name, status] = GENERATE(table<std::string, int>({{"TERM", 143}, {"INT", 130}}));
  const Shell shell;
  const ProcessResult result = shell(
      "env --default-signal TMPDIR=$PWD " + kRecommend + R"("$COPY" & )" +
      "until ls ubench-*/ubench.cu || ! kill -0 $!; do sleep 0.01; done; kill -" + name + " $!; wait $!");
  CHECK(result.status == status);
  CHECK(shell("sleep 0.5; ls -A").out.empty());
}

TEST_CASE("A killed run's scratch folder is removed by the next, once no process uses it") {
  const Shell shell;
  const std::string next = "TMPDIR=$PWD " + kRecommend + R"("$COPY" >/dev/null; )";
  // This compiler outlives its ubench, until it is told to end.
  const Scratch tools;
  const std::string mark = (tools.path() / "compiling").string();
  tools.write("nvcc",
              fmt::format("#!/bin/bash\n[[ $* == *ubench.cu* ]] || PATH=${{PATH#*:}} exec nvcc \"$@\"\n"
                          "touch {0}; while [[ -e {0} ]]; do sleep 0.05; done\n",
                          mark));
  std::filesystem::permissions(tools.path() / "nvcc", std::filesystem::perms::owner_all);
  shell(fmt::format(R"(PATH={}:$PATH TMPDIR=$PWD {}"$COPY" & )"
                    "until [[ -e {} ]] || ! kill -0 $!; do sleep 0.01; done; kill -KILL $!; wait",
                    tools.path().string(), kRecommend, mark));
  const std::string left = shell("ls -A").out;
  REQUIRE(split(trim(left), "\n").size() == 2);
  CHECK(shell(next + "ls -A").out == left);

  // None of these may go: one in use, one with no claim, and one with a copy of another's.
  const Scratch live(shell.folder.path());
  shell(
      fmt::format("mkdir ubench-theirs ubench-backup; cp {}.lock ubench-backup.lock", live.path().string()));
  std::filesystem::remove(mark);
  const std::string killed(split(left, "\n").front());
  const std::string after = shell("sleep 1; " + next + "ls -A").out;
  CHECK_THAT(after, !contains(killed));
  CHECK(split(trim(after), "\n").size() == 5);
}

TEST_CASE("What is no kernel, or no name for a header, gets an error that points the way") {
  const auto [words, message] = GENERATE(table<std::string, std::string>({
      {"train.py --extent 4", "ubench tune -- python3"},
      {"/bin/true --extent 4", "ubench tune -- PROGRAM"},
      {R"("$COPY" --emit header --namespace class)", "reserves that name"},
      {R"("$COPY" $'--\e[2J')", "not expected"},
  }));
  const ProcessResult result = Shell()("echo 'import cupy' >train.py; " + kRecommend + words);
  CHECK(result.status == 2);
  CHECK_THAT(result.err, contains(message) && !contains("\x1b"));
}

TEST_CASE("PTX of a newer version than the toolkit's is taken, unless it uses something new") {
  const Shell shell;
  const auto result_with = [&](const std::string& code) {
    shell.folder.write(
        "k.ptx", ".version 99.9\n.target sm_75\n.address_size 64\n.visible .entry k() { " + code + " }\n");
    return shell(kRecommend + "k.ptx --extent 64x64");
  };
  CHECK(result_with("ret;").status == 0);
  CHECK_THAT(result_with("tomorrow.b32; ret;").err, contains("does not compile") && !contains("99.9"));
}

TEST_CASE("A job may list its shapes") {
  const Shell shell;
  Json job = Json::parse(read_file(source_dir() / "test/kernels/copy.json"));
  job["source"] = (source_dir() / "test/kernels/copy.cu").string();
  job["shapes"] = {"64", 256, {32, 4}};
  shell.folder.write("job.json", to_text(job));
  CHECK(
      Json::parse(shell(R"("$UBENCH" recommend --model h100 --variants none --json job.json)").out)["ranking"]
          .size() == 3);
}

TEST_CASE("An array is held once, and named if even that is too much") {
  const Shell shell;
  const std::string header = "{'descr': '<f4', 'shape': (134217728,), }";
  const std::filesystem::path array = shell.folder.write(
      "big.npy", std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(header.size()) + '\0' + header);
  std::filesystem::resize_file(array, std::filesystem::file_size(array) + (512 << 20));
  const std::string line = kRecommend + R"("$COPY" --arg @big.npy --arg 'f32[X*Y]' --arg i32=X --arg i32=Y)";
  CHECK_THAT(shell("ulimit -d 900000; " + line).out, contains("Best:"));
  CHECK_THAT(shell("ulimit -d 400000; " + line).err, contains("too little memory to hold big.npy"));
}

TEST_CASE("A sweep is exported a kernel at a time") {
  const ProcessResult result = Shell()(R"(ulimit -d 100000; "$UBENCH" export h100 --format csv | wc -l)");
  CHECK(std::stoi(result.out) > 1'000'000);
}

}  // namespace
}  // namespace ubench::test
