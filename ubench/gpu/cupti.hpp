#pragma once

#include <cupti_result.h>

#include <string>
#include <string_view>

// libcupti, loaded on first use. Whatever goes wrong in it is a CountersUnavailable.

namespace ubench {

/// Loads `soname` from `folder`, or else from the loader's path, for the rest of the process.
void* load_cupti(const std::string& soname, const std::string& folder);

/// The file that the process's libcupti was loaded from.
std::string cupti_path();

void* cupti_symbol(const char* name);

/// The cause of a failure in `function`, and the remedy.
std::string explain_cupti(CUptiResult status, std::string_view function);

void check_cupti(CUptiResult status, std::string_view function);

}  // namespace ubench

/// A function of libcupti, with the type that its header declares.
#define UBENCH_CUPTI_FUNCTION(function) \
  reinterpret_cast<decltype(&(function))>(::ubench::cupti_symbol(#function))

/// A struct of parameters, with the size that CUPTI checks and the given fields.
#define UBENCH_CUPTI_PARAMS(Type, ...) (Type{.structSize = Type##_STRUCT_SIZE, __VA_ARGS__})

/// A checked call. Every profiler function takes one struct of parameters.
#define UBENCH_CUPTI(function, parameters) \
  ::ubench::check_cupti(UBENCH_CUPTI_FUNCTION(function)(&(parameters)), #function)
