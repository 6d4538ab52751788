#include "ubench/capture/assembly.hpp"

#include <fmt/core.h>

#include <cctype>

#include "geometry/diagnostic.hpp"
#include "ubench/analysis/kernel_info.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/compile/cubin.hpp"
#include "ubench/compile/nvcc.hpp"
#include "ubench/messages/obstacle.hpp"
#include "ubench/passes/pin_fusion.hpp"
#include "ubench/ptx/module.hpp"

namespace ubench {
namespace {

struct PtxasOptions {
  bool are_known = false;
  std::string target{};
  std::vector<std::string> passed_on{};
  std::vector<std::string> others{};  ///< They may change the code, as `-dlcm=cg` does.
};

bool leaves_code_alone(std::string_view name, std::string_view value) {
  constexpr auto kNames = std::to_array<std::string_view>({"v", "verbose", "m", "m64", "machine", "lineinfo",
                                                           "generate-line-info", "Werror", "warning-as-error",
                                                           "w", "disable-warnings", "O3"});
  return std::ranges::count(kNames, name) > 0 || name.starts_with("warn-") ||
         ((name == "O" || name == "opt-level") && value == "3");
}

void add_options(PtxasOptions& options, std::string_view text) {
  std::vector<std::string_view> words = split(text, " =");
  std::erase(words, "");
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::string_view name =
        words[at].substr(std::min(words[at].find_first_not_of('-'), words[at].size()));
    const std::string_view value =
        at + 1 < words.size() && !words[at + 1].starts_with('-') ? words[++at] : "";
    const bool is_word =
        !value.empty() && std::ranges::all_of(value, [](unsigned char c) { return std::isalnum(c) != 0; });
    const std::string whole = fmt::format("{}{}{}", name, value.empty() ? "" : "=", value);
    if (name == "arch" || name == "gpu-name") {
      options.target = value;
    } else if ((name == "maxrregcount" || name == "fmad") && is_word) {
      options.passed_on.push_back(whole);
    } else if (!leaves_code_alone(name, value)) {
      options.others.push_back('-' + whole);
    }
  }
}

/// The cubin's own record comes first. The PTX's is what the driver would use.
PtxasOptions options_of(const Capture& capture) {
  const std::optional<AssemblerNote> note = assembler_note(capture.cubin);
  PtxasOptions options{.are_known = note || capture.ptxas_options};
  add_options(options, note ? note->options : capture.ptxas_options.value_or(""));
  return options;
}

char target_suffix(std::string_view target) {
  return !target.empty() && std::isalpha(static_cast<unsigned char>(target.back())) != 0 ? target.back()
                                                                                         : ' ';
}

/// ptxas may fuse a product into a float sum that names no rounding, and which product is its own choice.
bool may_fuse(const std::string& ptx) {
  return std::ranges::any_of(shared_module(ptx)->functions, [&](const PtxFunction& function) {
    if (!function.is_entry || !function.has_body) return false;
    const std::shared_ptr<const KernelInfo> code = kernel_info(ptx, function.name);
    return code->function().first_not_understood() || leaves_fusion_open(code->function());
  });
}

/// Blocks that pass data to one another may count on an option such as `-dlcm=cg`.
bool may_need_options(const std::string& ptx) {
  const auto passes_data = [](const PtxInstruction& one) {
    return one.opcode.starts_with("red.") ||
           std::ranges::any_of(std::array{"membar.", "fence.", "atom.", ".volatile"},
                               [&](const char* word) { return one.opcode.find(word) != std::string::npos; });
  };
  return std::ranges::any_of(shared_module(ptx)->functions, [&](const PtxFunction& function) {
    return std::ranges::any_of(function.instructions, passes_data);
  });
}

/// Empty if this is the same ptxas with the same options.
std::string difference_in_assembler(const Capture& capture, const PtxasOptions& options,
                                    const std::string& target) {
  if (!options.others.empty()) return "it was built with " + join(options.others, " ");
  if (!options.are_known) return "its options are not known";
  const std::string& entry = capture.key.entry;
  const std::string cubin = assemble(entry, capture.ptx, target, options.passed_on, entry).cubin;
  const std::string version = assembler_note(cubin).value_or(AssemblerNote{}).version;
  if (capture.cubin.empty()) {
    const std::string release =
        fmt::format("release {}.{},", capture.driver_version / 1000, capture.driver_version % 1000 / 10);
    return version.find(release) != std::string::npos
               ? ""
               : "the driver compiles it, and is of another CUDA release";
  }
  const std::optional<AssemblerNote> note = assembler_note(capture.cubin);
  return note && note->version == version ? "" : "another version of ptxas built it";
}

std::string target_of(const Capture& capture, const PtxasOptions& options, const std::string& ptx_target) {
  return !options.target.empty()            ? options.target
         : target_suffix(ptx_target) != ' ' ? ptx_target
                                            : fmt::format("sm_{}", capture.key.device.capability);
}

/// Of all the kernels in `ptx`.
bool gives_same_machine_code(const Capture& capture, const std::string& ptx, const PtxasOptions& options,
                             const std::string& target) {
  if (capture.cubin.empty()) return false;
  const std::string cubin =
      assemble(capture.key.entry, ptx, target, options.passed_on, capture.key.entry).cubin;
  return std::ranges::all_of(shared_module(ptx)->functions, [&](const PtxFunction& function) {
    return machine_code_of(cubin, function.name) == machine_code_of(capture.cubin, function.name);
  });
}

}  // namespace

bool has_one_target(const Capture& capture, const std::string& ptx_target) {
  const std::string target = options_of(capture).target;
  return target.empty() || target_suffix(target) == target_suffix(ptx_target);
}

std::vector<std::string> nvcc_options_of(const Capture& capture) { return options_of(capture).passed_on; }

std::string why_not_reassembled(const Capture& capture, const std::string& ptx) {
  const PtxasOptions options = options_of(capture);
  const std::string target = target_of(capture, options, shared_module(capture.ptx)->target);
  std::string difference;
  try {
    const bool options_are_harmless = options.others.empty() && (options.are_known || !may_need_options(ptx));
    if (options_are_harmless && ptx == capture.ptx && !may_fuse(ptx)) return {};
    difference = difference_in_assembler(capture, options, target);
    if (difference.empty() || (options_are_harmless && !may_fuse(ptx)) ||
        gives_same_machine_code(capture, ptx, options, target))
      return {};
  } catch (const Error&) {
    difference = "it cannot assemble it for " + target;
  }
  return text_of(Obstacle::assembled_otherwise, difference);
}

std::string assemble_as_captured(const Capture& capture, const std::string& ptx) {
  const PtxasOptions options = options_of(capture);
  return assemble(capture.key.entry, ptx, target_of(capture, options, shared_module(capture.ptx)->target),
                  options.passed_on, capture.key.entry)
      .cubin;
}

}  // namespace ubench
