#pragma once

// base/: files, errors, processes and parsing.

#include <stdexcept>

namespace ubench {

/// The work failed (exit status 1). Every message names the cause and, where there is one, the remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Bad usage or bad input (exit status 2).
class InputError : public Error {
 public:
  using Error::Error;
};

/// There is no usable GPU (exit status 3).
class NoGpuError : public Error {
 public:
  using Error::Error;
};

}  // namespace ubench
