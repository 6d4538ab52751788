#include "ubench/kernel/source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "ubench/base/files.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/compile/nvcc_options.hpp"
#include "ubench/kernel/macro_override.hpp"

namespace ubench {
namespace {

namespace fs = std::filesystem;

std::string definition(std::string_view text) {
  if (!is_identifier(text.substr(0, text.find_first_of("=("))) || text.find('\n') != std::string_view::npos)
    throw InputError(fmt::format("-D '{}': write NAME or NAME=VALUE, on one line", text));
  return fmt::format("-D{}", text);
}

std::vector<Parameter> macros_at(const KernelJob& job, Shape block) {
  if (!job.block_macros.empty() && std::ssize(job.block_macros) != job.block_rank()) {
    throw InputError(
        fmt::format("--block-macros: name one macro for each of the block's {} axes; for a square tile, "
                    "name its macro twice",
                    job.block_rank()));
  }
  std::vector<Parameter> macros;
  const auto add = [&](const Parameter& macro, std::string_view flag) {
    if (!is_identifier(macro.name))
      throw InputError(fmt::format("{}: '{}' is not a macro's name", flag, macro.name));
    const auto earlier = std::ranges::find(macros, macro.name, &Parameter::name);
    if (earlier == macros.end()) return macros.push_back(macro);
    if (*earlier != macro)
      throw CompileError(
          fmt::format("{}: {} cannot be both {} and {}", flag, macro.name, earlier->value, macro.value));
  };
  for (int axis = 0; const std::string& name : job.block_macros) add({name, block[axis++]}, "--block-macros");
  for (const Parameter& macro : job.macros) add(macro, "--param");
  return macros;
}

/// Only a guess, which saves a failed attempt. A file that asks for the standard gets the newer one.
bool looks_like_cxx20(std::string_view text) {
  constexpr std::array<std::string_view, 10> kSigns{"\nconcept ", "requires(", "> requires ", "consteval ",
                                                    "<concepts>", "<span>",    "<numbers>",   "<bit>",
                                                    "__cpp_",     "202002"};
  return std::ranges::any_of(
      kSigns, [&](std::string_view sign) { return text.find(sign) != std::string_view::npos; });
}

std::string included_files(const KernelJob& job) {
  std::string text;
  for (const std::string& header : values_of_option(job.nvcc_options, "pre-include")) {
    std::error_code unreadable;
    text += fmt::format("#include \"{}\"\n",
                        fs::exists(header, unreadable) ? fs::absolute(header).string() : header);
  }
  return text + fmt::format("#include \"{}\"\n", fs::absolute(job.source).string());
}

}  // namespace

CompileRequest compile_request(const KernelJob& job, Shape block) {
  const fs::path source = fs::absolute(job.source);
  if (source.string().find_first_of("\"\n\r") != std::string::npos)
    throw InputError(
        fmt::format("{}: C++ cannot include a path with a double quote or a line break", source.string()));
  CompileRequest request{.name = job.source.string(),
                         .text = included_files(job),
                         .nvcc_options = job.nvcc_options,
                         .looks_like_cxx20 = looks_like_cxx20(read_file(source))};
  std::vector<fs::path> folders{source.parent_path()};
  for (const fs::path& folder : job.include) {
    if (!fs::is_directory(folder))
      throw InputError(fmt::format("-I {}: there is no such folder", folder.string()));
    request.preprocessor_options.push_back("-I" + folders.emplace_back(fs::absolute(folder)).string());
  }
  for (const std::string& name : values_of_option(job.nvcc_options, "undefine-macro"))
    request.preprocessor_options.push_back("-U" + name);
  for (const std::string& option : values_of_option(job.nvcc_options, "host"))
    request.preprocessor_options.push_back(option);
  for (const std::string& text : job.define) request.preprocessor_options.push_back(definition(trim(text)));
  request.preprocessor_options.push_back("-iquote" + source.parent_path().string());
  if (const std::vector<Parameter> macros = macros_at(job, block); !macros.empty())
    override_macros(request, macros, folders);
  return request;
}

std::vector<fs::path> source_files(const KernelJob& job, int architecture, Shape block) {
  if (job.captured || is_ptx(job)) return {fs::absolute(job.source)};
  return files_compiled(compile_request(job, block), architecture);
}

std::string users_code(const KernelJob& job) {
  std::vector<fs::path> folders{fs::absolute(job.source).parent_path()};
  folders.insert(folders.end(), job.include.begin(), job.include.end());
  return with_headers(included_files(job), folders);
}

}  // namespace ubench
