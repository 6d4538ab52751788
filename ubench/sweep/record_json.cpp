#include "ubench/sweep/record_json.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "ubench/base/document.hpp"

namespace ubench {
namespace {

constexpr std::array<std::string_view, 3> kCounterScopes{"none", "sample", "all"};
constexpr std::array<std::string_view, 2> kCacheStates{"back_to_back", "cold"};

// The upper bounds leave room for future devices, yet keep int arithmetic and the list of shapes small.
constexpr int kMaxBlockThreads = 4096;
constexpr int kMaxSmStorage = 1 << 24;
constexpr std::int64_t kMaxBytes = std::int64_t{1} << 50;

template <class Record>
struct IntegerKey {
  const char* name;
  int Record::*member;
  int low;
  int high;
};

constexpr auto kLimitKeys = std::to_array<IntegerKey<DeviceLimits>>({
    {"compute_major", &DeviceLimits::compute_major, 1, 99},
    {"compute_minor", &DeviceLimits::compute_minor, 0, 99},
    {"sm_count", &DeviceLimits::sm_count, 1, 1 << 16},
    {"max_threads_per_block", &DeviceLimits::max_threads_per_block, 1, kMaxBlockThreads},
    {"max_warps_per_sm", &DeviceLimits::max_warps_per_sm, 1, 1024},
    {"max_blocks_per_sm", &DeviceLimits::max_blocks_per_sm, 1, 1024},
    {"registers_per_sm", &DeviceLimits::registers_per_sm, 1, kMaxSmStorage},
    {"registers_per_block", &DeviceLimits::registers_per_block, 1, kMaxSmStorage},
    {"max_registers_per_thread", &DeviceLimits::max_registers_per_thread, 1, 4096},
    {"shared_bytes_per_sm", &DeviceLimits::shared_bytes_per_sm, 1, kMaxSmStorage},
    {"shared_bytes_per_block", &DeviceLimits::shared_bytes_per_block, 1, kMaxSmStorage},
    {"reserved_shared_bytes_per_block", &DeviceLimits::reserved_shared_bytes_per_block, 0, kMaxSmStorage},
});

constexpr auto kResourceKeys = std::to_array<IntegerKey<KernelResources>>({
    {"registers", &KernelResources::registers, 0, 4096},
    {"static_shared_bytes", &KernelResources::static_shared_bytes, 0, 1 << 30},
    {"dynamic_shared_bytes", &KernelResources::dynamic_shared_bytes, 0, 1 << 30},
    {"dynamic_shared_bytes_per_thread", &KernelResources::dynamic_shared_bytes_per_thread, 0, 1 << 30},
    {"local_bytes", &KernelResources::local_bytes, 0, 1 << 30},
    {"barriers", &KernelResources::barriers, 0, 1024},
});

Json limits_json(const DeviceLimits& limits) {
  Json json;
  for (const auto& key : kLimitKeys) json[key.name] = limits.*key.member;
  json["max_block"] = limits.max_block;
  json["max_grid"] = limits.max_grid;
  return json;
}

Index read_axes(const Field& field, std::int64_t high) {
  const std::vector<Field> axes = field.items();
  if (axes.size() != 3) field.reject("must hold three numbers");
  return {axes[0].integer(1, high), axes[1].integer(1, high), axes[2].integer(1, high)};
}

DeviceLimits read_limits(const Field& field) {
  DeviceLimits limits;
  for (const auto& key : kLimitKeys) limits.*key.member = field[key.name].small_integer(key.low, key.high);
  const Index block = read_axes(field["max_block"], kMaxBlockThreads);
  limits.max_block = {static_cast<int>(block[0]), static_cast<int>(block[1]), static_cast<int>(block[2])};
  const Index grid = read_axes(field["max_grid"], std::int64_t{1} << 40);
  limits.max_grid = {grid[0], grid[1], grid[2]};
  return limits;
}

SweepOptions read_options(const Field& field) {
  return {.shapes = field["shapes"].text(),
          .counters = static_cast<CounterScope>(read_choice(field["counters"], kCounterScopes)),
          .extra_metrics = field["extra_metrics"].texts(),
          .cache = static_cast<CacheState>(read_choice(field["cache"], kCacheStates)),
          .quick = field["quick"].boolean(),
          .seed = static_cast<std::uint32_t>(field["seed"].integer(0, UINT32_MAX)),
          .least_samples = field["least_samples"].small_integer(1)};
}

constexpr double kSmallest = 1e-9;
constexpr double kLargest = 1e18;
constexpr ColumnRule kBytesRule{.low = 1, .high = kMaxBytes, .whole = true};

std::vector<SizeCurve> read_curves(const Field& field) {
  std::vector<SizeCurve> curves;
  for (const std::string& name : field.keys()) {
    const auto bytes = read_column(field[name]["bytes"], kBytesRule);
    curves.push_back({name,
                      {bytes.begin(), bytes.end()},
                      read_column(field[name]["values"], {kSmallest, kLargest}, bytes.size())});
  }
  return curves;
}

std::vector<ClusterTime> read_cluster_times(const Field& field) {
  std::vector<ClusterTime> times;
  for (const std::string& probe : field.keys()) {
    const auto times_us = read_column(field[probe]["time_us"], {kSmallest, kLargest});
    std::vector<std::vector<int>> sides;
    for (const char* key : {"block_x", "block_y", "cluster_x", "cluster_y"}) {
      const auto column = read_column(field[probe][key], {.low = 1, .high = kMaxBlockThreads, .whole = true},
                                      times_us.size());
      sides.emplace_back(column.begin(), column.end());
    }
    for (std::size_t row = 0; row < times_us.size(); ++row)
      times.push_back({probe, {sides[0][row], sides[1][row]}, {sides[2][row], sides[3][row]}, times_us[row]});
  }
  return times;
}

}  // namespace

void to_json(Json& json, const DeviceInfo& device) {
  // Some integrated GPUs report no memory bus or clock.
  json = {{"name", device.name},
          {"uuid", text_or_null(device.uuid)},
          {"driver", text_or_null(device.driver)},
          {"driver_cuda", text_or_null(device.driver_cuda)},
          {"memory_bytes", device.memory_bytes},
          {"l2_bytes", device.l2_bytes},
          {"memory_bus_bits", device.memory_bus_bits > 0 ? Json(device.memory_bus_bits) : Json()},
          {"sm_clock_mhz", device.sm_clock_mhz},
          {"memory_clock_mhz", device.memory_clock_mhz > 0 ? Json(device.memory_clock_mhz) : Json()},
          {"ecc", device.ecc},
          {"limits", limits_json(device.limits)}};
}

DeviceInfo read_device(const Field& field) { return read_device(field, field["limits"]); }

DeviceInfo read_device(const Field& field, const Field& limits) {
  DeviceInfo device;
  device.name = field["name"].text();
  device.uuid = optional_text(field, "uuid");
  device.driver = optional_text(field, "driver");
  device.driver_cuda = optional_text(field, "driver_cuda");
  device.limits = read_limits(limits);
  device.memory_bytes = field["memory_bytes"].integer(1, kMaxBytes);
  const bool has_l2 = device.limits.compute_major >= 2;
  device.l2_bytes = field["l2_bytes"].integer(has_l2 ? 1 : 0, kMaxBytes);
  if (const auto bits = field.find("memory_bus_bits"))
    device.memory_bus_bits = bits->small_integer(1, 1 << 20);
  device.sm_clock_mhz = field["sm_clock_mhz"].number(1, kMaxClockMhz);
  if (const auto clock = field.find("memory_clock_mhz"))
    device.memory_clock_mhz = clock->number(1, kMaxClockMhz);
  device.ecc = field["ecc"].boolean();
  return device;
}

void to_json(Json& json, const Ceilings& ceilings) {
  Json figures = Json::object();
  Json reasons = Json::object();
  for (const Ceiling& figure : ceilings.figures) {
    // The reader rejects a zero, and one failed figure must not make the whole file unreadable.
    const bool is_usable = figure.value && *figure.value > 0 && std::isfinite(*figure.value);
    figures[figure.name] = is_usable ? compact_number(*figure.value) : Json();
    if (!is_usable)
      reasons[figure.name] = figure.value ? "the reading was not a positive number" : figure.missing_reason;
  }
  Json curve = {{"bytes", Json::array()}, {"cycles", Json::array()}};
  for (const LatencyPoint& point : ceilings.latency_curve) {
    curve["bytes"].push_back(point.bytes);
    curve["cycles"].push_back(compact_number(point.cycles));
  }
  json = {{"figures", figures}, {"missing_reasons", reasons}, {"latency_curve", curve}};
  for (const SizeCurve& one : ceilings.curves)
    json["curves"][one.name] = {{"bytes", one.bytes}, {"values", compact_column(one.values, 4)}};
  for (const ClusterTime& one : ceilings.cluster_times) {
    Json& columns = json["cluster_times"][one.probe];
    for (const auto& [key, side] : {std::pair{"block_x", one.block.x},
                                    {"block_y", one.block.y},
                                    {"cluster_x", one.cluster.x},
                                    {"cluster_y", one.cluster.y}})
      columns[key].push_back(side);
    columns["time_us"].push_back(compact_number(one.time_us, 4));
  }
}

Ceilings read_ceilings(const Field& field) {
  Ceilings ceilings;
  const Field figures = field["figures"];
  for (const std::string& name : figures.keys()) {
    if (const auto value = figures.find(name)) {
      ceilings.figures.push_back({name, value->number(kSmallest, kLargest), ""});
    } else {
      ceilings.figures.push_back({name, std::nullopt, optional_text(field["missing_reasons"], name)});
    }
  }
  const Field curve = field["latency_curve"];
  const auto bytes = read_column(curve["bytes"], kBytesRule);
  const auto cycles = read_column(curve["cycles"], {kSmallest, kLargest}, bytes.size());
  for (std::size_t row = 0; row < bytes.size(); ++row) {
    ceilings.latency_curve.push_back({static_cast<std::int64_t>(bytes[row]), cycles[row]});
  }
  if (const auto curves = field.find("curves")) ceilings.curves = read_curves(*curves);
  if (const auto probes = field.find("cluster_times")) ceilings.cluster_times = read_cluster_times(*probes);
  return ceilings;
}

void to_json(Json& json, const RunRecord& run) {
  const Json build = {{"version", run.build.version},
                      {"toolkit", run.build.toolkit},
                      {"compiler", run.build.compiler},
                      {"binary_hash", run.build.binary_hash}};
  const Json options = {{"shapes", run.options.shapes},
                        {"counters", kCounterScopes.at(static_cast<std::size_t>(run.options.counters))},
                        {"extra_metrics", run.options.extra_metrics},
                        {"cache", kCacheStates.at(static_cast<std::size_t>(run.options.cache))},
                        {"quick", run.options.quick},
                        {"least_samples", run.options.least_samples},
                        {"seed", run.options.seed}};
  json = {{"started_at", run.started_at},
          {"wall_s", compact_number(run.wall_s)},
          {"build", build},
          {"options", options}};
}

RunRecord read_run(const Field& field) {
  const Field build = field["build"];
  return {field["started_at"].text(),
          field["wall_s"].number(0),
          {build["version"].text(), build["toolkit"].text(), build["compiler"].text(),
           build["binary_hash"].text()},
          read_options(field["options"])};
}

void to_json(Json& json, const KernelResources& resources) {
  json = Json::object();
  for (const auto& key : kResourceKeys) json[key.name] = resources.*key.member;
  if (resources.max_threads) json["max_threads"] = *resources.max_threads;
  if (resources.cluster) json["cluster"] = *resources.cluster;
  if (resources.is_cooperative) json["cooperative"] = true;
  if (resources.required_block) json["required_block"] = *resources.required_block;
  if (resources.carveout_percent) json["carveout_percent"] = *resources.carveout_percent;
}

KernelResources read_resources(const Field& field) {
  KernelResources resources;
  for (const auto& key : kResourceKeys)
    resources.*key.member = field[key.name].small_integer(key.low, key.high);
  if (const auto threads = field.find("max_threads")) resources.max_threads = threads->small_integer(1);
  if (const auto blocks = field.find("cluster")) resources.cluster = blocks->shape();
  resources.is_cooperative = field.flag("cooperative");
  if (const auto block = field.find("required_block")) resources.required_block = block->shape();
  if (const auto share = field.find("carveout_percent"))
    resources.carveout_percent = share->small_integer(0, 100);
  return resources;
}

}  // namespace ubench
