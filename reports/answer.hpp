#pragma once

// What `ubench recommend` and `ubench tune` print. docs/choosing.md describes each form.

#include "ubench/search/answer.hpp"

namespace ubench {

struct TunePlan;

std::string answer_text(const Answer& answer);
std::string answer_json(const Answer& answer);

/// What `tune --dry-run` found.
std::string plan_text(const KernelJob& job, const TunePlan& plan, const DeviceInfo& device);
std::string plan_json(const KernelJob& job, const TunePlan& plan, const DeviceInfo& device);

}  // namespace ubench
