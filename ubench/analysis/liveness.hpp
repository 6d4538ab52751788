#pragma once

#include <vector>

#include "ubench/analysis/control_flow.hpp"

namespace ubench::ptx {

/// The registers that some path reads before it writes them. A guarded instruction may not write.
struct Liveness {
  Liveness(const Function& function, const ControlFlow& flow);

  std::vector<std::vector<int>> live_in;  ///< By block, at its start. Ascending.

  bool is_live_in(int block, int reg) const;
};

}  // namespace ubench::ptx
