#include "ubench/kernel/translation.hpp"

#include <fmt/core.h>

#include "ubench/base/files.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/compile/kernel_name.hpp"
#include "ubench/kernel/source.hpp"

namespace ubench {
namespace {

constexpr std::string_view kMarker = "ubench_wanted_kernel";

/// Takes the template's address, which instantiates it and leaves its symbol in the PTX, however its
/// arguments were spelt.
Translation instantiate(CompileRequest request, const std::string& name, int architecture) {
  request.text +=
      fmt::format("#line 1 \"--kernel\"\n__device__ const void* {} = (const void*){};\n", kMarker, name);
  std::string ptx = compile_to_ptx(request, architecture);
  const std::size_t at = ptx.find(fmt::format("{} = ", kMarker));
  if (at == std::string::npos) return {ptx, name};
  const std::size_t begin = ptx.rfind('\n', at);
  const std::size_t end = ptx.find(';', at);
  const std::string symbol(split(std::string_view(ptx).substr(at, end - at), "=").back());
  return {ptx.erase(begin, end + 1 - begin), symbol};
}

Translation ptx_of(const KernelJob& job, int architecture, Shape block, Optimisation optimisation) {
  std::string text = read_file(job.source, kMaxPtxBytes);
  const std::string name(trim(job.kernel));
  if (is_ptx(job)) {
    if (!job.block_macros.empty() || !job.macros.empty() || !job.define.empty())
      throw InputError(
          fmt::format("{} is compiled already, so -D, --block-macros and other macros cannot change it",
                      job.source.string()));
    // ptxas takes neither a byte order mark nor other text outside ASCII, even in comments.
    std::erase_if(text, [](unsigned char c) { return c > 127; });
    return {text, name};
  }
  CompileRequest request = compile_request(job, block);
  request.optimisation = optimisation;
  std::string complaint;
  try {
    // C++ has no name for a lambda's type, so the file must instantiate such a kernel itself.
    if (name.ends_with('>') && name.find('#') == std::string::npos)
      return instantiate(request, name, architecture);
  } catch (const CompileError& failure) {
    // The file may instantiate it all the same, in a namespace that was left out.
    complaint = failure.what();
  }
  return {compile_to_ptx(request, architecture), name, complaint};
}

}  // namespace

Translation translate(const KernelJob& job, int architecture, Shape block, Optimisation optimisation) {
  Translation translation = ptx_of(job, architecture, block, optimisation);
  translation.module = parse_ptx(translation.ptx, (is_ptx(job) ? "" : "the PTX of ") + job.source.string());
  return translation;
}

std::map<std::string, std::vector<std::string>> declared_types(const KernelJob& job, int architecture,
                                                               const std::vector<std::string>& symbols) try {
  if (is_ptx(job) || symbols.empty()) return {};
  // For each, an empty kernel with the same parameters, whose symbol does hold their types.
  CompileRequest request = compile_request(job, {});
  request.text +=
      "template <int, class... P> __global__ void ubench_twin(P...) {}\n"
      "template <int N, class... P> const void* ubench_twin_of(void (*)(P...)) { return (const "
      "void*)ubench_twin<N, P...>; }\n";
  for (std::size_t at = 0; at < symbols.size(); ++at)
    request.text += fmt::format("const void* ubench_twin_{0} = ubench_twin_of<{0}>({1});\n", at, symbols[at]);
  std::map<std::string, std::vector<std::string>> types;
  for (const PtxFunction& function : parse_ptx(compile_to_ptx(request, architecture)).functions) {
    const KernelName twin = demangle_kernel(function.name);
    const std::vector<std::string_view> parts = split(twin.qualified, "<,>");
    if (parts.front() == "ubench_twin" && twin.parameter_types)
      types[symbols.at(std::stoul(std::string(parts.at(1))))] = *twin.parameter_types;
  }
  return types;
} catch (const CompileError&) {
  return {};
}

}  // namespace ubench
