// Hints to L2: fetch more on a miss, or evict a buffer's lines first so that the others' stay.

#include <fmt/core.h>

#include <algorithm>

#include "ubench/analysis/provenance.hpp"
#include "ubench/passes/transform.hpp"

namespace ubench {
namespace cache_hints {
namespace {

using namespace ptx;

void add_prefetch(const StartingPoint& from, std::vector<Variant>& variants) {
  constexpr int kAmpere = 8;
  if (from.limits->compute_major >= kAmpere) variants.emplace_back(from.variant).hints.prefetches = true;
}

void add_streams(const StartingPoint& from, std::vector<Variant>& variants) {
  for (const ArgumentField& buffer : from.large_buffers)
    variants.emplace_back(from.variant).hints.streamed = {buffer};
  if (from.large_buffers.size() > 1)
    variants.emplace_back(from.variant)
        .hints.streamed.assign(from.large_buffers.begin(), from.large_buffers.end());
}

/// One that says nothing of ordering, and at most that it is streamed.
bool is_plain_access(const Instruction& one) {
  return one.is({Opcode::ld, Opcode::st}) && one.space == StateSpace::global &&
         one.modifiers.are_among({Modifier::nc, Modifier::weak, Modifier::cs}) &&
         one.spelling.find("::") == std::string::npos;
}

void insert_word(Instruction& access, std::size_t at, std::string_view word) {
  access.respell(std::string(access.spelling).insert(at, word));
}

void stream(Rewriting& kernel, const Variant& variant) {
  constexpr std::string_view kSpace = ".global";
  const KernelInfo code(kernel.function);
  const PointerProvenance provenance(code);
  const auto is_streamed = [&](const ArgumentField& buffer) {
    return std::ranges::count(variant.hints.streamed, buffer) > 0;
  };
  for (Instruction& one : kernel.function.instructions) {
    if (is_plain_access(one) && !one.has(Modifier::cs) &&
        std::ranges::any_of(provenance.of_access(one).fields, is_streamed))
      insert_word(one, one.spelling.find(kSpace) + kSpace.size(), ".cs");
  }
}

void prefetch(Rewriting& kernel, const Variant& /*variant*/) {
  for (Instruction& one : kernel.function.instructions) {
    if (!is_plain_access(one) || one.opcode != Opcode::ld) continue;
    insert_word(one, one.vector_size > 1 ? one.spelling.find(".v") : one.spelling.rfind('.'), ".L2::256B");
  }
}

}  // namespace
}  // namespace cache_hints

const Transform kPrefetch{
    .name = "prefetch",
    .is_in = [](const Variant& variant) { return variant.hints.prefetches; },
    .add_candidates = cache_hints::add_prefetch,
    .is_legal = [](const KernelFacts&, const Variant&, Shape) { return true; },
    .assumes_race_freedom = [](const Variant&) { return false; },
    .rewrite = cache_hints::prefetch,
    .describe = [](const Variant&) { return std::string("A load that misses L2 brings in 256 bytes."); }};

const Transform kStream{
    .name = "stream",
    .is_in = [](const Variant& variant) { return !variant.hints.streamed.empty(); },
    .add_candidates = cache_hints::add_streams,
    .is_legal = [](const KernelFacts&, const Variant&, Shape) { return true; },
    .assumes_race_freedom = [](const Variant&) { return false; },
    .rewrite = cache_hints::stream,
    .describe =
        [](const Variant& variant) {
          const std::vector<ArgumentField>& buffers = variant.hints.streamed;
          return fmt::format("The caches evict the lines of {} first, as with `__ldcs` and `__stcs`.",
                             buffers.size() == 1 ? fmt::format("argument {}", buffers.front().argument + 1)
                                                 : fmt::format("{} buffers", buffers.size()));
        }};

}  // namespace ubench
