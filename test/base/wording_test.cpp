#include <regex>

#include "test/support/catch.hpp"
#include "test/support/paths.hpp"
#include "ubench/base/files.hpp"
#include "ubench/messages/job_note.hpp"
#include "ubench/messages/refusal.hpp"

namespace ubench::test {
namespace {

TEST_CASE("Every code has a sentence") {
  const std::filesystem::path folder = source_dir() / "ubench/messages";
  const std::string sentences = read_file(folder / "wording.cpp");
  std::vector<std::filesystem::path> files{source_dir() / "geometry/diagnostic.hpp"};
  std::ranges::copy(std::filesystem::directory_iterator(folder), std::back_inserter(files));
  const std::regex enumerator(R"(\n +([a-z_0-9]+),(?=\n|  ///))");
  int codes = 0;
  for (const std::filesystem::path& file : files) {
    std::string header = file.extension() == ".hpp" ? read_file(file) : "";
    header.erase(0, header.find("struct Code") == std::string::npos ? 0 : header.find("struct Code"));
    for (std::sregex_iterator found(header.begin(), header.end(), enumerator), end; found != end;
         ++found, ++codes)
      CHECK_THAT(sentences, contains("::" + (*found)[1].str() + ","));
  }
  CHECK(codes > 150);
}

TEST_CASE("A diagnostic words its cause, and differs by it") {
  const auto because = [](const char* buffer) {
    return Diagnostic(JobNote::reference_has_fault, "32x8", Diagnostic(Wrong::races, buffer));
  };
  CHECK(to_string(because("argument 1")) == "at the block 32x8, its threads race on argument 1");
  CHECK(because("argument 1") < because("argument 2"));
  CHECK(gives_wrong_results(Wrong::races));
  CHECK_FALSE(gives_wrong_results(because("argument 1")));
}

}  // namespace
}  // namespace ubench::test
