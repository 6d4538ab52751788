#pragma once

#include <map>
#include <unordered_map>

#include "ubench/capture/inject/driver.hpp"

namespace ubench {

/// What the driver was given for a module or a library.
class CodeImage {
 public:
  /// It is copied unless the program `keeps` it for as long as it is loaded.
  CodeImage(std::string_view bytes, bool keeps) : copy_(keeps ? "" : bytes), bytes_(keeps ? bytes : copy_) {}
  CodeImage(const CodeImage&) = delete;
  CodeImage& operator=(const CodeImage&) = delete;

  std::string_view bytes() const { return bytes_; }
  const std::string& hash();

  std::string linked_ptx;   ///< The only input of the `cuLinkComplete` that made it.
  std::string jit_options;  ///< Those that it was loaded with and that change the code, as ptxas names them.

 private:
  std::string copy_;
  std::string_view bytes_;
  std::string hash_;
};

/// What a launch's handle stands for.
struct LoadedFunction {
  CUfunction handle = nullptr;
  CUmodule module = nullptr;    ///< Null if the handle is a CUkernel.
  CUlibrary library = nullptr;  ///< Null if its module is part of none.
  std::string entry;
  std::shared_ptr<CodeImage> image;  ///< Null if it was not seen being loaded.
  std::vector<std::size_t> parameter_offsets;
  std::vector<std::size_t> parameter_sizes;

  std::vector<Bytes> copies_of(std::span<void* const> parameters) const;

  /// In the current context, where this loads it if need be. These throw Error.
  CUfunction in_context() const;
  int attribute(CUfunction_attribute which) const { return function_attribute(in_context(), which); }
  /// A variable of its module. Nothing if the driver has none of that name.
  std::optional<MemoryBlock> variable(const std::string& name) const;
};

/// Follows the code that a program loads.
class Modules {
 public:
  static std::vector<CUpti_CallbackId> calls();
  void follow(const ApiCall& call);
  /// After a context is gone, its handles may be given out again.
  void forget_functions() { functions_.clear(); }

  /// Null if the driver does not know the handle.
  const std::shared_ptr<const LoadedFunction>& find(CUfunction handle);

 private:
  void add(const void* owner, const void* image, bool is_kept);
  void add_file(const void* owner, const char* path);
  void remove(const void* owner);
  void follow_link(const ApiCall& call);

  std::map<const void*, std::shared_ptr<CodeImage>> images_;  ///< By module or library.
  std::map<CUmodule, CUlibrary> libraries_;
  std::map<CUfunction, CUkernel> kernels_;
  std::unordered_map<CUfunction, std::shared_ptr<const LoadedFunction>> functions_;
  std::map<CUlinkState, std::vector<std::string>> link_inputs_;  ///< Each is empty unless it is PTX.
  std::map<std::string, std::string> linked_ptx_;                ///< By the hash of the result.
};

}  // namespace ubench
