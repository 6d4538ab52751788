#include "ubench/capture/program/plan_modules.hpp"

#include "ubench/base/map_to_vector.hpp"
#include "ubench/base/parallel.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/capture/assembly.hpp"
#include "ubench/compile/kernel_name.hpp"
#include "ubench/messages/obstacle.hpp"
#include "ubench/passes/rewriter.hpp"

namespace ubench {
namespace {

/// The rewritten kernel alone, under its new name.
std::string variant_definition(const PlanEntry& entry) {
  const PtxModule module = parse_ptx(entry.ptx);
  const PtxFunction& function = *module.find(entry.key.entry);
  std::string text = entry.ptx.substr(function.begin, function.end - function.begin);
  return text.replace(text.find(entry.key.entry, text.find(".entry") + std::string_view(".entry").size()),
                      entry.key.entry.size(), entry.symbol);
}

std::vector<const PlanEntry*> entries_in_module(const TunedKernel& tuned) {
  if (!tuned.better) return {};
  std::vector entries{&tuned.better->entry};
  for (const PlanEntry& entry : tuned.better->fallbacks) entries.push_back(&entry);
  std::erase_if(entries, [](const PlanEntry* entry) { return entry->symbol.empty(); });
  return entries;
}

std::optional<PlanModule> build_module(std::span<TunedKernel* const> kernels) try {
  const Capture capture = load_capture(kernels.front()->better->capture);
  std::string ptx = capture.module_ptx;
  for (const TunedKernel* tuned : kernels) {
    for (const PlanEntry* entry : entries_in_module(*tuned)) {
      ptx += '\n' + variant_definition(*entry) + '\n';
      if (entry->variant.overlaps) ptx = for_hopper(std::move(ptx));
    }
  }
  return PlanModule{capture.key.code_hash, capture.image_bytes, capture.key.device.capability,
                    assemble_as_captured(capture, ptx), ptx};
} catch (const Error& failure) {
  for (TunedKernel* tuned : kernels) {
    tuned->better.reset();
    tuned->obstacle = Diagnostic(Obstacle::module_not_built, failure.what());
  }
  return std::nullopt;
}

}  // namespace

std::optional<Diagnostic> why_module_stays(const Capture& capture) {
  if (capture.module_ptx.empty())
    return Diagnostic(Obstacle::uses_variables,
                      join(map_to_vector(capture.variables, [](const ModuleVariable& variable) {
                        return demangle_kernel(variable.name).qualified;
                      })));
  const std::string cause = why_not_reassembled(capture, capture.module_ptx);
  return cause.empty() ? std::nullopt : std::optional(Diagnostic(Code::other, cause));
}

std::vector<PlanModule> build_modules(std::span<TunedKernel> kernels) {
  std::map<std::string, std::vector<TunedKernel*>> by_module;
  for (TunedKernel& tuned : kernels) {
    if (!entries_in_module(tuned).empty()) by_module[tuned.better->entry.key.code_hash].push_back(&tuned);
  }
  const auto groups = map_to_vector(by_module, [](const auto& entry) { return entry.second; });
  std::vector<std::optional<PlanModule>> built(groups.size());
  parallel_for(groups.size(), [&](std::size_t at) { built[at] = build_module(groups[at]); });
  std::vector<PlanModule> modules;
  for (std::optional<PlanModule>& module : built) {
    if (module) modules.push_back(std::move(*module));
  }
  return modules;
}

}  // namespace ubench
