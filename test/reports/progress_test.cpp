#include "reports/progress.hpp"

#include "test/support/catch.hpp"
#include "ubench/base/scratch.hpp"

namespace ubench::test {

TEST_CASE("A progress line shows the share done and the time left, within 80 columns") {
  CHECK(progress_line("copy:bytes=4", 0.25, 129.6) == "[#####...............]  25%  2:10 left  copy:bytes=4");
  CHECK(progress_line("{}", -1, -1) == "[....................]   0%  -:-- left  {}");
  CHECK(progress_line(std::string(100, 'x'), 2, 3600).size() < 80);
}

TEST_CASE("Away from a terminal, progress is one plain line for each stage") {
  const Scratch scratch;
  const std::filesystem::path log = scratch.path() / "log";
  std::FILE* stream = std::fopen(log.c_str(), "w");
  REQUIRE(stream != nullptr);
  {
    ProgressBar bar(stream);
    bar.update("resumed", 0.5);
    bar.update("resumed", 0.6);
    bar.note("a note");
    bar.update("next", 1);
  }
  std::fclose(stream);
  CHECK(read_file(log) ==
        progress_line("resumed", 0.5, -1) + "\na note\n" + progress_line("next", 1, 0) + "\n");
}

}  // namespace ubench::test
