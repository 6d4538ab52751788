#include "ubench/capture/inject/modules.hpp"

#include <elf.h>

#include <fmt/core.h>
#include <functional>

#include "ubench/base/error.hpp"
#include "ubench/base/files.hpp"
#include "ubench/capture/array_file.hpp"
#include "ubench/capture/inject/images.hpp"
#include "ubench/compile/cubin.hpp"

namespace ubench {
namespace {

constexpr char kHashMark = 'x';

bool is_preserved(const CUlibraryOption* options, void* const* values, unsigned count) {
  for (unsigned number = 0; number < count; ++number) {
    // cuBLAS gives the option and no array of values.
    if (options[number] == CU_LIBRARY_BINARY_IS_PRESERVED && (values == nullptr || values[number] != nullptr))
      return true;
  }
  return false;
}

/// The values are left out, so that none is taken for one that ubench can pass on.
std::string code_changing_options(const CUjit_option* options, unsigned count) {
  std::string text;
  for (const CUjit_option option : std::span(options, options == nullptr ? 0 : count)) {
    if (option == CU_JIT_CACHE_MODE) text += " -dlcm";
    if (option == CU_JIT_FMA) text += " -fmad";
    if (option == CU_JIT_OPTIMIZATION_LEVEL) text += " -opt-level";
    if (option == CU_JIT_GENERATE_DEBUG_INFO) text += " -g";
  }
  return text;
}

template <class Ask>
void read_parameters(LoadedFunction& function, const Ask& ask) {
  for (std::size_t offset = 0, size = 0;
       ask(function.parameter_sizes.size(), &offset, &size) == CUDA_SUCCESS;) {
    function.parameter_offsets.push_back(offset);
    function.parameter_sizes.push_back(size);
  }
}

}  // namespace

/// It is taken at a kernel's first launch, which programs time.
std::string code_hash(std::string_view image) {
  const std::string sections = image.starts_with(ELFMAG) ? loaded_sections(image) : "";
  const std::string_view hashed = image.starts_with(ELFMAG) ? sections : image;
  return fmt::format("{}{:016x}", kHashMark, checksum_of(hashed));
}

bool has_code_hash(std::string_view image, const std::string& hash) {
  if (hash.starts_with(kHashMark)) return code_hash(image) == hash;
  return digest(image.starts_with(ELFMAG) ? loaded_sections(image) : image) == hash;
}

const std::string& CodeImage::hash() {
  if (hash_.empty()) hash_ = code_hash(bytes_);
  return hash_;
}

std::vector<Bytes> LoadedFunction::copies_of(std::span<void* const> parameters) const {
  std::vector<Bytes> copies;
  for (const std::size_t size : parameter_sizes) {
    const auto* start = static_cast<const std::byte*>(parameters[copies.size()]);
    copies.emplace_back(start, start + size);
  }
  return copies;
}

CUfunction LoadedFunction::in_context() const {
  CUfunction own = handle;
  if (module == nullptr)
    check_driver(UBENCH_DRIVER(cuKernelGetFunction)(&own, reinterpret_cast<CUkernel>(handle)),
                 "load the kernel");
  return own;
}

KernelResources LoadedFunction::resources() const {
  KernelResources own{.registers = std::max(attribute(CU_FUNC_ATTRIBUTE_NUM_REGS), 1),
                      .static_shared_bytes = attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
                      .local_bytes = attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)};
  if (const int share = attribute(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT); share >= 0)
    own.carveout_percent = share;
  return own;
}

CUfunction LoadedFunction::sibling(const std::string& name) const {
  constexpr std::string_view kAction = "find the plan's code in the program's module";
  CUfunction found = nullptr;
  if (CUkernel kernel = nullptr; library != nullptr) {
    check_driver(UBENCH_DRIVER(cuLibraryGetKernel)(&kernel, library, name.c_str()), kAction);
    check_driver(UBENCH_DRIVER(cuKernelGetFunction)(&found, kernel), kAction);
  } else {
    check_driver(UBENCH_DRIVER(cuModuleGetFunction)(&found, module, name.c_str()), kAction);
  }
  return found;
}

std::optional<MemoryBlock> LoadedFunction::variable(const std::string& name) const {
  CUdeviceptr address = 0;
  std::size_t bytes = 0;
  const bool is_found =
      library == nullptr
          ? UBENCH_DRIVER(cuModuleGetGlobal)(&address, &bytes, module, name.c_str()) == CUDA_SUCCESS
          : UBENCH_DRIVER(cuLibraryGetGlobal)(&address, &bytes, library, name.c_str()) == CUDA_SUCCESS ||
                UBENCH_DRIVER(cuLibraryGetManaged)(&address, &bytes, library, name.c_str()) == CUDA_SUCCESS;
  if (!is_found) return std::nullopt;
  return MemoryBlock{address, static_cast<std::int64_t>(bytes)};
}

void Modules::add(const void* owner, const void* image, bool is_kept) {
  remove(owner);
  images_[owner] = std::make_shared<CodeImage>(whole_image(image), is_kept || is_wrapped_fatbin(image));
  images_[owner]->prelinked = prelinked_images(image);
}

void Modules::add_file(const void* owner, const char* path) try {
  remove(owner);
  images_[owner] = std::make_shared<CodeImage>(read_file(path), false);
} catch (const InputError&) {
  images_.erase(owner);
}

void Modules::remove(const void* owner) {
  const auto is_of_owner = [&](const auto& entry) { return entry.first == owner || entry.second == owner; };
  if (images_.erase(owner) + std::erase_if(libraries_, is_of_owner) == 0) return;
  std::erase_if(functions_, [&](const auto& entry) {
    return entry.second == nullptr || entry.second->module == owner || entry.second->library == owner;
  });
}

void Modules::follow(const ApiCall& call) {
  // After a context is gone, its handles may be given out again.
  if (call.api == Api::end_context) functions_.clear();
  // Before it is unloaded, for the same reason.
  if (call.api == Api::unload && !call.is_exit()) remove(call.argument<void*>(0));
  if (!call.has_succeeded()) return;
  const auto made = [&] { return *call.argument<void**>(0); };
  switch (call.api) {
    case Api::load_library: {
      const auto [library, code, jit_options, jit_values, jit_count, options, values, count] =
          call.arguments<decltype(cuLibraryLoadData)>();
      add(*library, code, is_preserved(options, values, count));
      images_[*library]->jit_options = code_changing_options(jit_options, jit_count);
      return;
    }
    case Api::load_module_with_options: {
      const auto [module, image, count, options, values] = call.arguments<decltype(cuModuleLoadDataEx)>();
      add(*module, image, false);
      images_[*module]->jit_options = code_changing_options(options, count);
      return;
    }
    case Api::load_module:
      return add(made(), call.argument<const void*>(1), false);
    case Api::load_library_file:
    case Api::load_module_file:
      return add_file(made(), call.argument<const char*>(1));
    case Api::module_of_library:
      images_.erase(made());
      libraries_[static_cast<CUmodule>(made())] = call.argument<CUlibrary>(1);
      return;
    case Api::function_of_kernel:
      kernels_[static_cast<CUfunction>(made())] = call.argument<CUkernel>(1);
      return;
    default:
      return;
  }
}

const std::shared_ptr<const LoadedFunction>& Modules::find(CUfunction handle) {
  std::shared_ptr<const LoadedFunction>& known = functions_[handle];
  if (known || handle == nullptr) return known;
  LoadedFunction function{handle};
  const char* name = nullptr;
  // The runtime launches CUkernels, which the calls for functions refuse.
  auto* kernel = reinterpret_cast<CUkernel>(handle);
  const bool is_function = UBENCH_DRIVER(cuFuncGetModule)(&function.module, handle) == CUDA_SUCCESS;
  const bool is_followed = is_function && (images_.contains(function.module) ||
                                           libraries_.contains(function.module) || kernels_.contains(handle));
  if (!is_followed && UBENCH_DRIVER(cuKernelGetLibrary)(&function.library, kernel) == CUDA_SUCCESS) {
    function.module = nullptr;
    // A graph's node shows the function. And loading is lazy, and would count as the first launch's time.
    if (CUfunction loaded = nullptr; UBENCH_DRIVER(cuKernelGetFunction)(&loaded, kernel) == CUDA_SUCCESS)
      kernels_[loaded] = kernel;
    UBENCH_DRIVER(cuKernelGetName)(&name, kernel);
    read_parameters(function, std::bind_front(UBENCH_DRIVER(cuKernelGetParamInfo), kernel));
  } else if (is_function) {
    function.library = libraries_.contains(function.module) ? libraries_[function.module] : nullptr;
    if (function.library == nullptr && !images_.contains(function.module) && kernels_.contains(handle))
      UBENCH_DRIVER(cuKernelGetLibrary)(&function.library, kernels_[handle]);
    UBENCH_DRIVER(cuFuncGetName)(&name, handle);
    read_parameters(function, std::bind_front(UBENCH_DRIVER(cuFuncGetParamInfo), handle));
  }
  if (name == nullptr) return known;
  function.entry = name;
  const auto image = images_.find(function.owner());
  if (image != images_.end()) function.image = image->second;
  return known = std::make_shared<const LoadedFunction>(std::move(function));
}

}  // namespace ubench
