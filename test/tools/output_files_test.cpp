// No command replaces a file that ubench did not write.

#include "test/support/catch.hpp"
#include "test/support/jobs.hpp"
#include "test/support/run.hpp"
#include "ubench/base/files.hpp"
#include "ubench/base/scratch.hpp"

namespace ubench::test {
namespace {

namespace fs = std::filesystem;

struct OutputFolder {
  OutputFolder() {
    folder.write("gain.h", "#define GAIN 2\n");
    folder.write("k.cu",
                 "#include \"gain.h\"\n__global__ void k(float* x) { x[blockIdx.x * blockDim.x + "
                 "threadIdx.x] *= GAIN; }");
    fs::copy(source_dir() / "test/released/1/h200.sweep.json", path("s.json"));
  }

  ProcessResult attempt(const std::string& line) const { return run_line(line, folder.path()); }
  fs::path path(const std::string& name) const { return folder.path() / name; }

  Scratch folder;
  std::string emit =
      "recommend --model h100 k.cu --arg f32[X] --extent 4096 --shapes 64 --variants none --emit ";
};

TEST_CASE_METHOD(OutputFolder, "A command replaces its own earlier output, in its mode, and no other file") {
  const std::vector<std::string> commands{emit + "header=",
                                          emit + "ptx=",
                                          emit + "cubin=",
                                          "estimate t4 -o ",
                                          "report t4 --html ",
                                          "export s.json --format csv -o ",
                                          "export s.json --format t4 -o ",
                                          "export s.json --format kernel-tuner -o "};
  for (const std::string& command : commands) {
    INFO(command);
    const ProcessResult refused = attempt(command + "gain.h");
    CHECK(refused.status == 2);
    CHECK(refused.out.empty());
    CHECK_THAT(refused.err, contains("gain.h exists, and ubench did not write it"));
    CHECK(read_file(path("gain.h")) == "#define GAIN 2\n");

    folder.write("out", "");
    REQUIRE(attempt(command + "out").status == 0);
    fs::permissions(path("out"), fs::perms(0640));
    CHECK(attempt(command + "out").status == 0);
    CHECK(fs::status(path("out")).permissions() == fs::perms(0640));
  }
  CHECK_THAT(attempt("estimate t4 -o s.json").err, contains("another kind of output"));
  fs::permissions(path("out"), fs::perms(0444));
  CHECK_THAT(attempt(commands.back() + "out").err, contains("read-only"));
}

TEST_CASE_METHOD(OutputFolder, "A link is followed and stays, and a file's other names keep their contents") {
  fs::create_symlink("gain.h", path("to_users"));
  fs::create_hard_link(path("gain.h"), path("also_users"));
  for (const char* name : {"to_users", "also_users"})
    CHECK(attempt(std::string("estimate t4 -o ") + name).status == 2);

  fs::create_symlink("new.json", path("link"));
  CHECK_THAT(attempt(emit + "ptx=link --emit cubin=new.json").err, contains("name the same file"));
  REQUIRE(attempt("estimate t4 -o link").status == 0);
  CHECK(fs::is_symlink(path("link")));
  fs::create_hard_link(path("new.json"), path("backup.json"));
  const std::string first = read_file(path("new.json"));
  REQUIRE(attempt("estimate a100 -o link").status == 0);
  CHECK(read_file(path("backup.json")) == first);
  CHECK(read_file(path("new.json")) != first);
}

}  // namespace
}  // namespace ubench::test
