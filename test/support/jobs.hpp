#pragma once

#include "test/support/edit.hpp"
#include "test/support/paths.hpp"
#include "ubench/kernel/argument_spec.hpp"
#include "ubench/kernel/load_kernel.hpp"
#include "ubench/search/recommend.hpp"

namespace ubench::test {

using Specs = std::vector<std::string>;

/// `file` is absolute, or lies in test/kernels.
inline KernelJob job_of(const std::filesystem::path& file, const std::string& kernel, const Specs& arguments,
                        const Specs& symbols = {}) {
  KernelJob job{
      .source = source_dir() / "test" / "kernels" / file, .kernel = kernel, .extent = {64, 1, 1, 1}};
  for (const std::string& spec : arguments) job.arguments.push_back(parse_argument(spec, {}, job.extent));
  for (const std::string& text : symbols) job.symbols.push_back(parse_symbol(text, {}, job.extent));
  return job;
}

inline std::string load_error(const KernelJob& job) {
  return input_error([&] { load_kernel(job, {}); });
}

}  // namespace ubench::test
