#include "ubench/capture/capture.hpp"

#include <nlohmann/json.hpp>

#include "geometry/legality.hpp"
#include "ubench/base/document.hpp"
#include "ubench/compile/kernel_name.hpp"

namespace ubench {

void to_json(Json& json, const LaunchShape& shape) {
  json = {{"grid", shape.grid}, {"block", shape.block}, {"shared_bytes", shape.shared_bytes}};
}

void to_json(Json& json, const LaunchKey& key) {
  json = {{"entry", key.entry},
          {"code_hash", key.code_hash},
          {"device",
           {{"name", key.device.name},
            {"capability", key.device.capability},
            {"sm_count", key.device.sm_count}}}};
  json.update(key.shape);
}

LaunchShape read_launch_shape(const Field& field) {
  const DeviceLimits limits;
  const LaunchShape shape{field["grid"].grid(), field["block"].shape(),
                          field["shared_bytes"].small_integer(0, 1 << 20)};
  if (check_block(limits, shape.block)) field["block"].reject("is not a block that a GPU takes");
  return shape;
}

LaunchKey read_launch_key(const Field& field) {
  const Field device = field["device"];
  return {field["entry"].text(),
          field["code_hash"].text(),
          {device["name"].text(), device["capability"].small_integer(10, 999),
           device["sm_count"].small_integer(1)},
          read_launch_shape(field)};
}

Json captured_resources_json(const KernelResources& resources) {
  Json json = {{"registers", resources.registers},
               {"static_shared_bytes", resources.static_shared_bytes},
               {"local_bytes", resources.local_bytes},
               {"carveout_percent", number_or_null(resources.carveout_percent)}};
  if (resources.cluster) json["cluster"] = *resources.cluster;
  if (resources.is_cooperative) json["cooperative"] = true;
  return json;
}

KernelResources read_captured_resources(const Field& field) {
  KernelResources resources{.registers = field["registers"].small_integer(1, 255),
                            .static_shared_bytes = field["static_shared_bytes"].small_integer(0, 1 << 20),
                            .local_bytes = field["local_bytes"].small_integer(0, 1 << 20)};
  if (const auto share = field.find("carveout_percent"))
    resources.carveout_percent = share->small_integer(0, 100);
  if (const auto blocks = field.find("cluster")) resources.cluster = blocks->shape();
  resources.is_cooperative = field.flag("cooperative");
  return resources;
}

std::optional<std::size_t> block_at(std::span<const MemoryBlock> blocks, std::uint64_t address) {
  const auto after = std::ranges::upper_bound(blocks, address, {}, &MemoryBlock::address);
  if (after == blocks.begin()) return std::nullopt;
  const MemoryBlock& block = *std::prev(after);
  if (address - block.address > static_cast<std::uint64_t>(block.bytes)) return std::nullopt;
  return &block - blocks.data();
}

Kernel bare_kernel(const Capture& capture) {
  Kernel kernel{.name = demangle_kernel(capture.key.entry).qualified,
                .entry = capture.key.entry,
                .ptx = capture.ptx,
                .resources = capture.resources};
  for (const Bytes& parameter : capture.parameters)
    kernel.arguments.emplace_back(Value{std::nullopt, parameter});
  return kernel;
}

}  // namespace ubench
