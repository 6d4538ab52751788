#include "ubench/verify/coverage.hpp"

namespace ubench {
namespace {

/// A buffer that the code can store to, though no thread of these runs did.
std::optional<int> withheld_buffer(const ExactProgram& exact,
                                   std::span<const std::shared_ptr<const Effects>> runs) {
  std::vector<bool> reached(exact.forms.size());
  std::set<int> denied;
  for (const auto& run : runs) {
    for (std::size_t step = 0; step < reached.size(); ++step)
      reached[step] = reached[step] || run->reached[step];
    denied.insert(run->denied_steps.begin(), run->denied_steps.end());
  }
  std::set<int> withheld;
  for (const Segment& segment : exact.segments) {
    const bool is_denied =
        segment.first < segment.end && !reached[segment.first] && denied.contains(segment.first);
    for (const int next : {segment.next, segment.taken}) {
      if (is_denied && next != kNone) denied.insert(exact.segments[next].first);
    }
    for (int step = segment.first; step < segment.end; ++step) {
      if (!reached[step] && (is_denied || denied.contains(step))) withheld.insert(exact.stored_buffers[step]);
    }
  }
  for (std::size_t step = 0; step < reached.size(); ++step) {
    if (reached[step]) withheld.erase(exact.stored_buffers[step]);
  }
  withheld.erase(kNone);
  return withheld.empty() ? std::nullopt : std::optional(*withheld.begin());
}

/// A buffer of integers that was left at its default, and that chose paths or addresses.
std::optional<int> deciding_zeros(const ExactProgram& exact,
                                  std::span<const std::shared_ptr<const Effects>> runs) {
  const AddressSpace& memory = exact.program.memory;
  for (int region = 0; region < memory.regions(); ++region) {
    const std::shared_ptr<const Buffer>& buffer = memory[region].buffer;
    if (!buffer || is_float(buffer->type) || !buffer->given_bytes().empty() || buffer->fill != constant(0) ||
        !memory[region].contents.empty() || exact.may_write[region])
      continue;
    for (const auto& run : runs) {
      const auto first = std::ranges::lower_bound(run->deciding_loads, AddressSpace::base(region));
      if (first != run->deciding_loads.end() && memory.region_of(*first) == region) return region;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Diagnostic> why_agreement_is_weak(const ExactProgram& exact,
                                                std::span<const std::shared_ptr<const Effects>> runs,
                                                const Faults& faults) {
  if (const auto region = deciding_zeros(exact, runs))
    return Diagnostic(Code::zeros_hide_work, exact.program.memory[*region].name);
  if (std::ranges::any_of(faults, [](const auto& entry) { return entry.first.code == Code::races; }))
    return Code::reference_races;
  if (const auto region = withheld_buffer(exact, runs))
    return Diagnostic(Code::never_stored, exact.program.memory[*region].name);
  return std::nullopt;
}

}  // namespace ubench
