#pragma once

#include <map>
#include <unordered_map>

#include "ubench/capture/inject/driver.hpp"

namespace ubench {

/// A cubin's leaves out its debugging information, which names temporary files.
std::string code_hash(std::string_view image);
/// Also by the slower hash that a folder of version 1 has.
bool has_code_hash(std::string_view image, const std::string& hash);

/// What the driver was given for a module or a library.
class CodeImage {
 public:
  /// It is copied unless the program `keeps` it for as long as it is loaded.
  CodeImage(std::string_view bytes, bool keeps) : copy_(keeps ? "" : bytes), bytes_(keeps ? bytes : copy_) {}
  CodeImage(const CodeImage&) = delete;
  CodeImage& operator=(const CodeImage&) = delete;

  std::string_view bytes() const { return bytes_; }
  const std::string& hash();
  bool has_hash(const std::string& wanted) { return hash() == wanted || has_code_hash(bytes_, wanted); }

  std::vector<std::string_view> prelinked;  ///< The objects that were linked into it.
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
  /// Its library, or else its module.
  const void* owner() const { return library != nullptr ? static_cast<const void*>(library) : module; }
  KernelResources resources() const;
  /// Another kernel of its module.
  CUfunction sibling(const std::string& name) const;
  /// A variable of its module. Nothing if the driver has none of that name.
  std::optional<MemoryBlock> variable(const std::string& name) const;
};

/// Follows the code that a program loads.
class Modules {
 public:
  static bool follows(Api api) { return is_among(api, Api::end_context, Api::function_of_kernel); }
  void follow(const ApiCall& call);

  /// Null if the driver does not know the handle.
  const std::shared_ptr<const LoadedFunction>& find(CUfunction handle);

 private:
  void add(const void* owner, const void* image, bool is_kept);
  void add_file(const void* owner, const char* path);
  void remove(const void* owner);

  std::map<const void*, std::shared_ptr<CodeImage>> images_;  ///< By module or library.
  std::map<CUmodule, CUlibrary> libraries_;
  std::map<CUfunction, CUkernel> kernels_;
  std::unordered_map<CUfunction, std::shared_ptr<const LoadedFunction>> functions_;
};

}  // namespace ubench
