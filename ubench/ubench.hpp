#pragma once

// All that a program needs to choose a launch configuration, with no GPU. docs/examples/recommend has an
// example.
//
//   load_model("h100")                a bundled id, or a model file
//   load_kernel(job, limits)          a .cu or .ptx file and its arguments; load_job reads a job file
//   recommend(model, kernel)          every launchable shape, fastest first, and the reason
//   predict(model, kernel, shapes)    the times of these shapes alone
//   choose(questions)                 one shape for several devices; question_for makes each question
//
// Bad input throws InputError, and any other failure Error.

#include "ubench/base/error.hpp"
#include "ubench/kernel/load_kernel.hpp"
#include "ubench/model/bundled.hpp"
#include "ubench/search/recommend.hpp"
