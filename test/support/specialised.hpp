#pragma once

#include <cstring>

#include "test/support/whole_launch.hpp"
#include "ubench/gpu/launcher.hpp"
#include "ubench/kernel/known_arguments.hpp"
#include "ubench/passes/rewriter.hpp"

namespace ubench::test {

template <class T>
Argument buffer_holding(const std::vector<T>& values) {
  const std::span bytes = std::as_bytes(std::span(values));
  return Buffer{scalar_type_of<T>(),
                std::ssize(values),
                {},
                "values",
                std::make_shared<const Bytes>(bytes.begin(), bytes.end())};
}

/// To all that its arguments tell, for blocks of a warp.
inline Kernel specialised(Kernel kernel) {
  const Rewriter rewriter(kernel.ptx, kernel.entry);
  const KnownArguments known = known_arguments(rewriter.code(), resolve(kernel, Shape{kWarpSize}),
                                               {.keep_steady = [](Specialisation&) {}});
  kernel.ptx = rewriter.ptx({.specialised = known.all});
  return kernel;
}

/// What a launch in blocks of a warp leaves in its first argument, which it must write whole.
template <class T>
std::vector<T> output_of(const Kernel& kernel, bool uses_gpu) {
  std::vector<T> output(static_cast<std::size_t>(std::get<Buffer>(kernel.arguments.at(0)).count));
  const Shape block{kWarpSize};
  if (uses_gpu) {
    const LoadedKernel code(kernel.ptx, kernel.entry);
    Launcher launcher(code.handle, kernel);
    launcher.enqueue(block);
    copy_bytes(output.data(), launcher.memory(0), output.size() * sizeof(T));
    return output;
  }
  const WholeLaunch done(kernel, resolve(kernel, block).grid, block, 0);
  const std::uint64_t start = done.effects.stores.at(0).address;
  for (const Effects::Store& store : done.effects.stores)
    std::memcpy(&output.at((store.address - start) / sizeof(T)), &store.bits, sizeof(T));
  return output;
}

}  // namespace ubench::test
