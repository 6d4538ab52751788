#include "ubench/gpu/launcher.hpp"

#include <algorithm>
#include <utility>

#include "ubench/gpu/fill.hpp"

namespace ubench {
namespace {

cudaFuncAttributes attributes_of(KernelHandle handle) {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, handle), "load the kernel");
  return attributes;
}

}  // namespace

void read_compiled_resources(KernelHandle handle, KernelResources& resources) {
  const cudaFuncAttributes attributes = attributes_of(handle);
  resources.registers = attributes.numRegs;
  resources.static_shared_bytes = static_cast<int>(attributes.sharedSizeBytes);
  resources.local_bytes = static_cast<int>(attributes.localSizeBytes);
}

cudaLaunchAttribute cluster_attribute(Shape blocks) {
  const dim3 sides = to_dim3(blocks);
  cudaLaunchAttribute attribute{.id = cudaLaunchAttributeClusterDimension};
  attribute.val.clusterDim = {sides.x, sides.y, sides.z};
  return attribute;
}

void allow_large_clusters(KernelHandle handle) {
  check(cudaFuncSetAttribute(handle, cudaFuncAttributeNonPortableClusterSizeAllowed, 1),
        "allow the kernel its clusters");
}

void allow_shared_bytes(KernelHandle handle, int dynamic_bytes) {
  check(cudaFuncSetAttribute(handle, cudaFuncAttributeMaxDynamicSharedMemorySize, dynamic_bytes),
        "allow the kernel its shared memory");
}

std::string launch_failure(cudaError_t status) {
  return std::string("the launch failed: ") + cudaGetErrorString(status);
}

LoadedKernel::LoadedKernel(const std::string& image, const std::string& entry) {
  cudaLibrary_t loaded = nullptr;
  check(cudaLibraryLoadData(&loaded, image.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0),
        "load the compiled kernel");
  library.reset(loaded, cudaLibraryUnload);
  cudaKernel_t kernel = nullptr;
  check(cudaLibraryGetKernel(&kernel, loaded, entry.c_str()), "find the compiled kernel");
  handle = kernel;
}

Launcher::Launcher(KernelHandle handle, Kernel kernel,
                   const std::function<std::size_t(const Buffer&)>& margin_bytes)
    : handle_(handle), kernel_(std::move(kernel)), image_(memory_image(kernel_.arguments, kernel_.symbols)) {
  configure(handle);
  states_cluster_ = attributes_of(handle).requiredClusterWidth > 0;
  for (const Allocation& allocation : image_.allocations) {
    const std::size_t margin = margin_bytes ? margin_bytes(allocation.buffer) : 0;
    allocations_.push_back(allocate(static_cast<std::size_t>(allocation.buffer.bytes()) + 2 * margin));
    addresses_.push_back(
        reinterpret_cast<std::uint64_t>(memory_.emplace_back(allocations_.back().get() + margin)));
  }
  for (std::size_t number = 0; const Allocation& allocation : image_.allocations) {
    std::byte* start = memory_[number++];
    if (allocation.relocations.empty()) fill_on_device(start, allocation.buffer, allocation.seed);
  }
  // A texture may copy its buffer, and another buffer may hold its handle.
  for (const TextureView& view : image_.textures) {
    textures_.emplace_back(view, image_.allocations[view.allocation].buffer, memory_[view.allocation]);
    texture_handles_.push_back(textures_.back().handle());
  }
  for (std::size_t number = 0; const Allocation& allocation : image_.allocations) {
    std::byte* start = memory_[number++];
    if (!allocation.relocations.empty()) {
      const Bytes contents =
          placed({{}, initial_contents(allocation.buffer, allocation.seed), allocation.relocations});
      copy_bytes(start, contents.data(), contents.size());
    }
  }
  for (const Datum& parameter : image_.parameters) parameters_.push_back(placed(parameter));
  synchronize();
}

void Launcher::use_for(const Config& config, KernelHandle handle) {
  configure(handle);
  own_handles_[config] = handle;
}

void Launcher::use_for_variants(const Variant& code, LoadedKernel loaded) {
  configure(loaded.handle);
  variants_.emplace(code, std::move(loaded));
}

KernelHandle Launcher::handle_for(const Config& config) const {
  if (const auto own = own_handles_.find(config); own != own_handles_.end()) return own->second;
  const Variant code = config.settings.variant.code();
  return code.empty() ? handle_ : variants_.at(code).handle;
}

void Launcher::set_carveout(KernelHandle handle, std::optional<int> percent) {
  const int wanted = percent.value_or(cudaSharedmemCarveoutDefault);
  const auto [known, is_new] = carveouts_->try_emplace(handle, wanted);
  if (is_new || std::exchange(known->second, wanted) != wanted)
    check(cudaFuncSetAttribute(handle, cudaFuncAttributePreferredSharedMemoryCarveout, wanted),
          "set the kernel's carve-out");
}

/// These settings belong to the function, which instances of one probe share, so both are always set.
void Launcher::configure(KernelHandle handle) {
  if (carveouts_->contains(handle)) return;
  const int shared_limit = device_limit(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  const int room = shared_limit - static_cast<int>(attributes_of(handle).sharedSizeBytes);
  allow_shared_bytes(handle, room);
  set_carveout(handle, kernel_.resources.carveout_percent);
  if (!kernel_.rule.cluster.empty() ||
      kernel_.resources.cluster.value_or(Shape{}).threads() > kMostPortableClusterBlocks)
    allow_large_clusters(handle);
}

std::vector<cudaLaunchAttribute> Launcher::attributes_for(const Launch& launch) const {
  std::vector<cudaLaunchAttribute> attributes;
  if (launch.cluster && !states_cluster_) attributes.push_back(cluster_attribute(*launch.cluster));
  if (kernel_.resources.is_cooperative) {
    attributes.push_back({.id = cudaLaunchAttributeCooperative});
    attributes.back().val.cooperative = 1;
  }
  if (launch.variant.overlaps) {
    attributes.push_back({.id = cudaLaunchAttributeProgrammaticStreamSerialization});
    attributes.back().val.programmaticStreamSerializationAllowed = 1;
  }
  return attributes;
}

cudaError_t Launcher::try_enqueue(const Config& config, bool is_backward) {
  const Launch launch = resolve(kernel_, config);
  if (!launch.own_arguments.empty())
    std::ranges::transform(memory_image(launch.own_arguments, kernel_.symbols).parameters,
                           parameters_.begin(), [&](const Datum& parameter) { return placed(parameter); });
  std::vector<void*> pointers(parameters_.size());
  std::ranges::transform(parameters_, pointers.begin(), [](Bytes& bytes) { return bytes.data(); });
  std::vector<std::uint32_t> words = extra_arguments(launch.variant, launch.kernel_grid, is_backward);
  for (std::uint32_t& word : words) pointers.push_back(&word);
  std::vector<cudaLaunchAttribute> attributes = attributes_for(launch);
  const KernelHandle handle = handle_for(config);
  set_carveout(handle, launch.resources().carveout_percent);
  const cudaLaunchConfig_t given{.gridDim = to_dim3(launch.grid),
                                 .blockDim = to_dim3(launch.block),
                                 .dynamicSmemBytes = static_cast<std::size_t>(launch.shared_bytes),
                                 .attrs = attributes.data(),
                                 .numAttrs = static_cast<unsigned>(attributes.size())};
  const cudaError_t status = attributes.empty()
                                 ? cudaLaunchKernel(handle, given.gridDim, given.blockDim, pointers.data(),
                                                    given.dynamicSmemBytes, nullptr)
                                 : cudaLaunchKernelExC(&given, handle, pointers.data());
  if (status != cudaSuccess) cudaGetLastError();
  return status;
}

void Launcher::enqueue(const Config& config) {
  if (const cudaError_t status = try_enqueue(config); status != cudaSuccess) {
    throw CudaError(status, "launch " + kernel_.name + " with the block " + to_string(config, 3));
  }
}

}  // namespace ubench
