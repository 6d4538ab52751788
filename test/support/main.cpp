#define CATCH_CONFIG_RUNNER
#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "test/support/catch.hpp"
#include "ubench/base/scratch.hpp"

namespace {

constexpr int kSkipped = 77;  // The SKIP_RETURN_CODE of test/CMakeLists.txt.

bool has_gpu() {
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess && count > 0;
}

bool mentions(const std::vector<std::string>& filters, const char* tag) {
  return std::ranges::any_of(filters, [&](const auto& text) { return text.find(tag) != std::string::npos; });
}

}  // namespace

int main(int argc, char** argv) try {
  // The compile cache and the saved profiles of this process and its children.
  const ubench::Scratch home;
  for (const char* variable : {"XDG_CACHE_HOME", "XDG_DATA_HOME"})
    setenv(variable, (home.path() / variable).c_str(), 1);
  Catch::Session session;
  if (session.applyCommandLine(argc, argv) != 0) return 1;
  std::vector<std::string>& filters = session.configData().testsOrTags;
  if (!mentions(filters, "~[gpu]") && !has_gpu()) {
    std::fputs("There is no usable GPU, so the [gpu] cases are skipped.\n", stderr);
    if (mentions(filters, "[gpu]")) return kSkipped;
    filters.emplace_back("~[gpu]");
  }
  // Catch2 returns the number of failures, which could read as kSkipped.
  return session.run() == 0 ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
