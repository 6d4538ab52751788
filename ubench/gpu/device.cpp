#include "ubench/gpu/device.hpp"

#include <fmt/format.h>

#include <fstream>

#include "ubench/gpu/counters.hpp"
#include "ubench/gpu/cuda_bench.hpp"

namespace ubench {
namespace {

int attribute(cudaDeviceAttr which, int ordinal) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, ordinal), "read the GPU's properties");
  return value;
}

std::string cuda_release(int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

int driver_cuda_version() {
  int version = 0;
  cudaDriverGetVersion(&version);  // Stays 0 without a driver.
  return version;
}

int device_count() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count > 0) return count;
  if (driver_cuda_version() == 0)
    throw NoGpuError(
        "no NVIDIA driver is installed; install it, or work from a bundled model (ubench devices)");
  if (status == cudaErrorInsufficientDriver) {
    throw NoGpuError(
        fmt::format("the driver serves CUDA {} and this build needs {}; update the driver, or build with an "
                    "older toolkit",
                    cuda_release(driver_cuda_version()), cuda_release(CUDART_VERSION)));
  }
  throw NoGpuError(fmt::format("the driver offers no GPU ({}); check nvidia-smi and CUDA_VISIBLE_DEVICES",
                               cudaGetErrorString(status)));
}

/// The first word of the kernel module's banner that starts with a digit.
std::string driver_release() {
  std::ifstream banner("/proc/driver/nvidia/version");
  for (std::string word; banner >> word;) {
    if (word.find_first_of("0123456789") == 0) return word;
  }
  return {};
}

DeviceLimits limits_of(const cudaDeviceProp& gpu) {
  DeviceLimits limits;
  limits.compute_major = gpu.major;
  limits.compute_minor = gpu.minor;
  limits.sm_count = gpu.multiProcessorCount;
  limits.max_threads_per_block = gpu.maxThreadsPerBlock;
  limits.max_block = {gpu.maxThreadsDim[0], gpu.maxThreadsDim[1], gpu.maxThreadsDim[2]};
  limits.max_grid = {gpu.maxGridSize[0], gpu.maxGridSize[1], gpu.maxGridSize[2]};
  limits.max_warps_per_sm = gpu.maxThreadsPerMultiProcessor / gpu.warpSize;
  limits.max_blocks_per_sm = gpu.maxBlocksPerMultiProcessor;
  limits.registers_per_sm = gpu.regsPerMultiprocessor;
  limits.registers_per_block = gpu.regsPerBlock;
  limits.shared_bytes_per_sm = static_cast<int>(gpu.sharedMemPerMultiprocessor);
  limits.shared_bytes_per_block = static_cast<int>(gpu.sharedMemPerBlockOptin);
  limits.reserved_shared_bytes_per_block = static_cast<int>(gpu.reservedSharedMemPerBlock);
  return limits;
}

DeviceInfo describe(int ordinal) {
  cudaDeviceProp gpu{};
  check(cudaGetDeviceProperties(&gpu, ordinal), "read the GPU's properties");
  DeviceInfo info;
  info.name = static_cast<const char*>(gpu.name);
  for (const char byte : gpu.uuid.bytes) info.uuid += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  info.driver = driver_release();
  info.driver_cuda = cuda_release(driver_cuda_version());
  info.limits = limits_of(gpu);
  info.memory_bytes = static_cast<std::int64_t>(gpu.totalGlobalMem);
  info.l2_bytes = gpu.l2CacheSize;
  info.memory_bus_bits = gpu.memoryBusWidth;
  info.sm_clock_mhz = attribute(cudaDevAttrClockRate, ordinal) / 1000.0;
  info.memory_clock_mhz = attribute(cudaDevAttrMemoryClockRate, ordinal) / 1000.0;
  info.ecc = gpu.ECCEnabled != 0;
  return info;
}

class CudaDevice : public Device {
 public:
  explicit CudaDevice(DeviceInfo info) : info_(std::move(info)) {}
  CudaDevice(const CudaDevice&) = delete;
  CudaDevice& operator=(const CudaDevice&) = delete;
  ~CudaDevice() override { release_counters(); }

  DeviceInfo info() override { return info_; }

  std::int64_t free_bytes() override { return free_device_bytes(); }

  Ceilings measure_ceilings(std::span<const std::string_view> only) override {
    return ubench::measure_ceilings(info_, only);
  }

  CardStatus status() override { return read_card_status(info_.uuid); }

  std::vector<Metric> prepare_counters(const std::vector<std::string>& extra) override {
    return ubench::prepare_counters(extra);
  }

  void inspect(KernelHandle handle, Kernel& kernel) override {
    read_compiled_resources(handle, kernel.resources);
  }

  std::vector<Bytes> run_once(KernelHandle handle, const Kernel& kernel, Shape block) override {
    Launcher launcher(handle, kernel);
    launcher.enqueue(block);
    synchronize();
    std::vector<Bytes> contents(kernel.arguments.size());
    for (std::size_t number = 0; const Allocation& allocation : launcher.image().allocations) {
      const std::byte* memory = launcher.memory(number++);
      if (allocation.argument >= contents.size() || !contents[allocation.argument].empty()) continue;
      Bytes& copy = contents[allocation.argument] =
          Bytes(static_cast<std::size_t>(allocation.buffer.bytes()));
      copy_bytes(copy.data(), memory, copy.size());
    }
    return contents;
  }

  bool loads_code() const override { return true; }

  std::unique_ptr<Bench> open(KernelHandle handle, const Kernel& kernel, CacheState cache,
                              const std::map<Variant, std::string>& images) override {
    std::vector<std::shared_ptr<Launcher>> launchers(kernel.buffer_sets);
    for (auto& launcher : launchers) {
      launcher = std::make_shared<Launcher>(handle, kernel);
      launcher->share_carveouts_with(*launchers.front());
    }
    for (const auto& [code, image] : images) {
      const LoadedKernel loaded(image, kernel.entry);
      for (const auto& launcher : launchers) launcher->use_for_variants(code, loaded);
    }
    return std::make_unique<CudaBench>(std::move(launchers), cache_preparation(cache, info_.l2_bytes));
  }

 private:
  DeviceInfo info_;
};

}  // namespace

std::vector<DeviceInfo> attached_devices() {
  std::vector<DeviceInfo> devices(static_cast<std::size_t>(device_count()));
  for (int ordinal = 0; DeviceInfo & device : devices) device = describe(ordinal++);
  return devices;
}

std::unique_ptr<Device> open_device(int ordinal) {
  if (const int count = device_count(); ordinal < 0 || ordinal >= count) {
    throw InputError(fmt::format("--device {}: the GPUs are numbered 0 to {}", ordinal, count - 1));
  }
  if (const cudaError_t status = cudaSetDevice(ordinal); status != cudaSuccess) {
    throw NoGpuError(fmt::format("GPU {} cannot be used: {}", ordinal, cudaGetErrorString(status)));
  }
  return std::make_unique<CudaDevice>(describe(ordinal));
}

}  // namespace ubench
