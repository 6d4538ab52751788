#pragma once

#include "reports/table.hpp"
#include "ubench/base/json.hpp"
#include "ubench/search/stages.hpp"

namespace ubench {

/// Predicted beside measured: each stage, the time and the limiter.
Table stage_table(const StageCheck& check);
Json stages_json(const StageCheck& check);

}  // namespace ubench
