#pragma once

// Ordinary CUDA programs in one executable: `ubench_programs NAME [SCALE]`. Each prints a checksum of its
// results. They run on a GPU, where SCALE makes them long enough to time, and on the mock.

#include <cuda.h>
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#include "ubench/base/hash.hpp"

#define NAME_OF(function) #function
#define DRIVER(function) \
  reinterpret_cast<decltype(&(function))>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), NAME_OF(function)))

namespace programs {

using Program = void (*)(int scale);

inline std::map<std::string, Program>& all() {
  static std::map<std::string, Program> by_name;
  return by_name;
}

#define PROGRAM(name)                                                     \
  static void run_##name(int scale);                                      \
  static const bool has_##name = all().emplace(#name, run_##name).second; \
  static void run_##name([[maybe_unused]] int scale)

inline void check(int status) {
  if (status == 0) return;
  std::printf("CUDA error %d\n", status);
  std::exit(70);
}

template <class T>
std::vector<T> pattern(int count, int period = 251) {
  std::vector<T> values(count);
  for (int at = 0; at < count; ++at) values[at] = static_cast<T>(1 + at % period);
  return values;
}

template <class T>
T* put(T* memory, const std::vector<T>& values) {
  check(cudaMemcpy(memory, values.data(), values.size() * sizeof(T), cudaMemcpyDefault));
  return memory;
}

template <class T>
T* on_device(const std::vector<T>& values) {
  T* memory = nullptr;
  check(cudaMalloc(&memory, values.size() * sizeof(T)));
  return put(memory, values);
}

template <class T>
void print_checksum(const T* memory, int count) {
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
  std::string bytes(count * sizeof(T), '\0');
  check(cudaMemcpy(bytes.data(), memory, bytes.size(), cudaMemcpyDefault));
  std::printf("%016llx\n", static_cast<unsigned long long>(ubench::hash_bytes(bytes)));
}

/// Whether this is a later run than the one that was tuned, with other input.
inline bool goes_on() { return std::getenv("PROGRAM_GOES_ON") != nullptr; }

inline int blocks_for(int items, int threads) { return (items + threads - 1) / threads; }

}  // namespace programs
