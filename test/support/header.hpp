#pragma once

#include <fmt/core.h>

#include "test/support/catch.hpp"
#include "test/support/run.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/base/process.hpp"
#include "ubench/base/scratch.hpp"

namespace ubench::test {

/// What each expression gives in a C++11 program with a generated header whose namespace is `h`: "GRID of
/// BLOCK" along x, or "refused". `gpu` is an H100's name, `p` points to floats, and `by_extent` calls
/// `block_for` and `grid_for`.
inline std::vector<std::string> launches_from(const std::string& header,
                                              const std::vector<std::string>& calls) {
  std::string program = R"(#include "h.hpp"
#include <cstdio>
#include <cstdint>
const char* gpu = "NVIDIA H100 80GB HBM3";
float* const p = reinterpret_cast<float*>(std::uintptr_t{1} << 40);
h::Launch by_extent(const char* name, long long x, long long y = 1) {
  const h::dim3 block = h::block_for(name, x, y);
  return {h::grid_for(block, x, y), block, h::shared_bytes_for(block, x, y)};
}
void show(h::Launch launch) { launch || launch.grid.x ? std::printf("%u of %u\n", launch.grid.x, launch.block.x) : std::puts("refused"); }
int main() {
)";
  for (const std::string& call : calls) program += fmt::format("  show({});\n", call);
  const Scratch folder;
  folder.write("h.hpp", header);
  folder.write("main.cpp", program + "}\n");
  output_of(run_process({"c++", "-std=c++11", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion",
                         "-Wno-sign-conversion", "-Werror", "main.cpp"},
                        folder.path()));
  const std::string out = run_process({(folder.path() / "a.out").string()}).out;
  const std::vector<std::string_view> lines = split(trim(out), "\n");
  return {lines.begin(), lines.end()};
}

}  // namespace ubench::test
