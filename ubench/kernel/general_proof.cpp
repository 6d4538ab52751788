#include "ubench/kernel/general_proof.hpp"

#include "ubench/kernel/memory_image.hpp"
#include "ubench/passes/transform.hpp"

namespace ubench {
namespace {

std::vector<Assumption> buffers_apart(const ptx::StorePattern& pattern) {
  std::vector<Assumption> all;
  for (const ArgumentField& written : pattern.written) {
    assume::Apart apart{{written}, {}};
    for (const ArgumentField& other : pattern.accessed) {
      if (!pattern.written.contains(other) || written < other) apart.others.push_back({other});
    }
    if (!apart.others.empty()) all.emplace_back(std::move(apart));
  }
  return all;
}

ptx::StorePattern with_read_only(ptx::StorePattern pattern) {
  pattern.accessed.merge(pattern.read_only);
  return pattern;
}

bool has_buffers_apart(const ptx::StorePattern& pattern, const MemoryImage& image) {
  std::map<std::size_t, std::vector<ArgumentField>> by_allocation;
  for (const ArgumentField& field : pattern.accessed) {
    const Datum& holder = image.parameters.at(field.argument);
    const auto place = std::ranges::find(holder.relocations, field.offset, &Relocation::offset);
    if (place != holder.relocations.end()) {
      by_allocation[place->allocation].push_back(field);
    } else if (field.offset < 0 || field.offset + 8 > std::ssize(holder.bytes) ||
               std::ranges::count(std::span(holder.bytes).subspan(static_cast<std::size_t>(field.offset), 8),
                                  std::byte{}) < 8) {
      return false;  // It is not null, and points to nothing that is known.
    }
  }
  const auto is_written = [&](const ArgumentField& one) { return pattern.written.contains(one); };
  return std::ranges::none_of(by_allocation, [&](const auto& entry) {
    return entry.second.size() > 1 && std::ranges::any_of(entry.second, is_written);
  });
}

}  // namespace

std::optional<ptx::StorePattern> pattern_with_buffers_apart(const Problem& problem, const KernelInfo& code) {
  std::optional<ptx::StorePattern> pattern = ptx::find_store_pattern(code);
  if (!pattern) return std::nullopt;
  const MemoryImage image = memory_image(problem.kernel().arguments, problem.kernel().symbols);
  if (!has_buffers_apart(*pattern, image)) return std::nullopt;
  const auto is_read_only = [&](const ArgumentField& one) { return pattern->read_only.contains(one); };
  if (std::ranges::any_of(pattern->written, is_read_only) ||
      !has_buffers_apart(with_read_only(*pattern), image))
    pattern->is_free_of_order = false;
  return pattern;
}

std::optional<Proof> proof_at_any_size(const Variant& variant,
                                       const std::optional<ptx::StorePattern>& pattern,
                                       const Proof* race_freedom) {
  Proof proof{.holds_at_any_size = true};
  if (!assumes_race_freedom(variant)) return proof;
  if (pattern && (keeps_lock_step(variant) || (pattern->is_free_of_order && race_freedom != nullptr))) {
    // Lanes in lock step can read what their warp then overwrites, even through a read-only load.
    proof.assumes = buffers_apart(keeps_lock_step(variant) ? *pattern : with_read_only(*pattern));
    return proof;
  }
  if (!keeps_lock_step(variant) || race_freedom == nullptr) return std::nullopt;
  std::ranges::copy_if(race_freedom->assumes, std::back_inserter(proof.assumes), [](const Assumption& one) {
    return !std::holds_alternative<assume::InRange>(one) &&
           !std::holds_alternative<assume::WithinExtent>(one);
  });
  return proof;
}

}  // namespace ubench
