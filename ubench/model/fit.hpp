#pragma once

#include "ubench/model/model.hpp"
#include "ubench/model/swept_probes.hpp"

namespace ubench {

/// From the sweep's probes, and their machine code if nvdisasm is there. Throws InputError if none was timed.
Model fit_model(const SweptProbes& source);

}  // namespace ubench
