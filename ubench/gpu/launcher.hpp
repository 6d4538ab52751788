#pragma once

#include <functional>
#include <map>
#include <vector>

#include "ubench/gpu/cuda.hpp"
#include "ubench/gpu/device.hpp"
#include "ubench/gpu/device_texture.hpp"
#include "ubench/kernel/launch.hpp"
#include "ubench/kernel/memory_image.hpp"

namespace ubench {

/// Code that is loaded from a cubin or from PTX. It must outlive its launches.
struct LoadedKernel {
  LoadedKernel(const std::string& image, const std::string& entry);

  std::shared_ptr<std::remove_pointer_t<cudaLibrary_t>> library;
  KernelHandle handle = nullptr;
};

/// A kernel with its buffers allocated and filled on the current GPU.
class Launcher {
 public:
  /// `margin_bytes`, if set, says how much to allocate on each side of a buffer: a multiple of 256.
  Launcher(KernelHandle handle, Kernel kernel,
           const std::function<std::size_t(const Buffer&)>& margin_bytes = {});

  /// For launchers that take turns on the same code, to which a carve-out belongs.
  void share_carveouts_with(const Launcher& other) { carveouts_ = other.carveouts_; }
  /// For a kernel that is compiled for each config.
  void use_for(const Config& config, KernelHandle handle);
  /// For every config whose variant has this `Variant::code`.
  void use_for_variants(const Variant& code, LoadedKernel loaded);

  /// Queues one launch. A launch that the driver refuses returns its status and leaves the GPU usable.
  /// Only a variant that alternates has a direction.
  cudaError_t try_enqueue(const Config& config, bool is_backward = true);
  void enqueue(const Config& config);

  const Kernel& kernel() const { return kernel_; }
  const MemoryImage& image() const { return image_; }
  /// Where one of the image's allocations lies.
  std::byte* memory(std::size_t allocation) const { return memory_.at(allocation); }
  /// The bytes of a parameter or a variable, with this GPU's addresses in them.
  Bytes placed(const Datum& datum) const { return datum.placed(addresses_, texture_handles_); }

 private:
  void configure(KernelHandle handle);
  std::vector<cudaLaunchAttribute> attributes_for(const Launch& launch) const;
  KernelHandle handle_for(const Config& config) const;
  void set_carveout(KernelHandle handle, std::optional<int> percent);

  KernelHandle handle_;
  std::map<Config, KernelHandle> own_handles_;
  std::map<Variant, LoadedKernel> variants_;
  std::shared_ptr<std::map<KernelHandle, int>> carveouts_ = std::make_shared<std::map<KernelHandle, int>>();
  Kernel kernel_;
  MemoryImage image_;
  std::vector<DeviceMemory> allocations_;
  std::vector<std::byte*> memory_;
  std::vector<std::uint64_t> addresses_;
  std::vector<DeviceTexture> textures_;
  std::vector<std::uint64_t> texture_handles_;
  std::vector<Bytes> parameters_;
  bool states_cluster_ = false;  ///< Such code is launched as any other.
};

cudaLaunchAttribute cluster_attribute(Shape blocks);
/// Opts in to clusters of more blocks than every GPU takes.
void allow_large_clusters(KernelHandle handle);
void allow_shared_bytes(KernelHandle handle, int dynamic_bytes);

/// Why `try_enqueue` refused a shape, in words.
std::string launch_failure(cudaError_t status);

/// Sets the part of `resources` that the compiler decided.
void read_compiled_resources(KernelHandle handle, KernelResources& resources);

}  // namespace ubench
