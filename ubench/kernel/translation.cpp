#include "ubench/kernel/translation.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ubench/base/files.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/compile/kernel_name.hpp"
#include "ubench/kernel/source.hpp"

namespace ubench {
namespace {

constexpr std::string_view kMarker = "ubench_wanted_kernel";

/// C++ has no name for a lambda's type, so the file must instantiate such a kernel itself.
bool can_be_instantiated(std::string_view name) {
  return name.ends_with('>') && name.find('#') == std::string_view::npos;
}

struct Instances {
  std::string ptx;
  std::vector<std::string> symbols;  ///< Or the name, where the PTX does not tell.
};

/// Takes each template's address, which instantiates it and leaves its symbol in the PTX, however its
/// arguments were spelt.
Instances instantiate(CompileRequest request, const std::vector<std::string>& names, int architecture) {
  for (std::size_t number = 0; const std::string& name : names)
    request.text += fmt::format("#line 1 \"--kernel\"\n__device__ const void* {}{} = (const void*){};\n",
                                kMarker, number++, name);
  Instances made{compile_to_ptx(request, architecture), names};
  std::string& ptx = made.ptx;
  for (std::size_t number = 0; number < names.size(); ++number) {
    const std::size_t at = ptx.find(fmt::format("{}{} = ", kMarker, number));
    if (at == std::string::npos) continue;
    const std::size_t begin = ptx.rfind('\n', at);
    const std::size_t end = ptx.find(';', at);
    made.symbols[number] = split(std::string_view(ptx).substr(at, end - at), "=").back();
    ptx.erase(begin, end + 1 - begin);
  }
  return made;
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
    if (can_be_instantiated(name)) {
      Instances made = instantiate(request, {name}, architecture);
      return {std::move(made.ptx), made.symbols.front()};
    }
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

std::vector<Translation> translate_together(std::span<const KernelJob> jobs, int architecture) try {
  const std::vector<std::string> names =
      map_to_vector(jobs, [](const KernelJob& job) { return std::string(trim(job.kernel)); });
  if (is_ptx(jobs.front()) || !std::ranges::all_of(names, can_be_instantiated)) return {};
  const Instances made = instantiate(compile_request(jobs.front(), {}), names, architecture);
  const PtxModule module = parse_ptx(made.ptx, "the PTX of " + jobs.front().source.string());
  // With one caller, a function might have been inlined. The maths library's slow paths never are.
  if (std::ranges::any_of(module.functions, [](const PtxFunction& function) {
        return function.has_body && !function.is_entry && !function.name.starts_with("__internal_");
      }))
    return {};
  return map_to_vector(made.symbols, [&](const std::string& symbol) {
    Translation own{keep_only_entry(made.ptx, module, symbol), symbol};
    own.module = parse_ptx(own.ptx);
    return own;
  });
} catch (const InputError&) {
  return {};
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
