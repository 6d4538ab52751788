#include "ubench/sweep/probe_check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "ubench/base/parallel.hpp"
#include "ubench/kernel/launch.hpp"

namespace ubench {
namespace {

constexpr Extent kPrimeExtent{67, 37, 11, 3};

// One thread, partial warps, a single column, blocks deeper and wider than the domain, and a full block.
constexpr std::array<Shape, 7> kAwkwardShapes{
    {{1, 1, 1}, {7, 3, 5}, {33, 2, 1}, {1, 61, 2}, {3, 1, 64}, {251, 1, 1}, {32, 8, 4}}};

double element_at(const Bytes& bytes, ScalarType type, std::int64_t index) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &bytes.at(static_cast<std::size_t>(index * size_of(type))),
              static_cast<std::size_t>(size_of(type)));
  return decode(type, bits);
}

void compare(const Buffer& buffer, const Bytes& actual, const Bytes& expected, double tolerance,
             const std::string& where) {
  if (actual == expected) return;
  for (std::int64_t index = 0; index < buffer.count; ++index) {
    const double got = element_at(actual, buffer.type, index);
    const double wanted = element_at(expected, buffer.type, index);
    const double allowed = is_float(buffer.type) ? tolerance * std::max(1.0, std::abs(wanted)) : 0;
    if (std::abs(got - wanted) <= allowed) continue;
    throw Error(fmt::format("{}, element {}, is {} on the GPU and {} in the host reference", where, index,
                            got, wanted));
  }
}

}  // namespace

HostBuffers initial_buffers(const Kernel& kernel) {
  HostBuffers initial;
  for (const Argument& argument : kernel.arguments) {
    const auto* buffer = std::get_if<Buffer>(&argument);
    initial.contents.push_back(buffer != nullptr ? initial_contents(*buffer, initial.contents.size())
                                                 : Bytes{});
  }
  return initial;
}

void check_probe(Device& device, const ProbeInstance& instance, const Machine& machine) {
  const Extent extent = instance.probe->generated_extent ? probe_extent(instance, machine) : kPrimeExtent;
  ProbeKernel probe = probe_kernel(instance, machine, extent);
  Kernel& kernel = probe.kernel;
  device.inspect(probe.handle, kernel);
  const HostBuffers initial = initial_buffers(kernel);
  std::vector<Shape> blocks =
      blocks_of(split_launchable(device.info().limits, kernel, configs_of(kAwkwardShapes)).legal);
  std::erase_if(blocks, [&](Shape block) { return rank_of(block) > extent.rank; });
  std::vector<HostBuffers> references(blocks.size());
  parallel_for(blocks.size(), [&](std::size_t index) {
    references[index] = initial;
    instance.probe->reference({instance.parameters, machine, extent}, blocks[index], references[index]);
  });
  for (std::size_t index = 0; const Shape block : blocks) {
    const HostBuffers& expected = references[index++];
    const std::vector<Bytes> actual = device.run_once(probe.handle, kernel, block);
    for (std::size_t position = 0; position < kernel.arguments.size(); ++position) {
      const auto* buffer = std::get_if<Buffer>(&kernel.arguments[position]);
      if (buffer == nullptr) continue;
      compare(
          *buffer, actual.at(position), expected.contents[position], instance.probe->tolerance,
          fmt::format("probe {} is wrong at block {}: argument {}", kernel.name, to_string(block), position));
    }
  }
}

}  // namespace ubench
