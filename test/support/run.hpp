#pragma once

#include "test/support/catch.hpp"
#include "test/support/paths.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/base/process.hpp"

namespace ubench::test {

/// Its output. Fails the test, with what it said, unless its status is 0.
inline std::string output_of(const ProcessResult& result) {
  INFO(result.err);
  REQUIRE(result.status == 0);
  return result.out;
}

/// Runs the `ubench` program with these arguments, in `folder` if one is given.
inline ProcessResult run(std::vector<std::string> arguments, const std::filesystem::path& folder = {}) {
  arguments.insert(arguments.begin(), program().string());
  return run_process(std::move(arguments), folder);
}

/// The same for arguments that are separated by spaces.
inline ProcessResult run_line(std::string_view line, const std::filesystem::path& folder) {
  const std::vector<std::string_view> words = split(line, " ");
  return run({words.begin(), words.end()}, folder);
}

}  // namespace ubench::test
