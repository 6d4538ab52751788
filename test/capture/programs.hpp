#pragma once

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "reports/program/phrases.hpp"
#include "test/support/catch.hpp"
#include "test/support/run.hpp"
#include "ubench/base/scratch.hpp"

namespace ubench::test {

/// A folder in which shell lines run. In them, `ubench` and `programs` are the two executables.
class Workplace {
 public:
  /// On the mock, unless it `has_gpu`.
  explicit Workplace(bool has_gpu = false) {
    const std::filesystem::path bin = program().parent_path();
    std::filesystem::create_symlink(program(), path() / "ubench");
    std::filesystem::create_symlink(bin / "ubench_programs", path() / "programs");
    start_ = R"(export PATH="$PWD:$PATH"; )";
    if (!has_gpu)
      start_ += fmt::format("export MOCK_CUDA_CODE=out/code LD_LIBRARY_PATH={}:$LD_LIBRARY_PATH; ",
                            shell_words(std::array{(bin / "mock").string()}));
  }

  const std::filesystem::path& path() const { return folder_.path(); }
  ProcessResult operator()(const std::string& line) const {
    return run_process({"bash", "-c", start_ + line}, path());
  }

  Json json(const std::string& line) const {
    const ProcessResult result = (*this)(line);
    return parse_json(result.out, line + ": " + result.err);
  }

  /// Those under the folder whose names end so.
  std::vector<std::filesystem::path> files(std::string_view end) const {
    std::vector<std::filesystem::path> found;
    for (const std::filesystem::path& file : std::filesystem::recursive_directory_iterator(path())) {
      if (file.string().ends_with(end)) found.push_back(file);
    }
    std::ranges::sort(found);
    return found;
  }

  /// Requires that the program prints under `apply` what it does alone, and returns the report.
  Json applied(const std::string& name, const std::string& variables = "") const {
    const ProcessResult alone = (*this)(variables + " programs " + name);
    const ProcessResult result =
        (*this)(variables + " ubench apply --json out/plan.json -- programs " + name);
    REQUIRE(alone.status == 0);
    CHECK(result.status == 0);
    CHECK(result.err == alone.out);
    return parse_json(result.out, "the report");
  }

 private:
  Scratch folder_;
  std::string start_;
};

inline const std::vector<std::string> kFoolingPrograms{
    "already_right",       "zeros_first",     "crashes_elsewhere", "size_changes",
    "size_always_changes", "size_in_memory",  "size_in_constant",  "size_in_pointers",
    "pointers_in_memory",  "writes_variable", "rare_branch",       "masked_index"};
inline const std::vector<std::string> kProgramsWithLaterInput{
    "point_source", "constant_gap", "constant_writes", "namespaced",   "overlap",          "dark_frame",
    "float_sum",    "unset_table",  "one_based",       "graph_memory", "graph_node_edited"};
inline const std::vector<std::string> kPlainPrograms{"steps",    "threads", "extended", "graph",
                                                     "memories", "arena",   "driver",   "built_graph"};

inline const Json& kernel_named(const Json& document, const std::string& name) {
  for (const Json& kernel : document.at("kernels")) {
    if (kernel.at("kernel").get<std::string>().ends_with(name)) return kernel;
  }
  throw std::logic_error(name + " is not in " + document.dump());
}

}  // namespace ubench::test
