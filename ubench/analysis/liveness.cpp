#include "ubench/analysis/liveness.hpp"

#include <algorithm>
#include <iterator>

#include "ubench/analysis/dataflow.hpp"

namespace ubench::ptx {
namespace {

using RegisterSet = std::vector<int>;  ///< Ascending.

bool unite(RegisterSet& into, const RegisterSet& from) {
  RegisterSet both;
  std::ranges::set_union(into, from, std::back_inserter(both));
  into.swap(both);
  return into.size() != both.size();
}

}  // namespace

Liveness::Liveness(const Function& function, const ControlFlow& flow) : live_in(flow.blocks.size()) {
  std::vector<RegisterSet> read_first(flow.blocks.size());
  std::vector<RegisterSet> written(flow.blocks.size());
  std::vector<int> written_in(function.registers.size(), kNone);
  for (const int block : flow.order) {
    for (int at = flow.blocks[block].first; at < flow.blocks[block].end; ++at) {
      const Instruction& instruction = function.instructions[at];
      instruction.for_each_read([&](int reg) {
        if (written_in[reg] != block) read_first[block].push_back(reg);
      });
      if (instruction.is_guarded()) continue;
      instruction.for_each_written([&](int reg) {
        written_in[reg] = block;
        written[block].push_back(reg);
      });
    }
    for (RegisterSet* set : {&read_first[block], &written[block]}) {
      std::ranges::sort(*set);
      set->erase(std::unique(set->begin(), set->end()), set->end());
    }
  }
  const auto transfer = [&](int block, RegisterSet& live) {
    std::erase_if(live, [&](int reg) { return std::ranges::binary_search(written[block], reg); });
    unite(live, read_first[block]);
    live_in[block] = live;
  };
  solve_dataflow(flow, Direction::backward, RegisterSet{}, transfer, unite);
}

bool Liveness::is_live_in(int block, int reg) const {
  return std::ranges::binary_search(live_in[block], reg);
}

}  // namespace ubench::ptx
