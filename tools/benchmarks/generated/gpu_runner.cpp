// It calls the driver itself, so that it shares nothing with the code that tunes and checks launches.

#include <cuda.h>
#include <fmt/format.h>

#include <algorithm>

#include "tools/benchmarks/generated/runner.hpp"
#include "ubench/base/error.hpp"
#include "ubench/base/shared_library.hpp"

namespace ubench::generated {
namespace {

constexpr std::size_t kWordBytes = sizeof(std::uint32_t);
/// Before and after each buffer. A block of extra threads stays inside it.
constexpr std::size_t kGuardWords = 1024;
/// As an index it is in range, so a stray read gives a wrong result, and no crash.
constexpr std::uint32_t kGuardWord = 0x2a5;
constexpr std::size_t kArenaBytes = 16 << 20;

void* driver() {
  static void* const library =
      load_library("libcuda.so.1", {}, "install the NVIDIA driver, or leave out --gpu");
  return library;
}

void check_call(CUresult result, const char* name) {
  if (result == CUDA_SUCCESS) return;
  const char* text = nullptr;
  library_function<decltype(cuGetErrorString)>(driver(), "cuGetErrorString")(result, &text);
  throw Error(fmt::format("{}: {}", name, text != nullptr ? text : "unknown error"));
}

// cuda.h turns a name into that of its current version, such as cuMemAlloc_v2, on the way to the second
// macro.
#define CALL_DRIVER(name, ...) CALL_VERSION(name, __VA_ARGS__)
#define CALL_VERSION(name, ...) \
  check_call(library_function<decltype(name)>(driver(), #name)(__VA_ARGS__), #name)

/// The buffers of one launch, between guard zones.
struct Slot {
  explicit Slot(const Buffers& buffers) : words(kGuardWords, kGuardWord), length(buffers[0].size()) {
    for (std::size_t at = 0; at < buffers.size(); ++at) {
      starts.at(at) = words.size();
      words.insert(words.end(), buffers.at(at).begin(), buffers.at(at).end());
      words.resize(round_up(words.size(), kGuardWords) + kGuardWords, kGuardWord);
    }
  }

  /// From what a launch left in a copy of the slot.
  Output output(std::span<std::uint32_t> left) const {
    Output found;
    for (std::size_t at = 0; at < starts.size(); ++at) {
      const auto buffer = left.subspan(starts.at(at), length);
      found.buffers.at(at).assign(buffer.begin(), buffer.end());
      std::copy_n(&words[starts.at(at)], length, buffer.begin());
    }
    if (!std::equal(words.begin(), words.end(), left.data())) found.fault = "it wrote outside its buffers";
    return found;
  }

  Words words;
  std::size_t length;
  std::array<std::size_t, std::tuple_size_v<Buffers>> starts{};
};

class GpuRunner final : public Runner {
 public:
  GpuRunner() {
    CUdevice device = 0;
    CUcontext context = nullptr;
    CALL_DRIVER(cuInit, 0);
    CALL_DRIVER(cuDeviceGet, &device, 0);
    CALL_DRIVER(cuDevicePrimaryCtxRetain, &context, device);
    CALL_DRIVER(cuCtxSetCurrent, context);
    CALL_DRIVER(cuDeviceGetAttribute, &limits_.compute_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                device);
    CALL_DRIVER(cuDeviceGetAttribute, &limits_.compute_minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                device);
    CALL_DRIVER(cuMemAlloc, &arena_, kArenaBytes);
  }

  DeviceLimits limits() const override { return limits_; }
  bool is_lost() const override { return is_lost_; }

  /// Processes take turns on the GPU, so all the launches share one copy each way and one wait.
  std::vector<Output> run(std::span<const Run> runs, const Inputs& inputs) override {
    const Slot slot(inputs.buffers);
    const std::size_t slot_bytes = slot.words.size() * kWordBytes;
    if (runs.size() * slot_bytes > kArenaBytes) throw Error("the launches' buffers do not fit the arena");
    Words memory;
    for (std::size_t at = 0; at < runs.size(); ++at)
      memory.insert(memory.end(), slot.words.begin(), slot.words.end());
    std::set<CUmodule> modules;
    for (const Run& one : runs) modules.insert(module_of(one.image));
    for (CUmodule module : modules) set_constants(module, inputs);
    CALL_DRIVER(cuMemcpyHtoD, arena_, memory.data(), runs.size() * slot_bytes);
    try {
      for (std::size_t at = 0; at < runs.size(); ++at)
        enqueue(runs[at], inputs, slot, arena_ + at * slot_bytes);
      CALL_DRIVER(cuMemcpyDtoHAsync, memory.data(), arena_, runs.size() * slot_bytes, nullptr);
      CALL_DRIVER(cuStreamSynchronize, nullptr);
    } catch (const Error& failure) {
      is_lost_ = true;
      return {runs.size(), Output{{}, fmt::format("it or a launch beside it failed in {}", failure.what())}};
    }
    std::vector<Output> outputs;
    outputs.reserve(runs.size());
    for (std::size_t at = 0; at < runs.size(); ++at)
      outputs.push_back(slot.output(std::span(memory).subspan(at * slot.words.size(), slot.words.size())));
    return outputs;
  }

 private:
  CUmodule module_of(std::string_view image) {
    auto found = modules_.find(image);
    if (found == modules_.end()) {
      std::string text(image);
      CUmodule module = nullptr;
      CALL_DRIVER(cuModuleLoadData, &module, text.c_str());
      found = modules_.emplace(std::move(text), module).first;
    }
    return found->second;
  }

  static void set_constants(CUmodule module, const Inputs& inputs) {
    for (const auto& [name, constant] : inputs.constants) {
      CUdeviceptr address = 0;
      std::size_t bytes = 0;
      CALL_DRIVER(cuModuleGetGlobal, &address, &bytes, module, name.c_str());
      CALL_DRIVER(cuMemcpyHtoD, address, constant.words.data(), bytes);
    }
  }

  void enqueue(const Run& one, const Inputs& inputs, const Slot& slot, CUdeviceptr base) {
    const Launch& launch = one.launch;
    std::array<CUdeviceptr, std::tuple_size_v<Buffers>> pointers{};
    for (std::size_t at = 0; at < pointers.size(); ++at)
      pointers.at(at) = base + slot.starts.at(at) * kWordBytes;
    if (inputs.is_aliased) pointers[1] = pointers[0];
    Words words = variant_words(launch);
    words.insert(words.begin(), inputs.scalars.begin(), inputs.scalars.end());
    std::vector<void*> parameters;
    parameters.reserve(pointers.size() + words.size());
    for (CUdeviceptr& pointer : pointers) parameters.push_back(&pointer);
    for (std::uint32_t& word : words) parameters.push_back(&word);

    CUfunction function = nullptr;
    CALL_DRIVER(cuModuleGetFunction, &function, module_of(one.image), launch.kernel->entry.c_str());
    CALL_DRIVER(cuLaunchKernel, function, launch.grid.x, launch.grid.y, launch.grid.z, launch.block.x,
                launch.block.y, launch.block.z, launch.shared_bytes, nullptr, parameters.data(), nullptr);
  }

  DeviceLimits limits_;
  CUdeviceptr arena_ = 0;
  std::map<std::string, CUmodule, std::less<>> modules_;
  bool is_lost_ = false;
};

}  // namespace

std::unique_ptr<Runner> make_gpu_runner() { return std::make_unique<GpuRunner>(); }

}  // namespace ubench::generated
