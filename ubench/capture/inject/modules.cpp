#include "ubench/capture/inject/modules.hpp"

#include <functional>
#include "ubench/base/error.hpp"
#include "ubench/base/files.hpp"
#include "ubench/capture/inject/images.hpp"

namespace ubench {
namespace {

bool is_preserved(const cuLibraryLoadData_params& load) {
  for (unsigned number = 0; number < load.numLibraryOptions; ++number) {
    // cuBLAS gives the option and no array of values.
    if (load.libraryOptions[number] == CU_LIBRARY_BINARY_IS_PRESERVED &&
        (load.libraryOptionValues == nullptr || load.libraryOptionValues[number] != nullptr))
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

const std::string& CodeImage::hash() {
  if (hash_.empty()) hash_ = digest(bytes_);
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

std::vector<CUpti_CallbackId> Modules::calls() {
  return {CUPTI_DRIVER_TRACE_CBID_cuLibraryLoadData,     CUPTI_DRIVER_TRACE_CBID_cuLibraryLoadFromFile,
          CUPTI_DRIVER_TRACE_CBID_cuLibraryUnload,       CUPTI_DRIVER_TRACE_CBID_cuLibraryGetModule,
          CUPTI_DRIVER_TRACE_CBID_cuKernelGetFunction,   CUPTI_DRIVER_TRACE_CBID_cuModuleLoad,
          CUPTI_DRIVER_TRACE_CBID_cuModuleLoadData,      CUPTI_DRIVER_TRACE_CBID_cuModuleLoadDataEx,
          CUPTI_DRIVER_TRACE_CBID_cuModuleLoadFatBinary, CUPTI_DRIVER_TRACE_CBID_cuModuleUnload,
          CUPTI_DRIVER_TRACE_CBID_cuLinkAddData_v2,      CUPTI_DRIVER_TRACE_CBID_cuLinkAddFile_v2,
          CUPTI_DRIVER_TRACE_CBID_cuLinkComplete,        CUPTI_DRIVER_TRACE_CBID_cuLinkDestroy};
}

void Modules::add(const void* owner, const void* image, bool is_kept) {
  remove(owner);
  CodeImage& added = *(images_[owner] = std::make_shared<CodeImage>(whole_image(image), is_kept));
  if (linked_ptx_.empty() || is_kept) return;
  if (const auto linked = linked_ptx_.find(added.hash()); linked != linked_ptx_.end())
    added.linked_ptx = linked->second;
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

/// CuPy and Numba turn their PTX into a cubin this way.
void Modules::follow_link(const ApiCall& call) {
  CUlinkState state = call.parameters<cuLinkDestroy_params>().state;
  std::vector<std::string>& inputs = link_inputs_[state];
  if (call.id == CUPTI_DRIVER_TRACE_CBID_cuLinkAddData_v2) {
    const auto& input = call.parameters<cuLinkAddData_v2_params>();
    const auto* text = static_cast<const char*>(input.data);
    inputs.emplace_back(text, input.type == CU_JIT_INPUT_PTX ? strnlen(text, input.size) : 0);
  } else if (call.id == CUPTI_DRIVER_TRACE_CBID_cuLinkAddFile_v2) {
    inputs.emplace_back();
  } else if (call.id == CUPTI_DRIVER_TRACE_CBID_cuLinkDestroy) {
    link_inputs_.erase(state);
  } else if (inputs.size() == 1) {
    linked_ptx_[digest(whole_image(*call.parameters<cuLinkComplete_params>().cubinOut))] = inputs.front();
  }
}

void Modules::follow(const ApiCall& call) {
  if (!call.has_succeeded()) return;
  switch (call.id) {
    case CUPTI_DRIVER_TRACE_CBID_cuLibraryLoadData: {
      const auto& load = call.parameters<cuLibraryLoadData_params>();
      add(*load.library, load.code, is_wrapped_fatbin(load.code) || is_preserved(load));
      images_[*load.library]->jit_options = code_changing_options(load.jitOptions, load.numJitOptions);
      return;
    }
    case CUPTI_DRIVER_TRACE_CBID_cuModuleLoadDataEx: {
      const auto& load = call.parameters<cuModuleLoadDataEx_params>();
      add(*load.module, load.image, is_wrapped_fatbin(load.image));
      images_[*load.module]->jit_options = code_changing_options(load.options, load.numOptions);
      return;
    }
    case CUPTI_DRIVER_TRACE_CBID_cuModuleLoadData:
    case CUPTI_DRIVER_TRACE_CBID_cuModuleLoadFatBinary: {
      const auto& load = call.parameters<cuModuleLoadData_params>();
      return add(*load.module, load.image, is_wrapped_fatbin(load.image));
    }
    case CUPTI_DRIVER_TRACE_CBID_cuLibraryLoadFromFile: {
      const auto& load = call.parameters<cuLibraryLoadFromFile_params>();
      return add_file(*load.library, load.fileName);
    }
    case CUPTI_DRIVER_TRACE_CBID_cuModuleLoad: {
      const auto& load = call.parameters<cuModuleLoad_params>();
      return add_file(*load.module, load.fname);
    }
    case CUPTI_DRIVER_TRACE_CBID_cuLibraryUnload:
      return remove(call.parameters<cuLibraryUnload_params>().library);
    case CUPTI_DRIVER_TRACE_CBID_cuModuleUnload:
      return remove(call.parameters<cuModuleUnload_params>().hmod);
    case CUPTI_DRIVER_TRACE_CBID_cuLibraryGetModule: {
      const auto& asked = call.parameters<cuLibraryGetModule_params>();
      images_.erase(*asked.pMod);
      libraries_[*asked.pMod] = asked.library;
      return;
    }
    case CUPTI_DRIVER_TRACE_CBID_cuKernelGetFunction: {
      const auto& asked = call.parameters<cuKernelGetFunction_params>();
      kernels_[*asked.pFunc] = asked.kernel;
      return;
    }
    case CUPTI_DRIVER_TRACE_CBID_cuLinkAddData_v2:
    case CUPTI_DRIVER_TRACE_CBID_cuLinkAddFile_v2:
    case CUPTI_DRIVER_TRACE_CBID_cuLinkComplete:
    case CUPTI_DRIVER_TRACE_CBID_cuLinkDestroy:
      return follow_link(call);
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
  const auto image =
      images_.find(function.library != nullptr ? static_cast<void*>(function.library) : function.module);
  if (image != images_.end()) function.image = image->second;
  return known = std::make_shared<const LoadedFunction>(std::move(function));
}

}  // namespace ubench
