#include "ubench/analysis/ordering.hpp"

#include <algorithm>

namespace ubench::ptx {

bool orders_data(const KernelInfo& code) {
  const std::vector<Instruction>& all = code.function().instructions;
  // Moves, conversions and magnitudes pass a value on. A loop of them ends with `steps`.
  const auto is_data = [&](const auto& self, const Operand& operand, int steps) -> bool {
    return operand.is_register() && std::ranges::any_of(code.def_use().writers[operand.index], [&](int at) {
             const Instruction& writer = all[at];
             if (writer.is({Opcode::mov, Opcode::cvt, Opcode::abs}))
               return steps > 0 && self(self, writer.inputs.at(0), steps - 1);
             return writer.opcode == Opcode::shfl ||
                    (writer.opcode == Opcode::ld && writer.space != StateSpace::param);
           });
  };
  return std::ranges::any_of(all, [&](const Instruction& one) {
    if (one.operation == Operation::min || one.operation == Operation::max) return true;
    return one.is({Opcode::min, Opcode::max, Opcode::setp}) && one.inputs.size() >= 2 &&
           one.inputs[0].is_register() && one.inputs[1].is_register() &&
           (is_data(is_data, one.inputs[0], 3) || is_data(is_data, one.inputs[1], 3));
  });
}

}  // namespace ubench::ptx
