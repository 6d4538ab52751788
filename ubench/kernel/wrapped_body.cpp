#include "ubench/kernel/wrapped_body.hpp"

#include <algorithm>
#include <set>
#include <span>

#include "ubench/base/parse.hpp"
#include "ubench/compile/kernel_name.hpp"
#include "ubench/compile/nvcc.hpp"
#include "ubench/kernel/entry.hpp"
#include "ubench/kernel/source.hpp"
#include "ubench/messages/no_variant.hpp"
#include "ubench/ptx/spelling.hpp"

namespace ubench {
namespace {

/// The names that the lambda's parameters hide. The last two only after a remap.
constexpr std::array<std::pair<ptx::Special, std::string_view>, 4> kHiddenNames{
    {{ptx::Special::ctaid, "blockIdx"},
     {ptx::Special::nctaid, "gridDim"},
     {ptx::Special::tid, "threadIdx"},
     {ptx::Special::ntid, "blockDim"}}};
using HiddenNames = std::span<const std::pair<ptx::Special, std::string_view>>;

/// What the function, or one that it may call, reads of those from outside the kernel's own lines.
/// Unoptimised code nests its calls too deep to inline, so this reads the syntax.
std::string_view read_by_helpers(const PtxModule& module, const PtxFunction& function, HiddenNames hidden,
                                 std::set<const PtxFunction*>& seen) {
  const bool is_helper = !seen.empty();
  if (!seen.insert(&function).second) return {};
  for (const PtxInstruction& instruction : function.instructions) {
    for (const std::string& operand : instruction.operands) {
      const ptx::Special special = ptx::read_special(operand).value_or(ptx::Operand{}).special;
      const auto found = std::ranges::find(hidden, special, &HiddenNames::value_type::first);
      if ((is_helper || instruction.is_inlined) && found != hidden.end()) return found->second;
      if (operand.starts_with('%') && instruction.opcode.starts_with("call"))
        return "a call through a pointer";
      const PtxFunction* called = module.find(operand);
      if (called == nullptr) continue;
      if (const std::string_view name = read_by_helpers(module, *called, hidden, seen); !name.empty())
        return name;
    }
  }
  return {};
}

bool may_take_reference(std::string_view text, const std::string& kernel) {
  for (std::size_t at = 0; (at = text.find(kernel, at)) != std::string_view::npos;) {
    const std::string_view rest = trim(text.substr(at += kernel.size()));
    if (rest.starts_with('(') && rest.find('&') < rest.find_first_of(";{")) return true;
  }
  return false;
}

}  // namespace

std::optional<Diagnostic> why_body_cannot_be_wrapped(const KernelJob& job, const DeviceLimits& limits,
                                                     Shape block, bool hides_threads) try {
  // The lambda's parameters cannot hide `%ctaid` in inline assembly, or a qualified `::blockIdx`.
  const std::string text = users_code(job) + join(job.define);
  const HiddenNames hidden = std::span(kHiddenNames).first(hides_threads ? 4 : 2);
  for (const auto& [special, name] : hidden) {
    const std::string in_assembly = ptx::Operand::of_special(special, 0).text;
    for (const std::string& use : {in_assembly.substr(0, in_assembly.find('.')), "::" + std::string(name)}) {
      if (text.find(use) != std::string::npos) return Diagnostic(NoVariant::edit_misses_helpers, use);
    }
  }
  const Translation translation = translate(job, architecture_for(limits), block, Optimisation::none);
  const PtxFunction& entry = choose_entry(translation, job.source.string(), &job.arguments);
  // An extern "C" symbol has no types, so its declaration is read.
  const std::optional<std::vector<std::string>> types = demangle_kernel(entry.name).parameter_types;
  if (types ? std::ranges::any_of(*types, [](const std::string& type) { return type.ends_with('&'); })
            : may_take_reference(text, entry.name))
    return NoVariant::edit_copies_reference;
  std::set<const PtxFunction*> seen;
  const std::string_view name = read_by_helpers(translation.module, entry, hidden, seen);
  return name.empty() ? std::nullopt : std::optional(Diagnostic(NoVariant::edit_misses_helpers, name));
} catch (const InputError&) {
  return NoVariant::edit_not_checked;
}

}  // namespace ubench
