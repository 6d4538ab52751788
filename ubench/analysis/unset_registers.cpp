#include <algorithm>

#include "ubench/analysis/dataflow.hpp"
#include "ubench/analysis/unset_values.hpp"

namespace ubench::ptx {

bool may_use_unset_register(const KernelInfo& code) {
  const std::vector<int>& at_entry = code.liveness().live_in[0];
  if (at_entry.empty()) return false;
  const ControlFlow& flow = code.control_flow();
  bool is_used = false;
  // nvcc copies unset values that it never uses, as into a loop's variable before its first trip.
  const auto transfer = [&](int block, std::set<int>& unset) {
    std::erase_if(unset, [&](int reg) { return !code.liveness().is_live_in(block, reg); });
    for (int at = flow.blocks[block].first; at < flow.blocks[block].end; ++at) {
      const Instruction& one = code.function().instructions[at];
      bool reads_unset = false;
      one.for_each_read([&](int reg) { reads_unset = reads_unset || unset.contains(reg); });
      is_used = is_used || (reads_unset && (one.kind() != OpcodeClass::pure || one.sets_carry()));
      one.for_each_written([&](int reg) {
        if (reads_unset) unset.insert(reg);
        if (!reads_unset && !one.is_guarded()) unset.erase(reg);
      });
    }
  };
  solve_dataflow(flow, Direction::forward, std::set(at_entry.begin(), at_entry.end()), transfer,
                 [](std::set<int>& into, const std::set<int>& from) {
                   const std::size_t before = into.size();
                   into.insert(from.begin(), from.end());
                   return into.size() != before;
                 });
  return is_used;
}

}  // namespace ubench::ptx
