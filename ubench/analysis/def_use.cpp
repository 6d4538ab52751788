#include "ubench/analysis/def_use.hpp"

namespace ubench::ptx {

DefUse::DefUse(const Function& function)
    : writers(function.registers.size()), readers(function.registers.size()) {
  for (int at = 0; const Instruction& instruction : function.instructions) {
    const auto note = [at](std::vector<int>& places) {
      if (places.empty() || places.back() != at) places.push_back(at);
    };
    instruction.for_each_read([&](int reg) { note(readers[reg]); });
    instruction.for_each_written([&](int reg) { note(writers[reg]); });
    ++at;
  }
}

}  // namespace ubench::ptx
