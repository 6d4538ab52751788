#pragma once

// Asks `recommend` about a kernel of test/kernels, and checks the launches that it offers.

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "test/support/catch.hpp"
#include "test/support/run.hpp"
#include "ubench/base/json.hpp"

namespace ubench::test::offers {

/// `line` is a file of test/kernels, a kernel, its arguments, and then flags.
inline ProcessResult command(const std::string& verb, const std::string& line) {
  const std::vector<std::string_view> words = split(line, " ");
  std::string full = fmt::format("{} {} --kernel {}", verb, words.at(0), words.at(1));
  bool has_flags = false;
  for (const std::string_view word : std::span(words).subspan(2)) {
    has_flags = has_flags || word.starts_with("--");
    full += fmt::format(" {}{}", has_flags ? "" : "--arg ", word);
  }
  return run_line(full, source_dir() / "test/kernels");
}

inline ProcessResult recommendation(const std::string& line) {
  return command("recommend --model h100", line);
}

inline Json parsed(const ProcessResult& result) { return Json::parse(output_of(result)); }

inline Json answer(const std::string& line) { return parsed(recommendation(line + " --json --top 100000")); }

struct Offer {
  int x, y;
  std::int64_t columns, rows, shared_bytes;

  std::int64_t width() const { return columns * x; }
};

/// Checks every launch that is offered, and returns how many there are.
inline std::size_t check_offers(const Json& found, bool (*is_right)(const Offer&)) {
  for (const Json& launch : found["ranking"]) {
    INFO(launch.dump());
    CHECK(is_right({launch["block"][0], launch["block"][1], launch["grid"][0], launch["grid"][1],
                    launch["shared_bytes"]}));
  }
  CHECK(found["best"]["block"] == found["ranking"][0]["block"]);
  return found["ranking"].size();
}

struct Case {
  std::string line;
  std::size_t fewest;  ///< Of the launches that are offered.
  bool (*is_right)(const Offer&);
};

}  // namespace ubench::test::offers
