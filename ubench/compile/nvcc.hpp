#pragma once

// compile/: nvcc, ptxas and nvdisasm, and their cache.

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "geometry/limits.hpp"
#include "ubench/base/error.hpp"

// The toolkit's nvcc. It hands its command line to a shell, so users' text reaches it only inside files.

namespace ubench {

/// The message ends with what the compiler printed.
class CompileError : public InputError {
 public:
  using InputError::InputError;
};

enum class Optimisation : std::uint8_t {
  full,
  none,  ///< Nothing is merged, and what had to be inlined is marked.
};

struct CompileRequest {
  std::string name;                               ///< For messages.
  std::string text;                               ///< CUDA C++.
  std::vector<std::string> preprocessor_options;  ///< Any text: "-I/some folder", "-DK=3".
  std::vector<std::string> nvcc_options;  ///< From the user; only those that shape the code are allowed.
  std::vector<std::pair<std::string, std::string>> headers{};  ///< Names and texts, to lie beside `text`.
  bool looks_like_cxx20 = false;  ///< Which standard is tried first, if the options name none.
  Optimisation optimisation = Optimisation::full;
  std::vector<std::filesystem::path> originals{};  ///< The files that `headers` are edited copies of.
};

struct MachineCode {
  std::string cubin;
  KernelResources resources;  ///< Registers, static shared and local memory, and barriers.
};

/// The newest architecture of the toolkit that the device has, such as 90, or else the toolkit's oldest.
int architecture_for(const DeviceLimits& limits);
/// The same, of these, which ascend.
int nearest_architecture(std::span<const int> known, int capability);
/// Whether a target such as "sm_90a" or "sm_100f" has features of its own, and this capability has them.
bool has_special_features_of(std::string_view target, int capability);

/// The device side alone. Unless the options say which, it is C++17 or C++20, whichever compiles, and
/// relocatable if it must be.
std::string compile_to_ptx(const CompileRequest& request, int architecture);

/// What that compilation reads.
std::vector<std::filesystem::path> files_compiled(const CompileRequest& request, int architecture);

/// `target` is such as "sm_90". The resources are those of `entry`, which need not be named if it is the only
/// one.
MachineCode assemble(const std::string& name, const std::string& ptx, const std::string& target,
                     const std::vector<std::string>& nvcc_options, const std::string& entry = {});

/// A cubin with a table of the PTX line that each instruction was made from.
std::string assemble_with_lines(const std::string& ptx, const std::string& target,
                                const std::vector<std::string>& nvcc_options);

/// Everything outside a request that changes the compiler's output.
const std::string& toolkit_identity();

}  // namespace ubench
