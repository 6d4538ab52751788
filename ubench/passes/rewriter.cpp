#include "ubench/passes/rewriter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "ubench/base/parse.hpp"
#include "ubench/messages/no_variant.hpp"
#include "ubench/ptx/lexer.hpp"

namespace ubench {
namespace {

std::string rewritten_directives(std::string_view directives, const Rewriting& kernel) {
  std::string kept;
  bool is_dropped = false;
  for (PtxLexer lexer(directives, "PTX"); !lexer.peek().empty();) {
    const std::string_view word = lexer.take();
    if (word.starts_with('.')) is_dropped = kernel.dropped.contains(word);
    if (!is_dropped) kept.append(word.starts_with('.') ? "\n" : " ").append(word);
  }
  return kept + '\n' + kernel.added_directives;
}

}  // namespace

std::vector<const Transform*> transforms_in(const Variant& variant) {
  std::vector<const Transform*> made;
  std::ranges::copy_if(kTransforms, std::back_inserter(made),
                       [&](const Transform* one) { return one->is_in(variant); });
  return made;
}

bool assumes_race_freedom(const Variant& variant) {
  return std::ranges::any_of(transforms_in(variant),
                             [&](const Transform* one) { return one->assumes_race_freedom(variant); });
}

bool keeps_lock_step(const Variant& variant) {
  return variant.coarsening != Coarsening::unrolled &&
         !(variant.specialised && variant.specialised->reorders_accesses) &&
         (!variant.remap || !kRemap.assumes_race_freedom(variant));
}

Rewriter::Rewriter(std::string ptx, const std::string& entry, bool has_proof)
    : ptx_(std::move(ptx)), code_(kernel_info(ptx_, entry)) {
  const KernelInfo one_ended(with_one_end(code_->function()));
  facts_ = {find_hazards(*code_, one_ended), one_ended.function().instructions.size()};
  if (hazards().has_path_to_unset_register && !has_proof)
    facts_.hazards.against_rewriting = Diagnostic(NoVariant::reads_unset_value, "a register");
  if (hazards().against_all || hazards().trip_end != TripEnd::nothing ||
      2 * facts_.instructions > kMostUnrolledInstructions)
    return;
  for (int axis = 0; axis < 3; ++axis) {
    if (const Interleaver copies(one_ended, axis); copies.is_possible())
      facts_.repetitions.at(axis) = copies.repetition();
  }
}

bool Rewriter::allows(const Variant& variant, Shape block) const {
  if (hazards().against_all) return variant.empty();
  return (!hazards().against_rewriting || variant.code().empty()) &&
         std::ranges::all_of(transforms_in(variant),
                             [&](const Transform* one) { return one->is_legal(facts_, variant, block); });
}

std::string Rewriter::ptx(const Variant& variant, const ptx::Function* pinned) const {
  const PtxFunction& entry = *code_->module().find(code_->function().name);
  const auto between = [&](std::size_t begin, std::size_t end) { return ptx_.substr(begin, end - begin); };
  const ptx::Function& start = pinned != nullptr ? *pinned : code_->function();
  Rewriting kernel{&hazards(), variant.remaps_blocks() ? with_one_end(start) : start};
  if (variant.remaps_blocks()) pass_grid_words(kernel.function);
  for (const Transform* transform : transforms_in(variant)) transform->rewrite(kernel, variant);
  std::string added;
  for (const ptx::Variable& word : std::span(kernel.function.parameters).subspan(entry.parameters.size()))
    added +=
        fmt::format("{}\n\t.param .u32 {}", entry.parameters.empty() && added.empty() ? "" : ",", word.name);
  // A template's instance is declared before it is defined, and both must have the same parameters.
  std::string head;
  std::size_t from = 0;
  for (const PtxFunction& declared : code_->module().functions) {
    if (declared.name != entry.name || declared.begin > entry.begin) continue;
    head += between(std::exchange(from, declared.directives_begin), declared.directives_begin);
    if (added.empty()) continue;
    head.ends_with(')') ? head.pop_back() : head.push_back('(');
    head += added + "\n)";
  }
  const bool keeps_body =
      pinned == nullptr && variant.code() == Variant{.max_registers = variant.max_registers};
  const std::string text = head +
                           rewritten_directives(between(entry.directives_begin, entry.body_begin), kernel) +
                           (keeps_body ? between(entry.body_begin, entry.end) : print_body(kernel.function)) +
                           ptx_.substr(entry.end);
  if (variant.overlaps) return for_hopper(text);
  return hazards().follows_other_grid ? with_coherent_loads(text) : text;
}

std::string for_hopper(std::string ptx) {
  constexpr double kFirstVersion = 7.8;
  PtxLexer lexer(ptx, "PTX");
  std::array<std::string_view, 4> words;
  for (std::string_view& word : words) word = lexer.take();
  const auto& [first, version, second, target] = words;
  if (first != ".version" || second != ".target" || target.size() != 5 || target < "sm_70" ||
      target >= "sm_90")
    return ptx;
  const std::string head = fmt::format(".version {:.1f}\n.target sm_90",
                                       std::max(parse_number(version, ".version"), kFirstVersion));
  return ptx.replace(0, static_cast<std::size_t>(target.data() - ptx.data()) + target.size(), head);
}

std::string with_coherent_loads(std::string ptx) {
  for (std::size_t at = 0; (at = ptx.find(".nc.", at)) != std::string::npos;)
    ptx.erase(at, std::string_view(".nc").size());
  return ptx;
}

}  // namespace ubench
