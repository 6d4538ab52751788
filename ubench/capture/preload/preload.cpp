// preload/: the library that LD_PRELOAD puts into each of a program's processes. It needs only the C library,
// and loads inject/ into those that look for CUDA. The CUDA runtime takes all that it calls from `dlsym` and
// `cuGetProcAddress`; programs that are linked with the driver find the symbols below first.

#include <dlfcn.h>

#include <array>
#include <atomic>
#include <climits>
#include <cstdio>
#include <cstring>

#include "ubench/capture/preload/hooked_functions.hpp"

namespace ubench {
namespace {

constexpr int kDriverLacksFunction = 500;  // CUDA_ERROR_NOT_FOUND

/// As a static variable, without the C++ library's guard. Threads that race compute the same.
template <class Function, class Find>
Function* cached(std::atomic<void*>& slot, const Find& find) {
  if (slot.load(std::memory_order_acquire) == nullptr) slot.store(find(), std::memory_order_release);
  return reinterpret_cast<Function*>(slot.load(std::memory_order_acquire));
}

static_assert(__GLIBC_PREREQ(2, 34), "dlsym is looked up by the version that it has from glibc 2.34 on");

Dlsym* own_dlsym() {
  static std::atomic<void*> slot;
  return cached<Dlsym>(slot, [] { return dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34"); });
}

void* leave_unhooked(const char* /*name*/, void* function, Dlsym* /*own_dlsym*/) { return function; }

const char* own_path() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(own_path), &self);
  return self.dli_fname;
}

void* own_library() {
  static std::atomic<void*> slot;
  return cached<void>(slot, [] { return dlopen(own_path(), RTLD_NOW | RTLD_NOLOAD); });
}

void* load_injection() {
  const char* own = own_path();
  std::array<char, PATH_MAX> path{};
  // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): this library is loaded.
  const auto folder_bytes = static_cast<int>(std::strrchr(own, '/') - own);
  std::snprintf(path.data(), path.size(), "%.*s/%s", folder_bytes, own, kInjectedLibrary);
  if (void* library = dlopen(path.data(), RTLD_NOW)) return own_dlsym()(library, kFindHookSymbol);
  std::fprintf(stderr, "ubench: this process runs without it: %s\n", dlerror());
  return reinterpret_cast<void*>(leave_unhooked);
}

[[gnu::noinline]] void* find_hooked(void* library, const char* name) {
  static std::atomic<void*> slot;
  void* function = own_dlsym()(library, name);
  // A search of the whole program finds this library's own symbols, which are hooks already.
  if (function == nullptr || own_dlsym()(own_library(), name) == function) return function;
  function = cached<FindHook>(slot, load_injection)(name, function, own_dlsym());
  dlerror();  // Callers test it to see whether their own look-up failed.
  return function;
}

bool may_be_hooked(const char* name) {
  const auto starts_with = [name](const char* start) {
    return std::strncmp(name, start, std::strlen(start)) == 0;
  };
  return (starts_with("cu") && name[2] >= 'A' && name[2] <= 'Z') || starts_with("nvrtc") ||
         starts_with("nvJitLink") || starts_with("PyInit__jax");
}

/// Whether only this library has the function. A program that looks for it must not take that for a driver.
[[gnu::noinline]] bool lacks_driver_for(const char* name) {
  return may_be_hooked(name) && dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD) == nullptr &&
         own_dlsym()(own_library(), name) != nullptr;
}

[[gnu::noinline]] void* find_in_later_libraries(const char* name) {
  void* volatile found = own_dlsym()(RTLD_NEXT, name);  // Not a jump, so that it starts from this library.
  return found;
}

int call_driver(std::atomic<void*>& slot, const char* name, UBENCH_WORD_PARAMETERS) {
  auto* function = cached<HookedFunction>(slot, [name] {
    void* driver = dlopen("libcuda.so.1", RTLD_NOW);
    return driver != nullptr ? find_hooked(driver, name) : nullptr;
  });
  return function != nullptr ? function(UBENCH_WORDS) : kDriverLacksFunction;
}

}  // namespace
}  // namespace ubench

// The C library goes by the return address to tell whose RTLD_NEXT or RTLD_DEFAULT is meant. So the call must
// be a jump, as it is at the -O2 that this file is always built with. A test holds it to that.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's are reserved.
extern "C" void* dlsym(void* library, const char* name) noexcept {
  if (library == RTLD_DEFAULT && ubench::lacks_driver_for(name)) return ubench::find_in_later_libraries(name);
  if (library == RTLD_NEXT || library == RTLD_DEFAULT || !ubench::may_be_hooked(name))
    return ubench::own_dlsym()(library, name);
  return ubench::find_hooked(library, name);
}

// NOLINTBEGIN(readability-identifier-naming): the driver names them.
#define UBENCH_EXPORT(api, name)                           \
  extern "C" int name(UBENCH_WORD_PARAMETERS) {            \
    static std::atomic<void*> slot;                        \
    return ubench::call_driver(slot, #name, UBENCH_WORDS); \
  }
UBENCH_DRIVER_HOOKS(UBENCH_EXPORT)
// NOLINTEND(readability-identifier-naming)
