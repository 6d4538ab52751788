#pragma once

#include <algorithm>

#include "ubench/analysis/kernel_info.hpp"

namespace ubench::test {

/// A module whose kernel `k` has this body, the registers that nvcc names, and a pointer in %rd0.
inline std::string module_with(const std::string& body, const std::string& before = "",
                               const std::string& directives = "") {
  return ".version 8.0\n.target sm_80\n.address_size 64\n" + before + ".visible .entry k(.param .u64 data) " +
         directives +
         " {\n.reg .pred %p<9>; .reg .b16 %rs<9>; .reg .b32 %r<9>; .reg .b64 %rd<9>; .reg .f32 %f<9>;\n"
         "ld.param.u64 %rd0, [data];\n" +
         body + "\nret;\n}\n";
}

inline std::shared_ptr<const KernelInfo> decoded(const std::string& body, const std::string& before = "",
                                                 const std::string& directives = "") {
  return kernel_info(module_with(body, before, directives), "k");
}

inline const ptx::Instruction& first_of(const KernelInfo& info, ptx::Opcode opcode) {
  const std::vector<ptx::Instruction>& code = info.function().instructions;
  return code.at(std::ranges::find(code.begin() + 1, code.end(), opcode, &ptx::Instruction::opcode) -
                 code.begin());
}

}  // namespace ubench::test
