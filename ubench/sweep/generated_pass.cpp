#include "ubench/sweep/generated_pass.hpp"

#include <nlohmann/json.hpp>

#include "ubench/base/document.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/base/statistics.hpp"
#include "ubench/kernel/job.hpp"
#include "ubench/kernel/launch.hpp"
#include "ubench/sweep/kernel_json.hpp"
#include "ubench/sweep/record_json.hpp"
#include "ubench/sweep/sampler.hpp"

namespace ubench {
namespace {

constexpr std::size_t kRoundShapes = 24;
constexpr std::size_t kSampledShapes = 32;
constexpr int kSampledRounds = 3;
/// A shape that takes longer in its first round varies too little to be worth another.
constexpr double kRepeatedUs = 200;

/// Blocks of whole warps, and a few of fewer threads.
const std::vector<Shape>& likely_shapes(int rank) {
  static const std::array<std::vector<Shape>, 3> by_rank = [] {
    std::array<std::vector<Shape>, 3> all;
    for (std::size_t axes = 0; axes < all.size(); ++axes) {
      all.at(axes) = all_shapes({}, static_cast<int>(axes) + 1);
      std::erase_if(all.at(axes), [](Shape block) {
        return !is_warp_multiple(block) && block.threads() != 16 && block.threads() != 100;
      });
    }
    return all;
  }();
  return by_rank.at(static_cast<std::size_t>(rank - 1));
}

/// nvcc's name every other kernel of the module, and are half of the text.
std::string without_comment_lines(std::string_view ptx) {
  std::string kept;
  for (const std::string_view line : split(ptx, "\n")) {
    if (!trim(line).empty() && !trim(line).starts_with("//")) kept.append(line) += '\n';
  }
  return kept;
}

/// What the seeds of one kernel differ in: a value's bytes, or a buffer's count and the range of its fill.
Json own_part_json(const Argument& argument) {
  const auto* memory = std::get_if<Buffer>(&argument);
  return memory == nullptr ? Json(std::get<Value>(argument).bytes)
                           : Json{memory->count, compact_number(memory->fill.low, 15),
                                  compact_number(memory->fill.high, 15)};
}

void read_own_part(const Field& field, Argument& argument) {
  if (auto* memory = std::get_if<Buffer>(&argument)) {
    const std::vector<double> range = read_column(field, {-0x1p53, 0x1p53}, 3);
    memory->count = field.items().front().integer(0, std::int64_t{1} << 44);
    memory->fill = {memory->fill.kind, range[1], range[2]};
  } else {
    Bytes& bytes = std::get<Value>(argument).bytes;
    bytes = read_byte_list(field, bytes.size());
  }
}

}  // namespace

std::vector<Config> sampled_configs(const Kernel& kernel, const DeviceLimits& limits, std::uint64_t seed) {
  std::vector<Config> shuffled = configs_of(likely_shapes(kernel.block_rank()));
  shuffle_configs(shuffled, seed);
  std::vector<Config> chosen;
  for (const bool takes_round : {true, false}) {
    for (const Config& config : shuffled) {
      if (chosen.size() == (takes_round ? kRoundShapes : kSampledShapes)) break;
      const Shape block = config.block;
      const bool overhangs = block.y > 2 * kernel.extent.y || block.z > 2 * kernel.extent.z;
      if (is_round(block) == takes_round && !overhangs && !check_launch(limits, kernel, config))
        chosen.push_back(config);
    }
  }
  std::ranges::sort(chosen);
  return chosen;
}

std::vector<Timing> time_sampled(Bench& bench, std::vector<Config> configs, std::uint64_t seed) {
  if (configs.empty()) return {};
  // The first launches load the code, fill L2 and tell the bench how short the kernel is.
  bench.time_configs(std::vector(2, configs.back()));
  std::map<Config, std::vector<double>> samples_us;
  for (int round = 0; round < kSampledRounds && !configs.empty(); ++round) {
    shuffle_configs(configs, seed + static_cast<std::uint64_t>(round));
    const TimedBatch batch = bench.time_configs(configs);
    std::vector<Config> again;
    for (std::size_t index = 0; index < configs.size(); ++index) {
      const Sample& sample = batch.samples.at(index);
      if (sample.failure) continue;
      samples_us[configs[index]].push_back(sample.time_us);
      if (round > 0 || sample.time_us < kRepeatedUs) again.push_back(configs[index]);
    }
    configs = std::move(again);
  }
  std::vector<Timing> timings;
  timings.reserve(samples_us.size());
  for (const auto& [config, samples] : samples_us) timings.push_back({config.block, {median(samples)}});
  return timings;
}

Json generated_json(std::span<const KernelSweep> probes) {
  Json json = {{"kernels", Json::object()}, {"probes", Json::array()}};
  for (const KernelSweep& probe : probes) {
    const Kernel& kernel = probe.kernel;
    if (!json["kernels"].contains(kernel.entry))
      (json["kernels"][kernel.entry] = kernel)["ptx"] = without_comment_lines(kernel.ptx);
    json["probes"].push_back(
        {{"name", kernel.name},
         {"entry", kernel.entry},
         {"extent", kernel.extent},
         {"dynamic_shared_bytes", kernel.resources.dynamic_shared_bytes},
         {"arguments", map_to_vector(kernel.arguments, own_part_json)},
         {"shapes", shape_columns(map_to_vector(probe.timings, &Timing::block))},
         {"time_us", compact_column(map_to_vector(probe.timings, &Timing::time_us), 4)}});
  }
  return json;
}

std::vector<KernelSweep> read_generated(const Field& field) {
  std::vector<KernelSweep> probes;
  for (const Field& item : field["probes"].items()) {
    KernelSweep& probe =
        probes.emplace_back(KernelSweep{read_kernel(field["kernels"][item["entry"].text()])});
    Kernel& kernel = probe.kernel;
    kernel.name = item["name"].text();
    kernel.extent = item["extent"].extent();
    kernel.resources.dynamic_shared_bytes = item["dynamic_shared_bytes"].small_integer(0, kMaxSharedBytes);
    const std::vector<Field> parts = item["arguments"].items();
    if (parts.size() != kernel.arguments.size())
      item["arguments"].reject("must have one item for each of its kernel's");
    for (std::size_t position = 0; position < parts.size(); ++position)
      read_own_part(parts[position], kernel.arguments[position]);
    const std::vector<Shape> blocks = read_shape_table(item["shapes"]);
    const std::vector<double> times_us = read_column(item["time_us"], {1e-3, kMaxTimeUs}, blocks.size());
    for (std::size_t row = 0; row < blocks.size(); ++row)
      probe.timings.push_back({blocks[row], {times_us[row]}});
  }
  return probes;
}

}  // namespace ubench
