#pragma once

#include "ubench/gpu/launcher.hpp"
#include "ubench/tune/kernel_runner.hpp"

namespace ubench {

/// Those that the kernel's code names. Without PTX, those that it was given values for.
std::vector<DeviceVariable> device_variables(const Kernel& kernel);

/// Where a variable lies in loaded code. Empty if the linker has dropped it.
std::span<std::byte> find_variable(cudaLibrary_t library, const std::string& symbol);

/// Every load of a kernel's code has its own `__device__` variables. So each gets one copy in ordinary
/// memory, which is restored, poisoned and compared as a buffer is, and goes to the code that is about to
/// run.
class VariableCopies {
 public:
  static constexpr std::size_t kGuardBytes = 256;

  struct Copy {
    std::string symbol;
    Allocation allocation;
    DeviceMemory storage;
    std::vector<std::byte*> places{};  ///< By code. Null where that has no such variable.

    std::byte* memory() const { return storage.get() + kGuardBytes; }
  };

  /// From the first code, whose variables have their values. Their positions follow the image's.
  void create(std::span<const DeviceVariable> variables, cudaLibrary_t library, const MemoryImage& image);
  /// For each code in turn, the first too, before it has run.
  void add_code(cudaLibrary_t library, std::string_view binary);

  const std::vector<Copy>& copies() const { return copies_; }
  /// These two queue their work on the default stream.
  void send(std::size_t copy, std::size_t code) const;
  void fetch(std::size_t copy, std::size_t code) const;

 private:
  std::vector<Copy> copies_;
  std::vector<Bytes> beginnings_;  ///< By copy, the start of its initial contents.
};

}  // namespace ubench
