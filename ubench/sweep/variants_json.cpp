#include "ubench/sweep/variants_json.hpp"

#include <nlohmann/json.hpp>

#include <map>
#include <numeric>
#include "ubench/base/document.hpp"
#include "ubench/sweep/kernel_json.hpp"
#include "ubench/sweep/sweep_file.hpp"

namespace ubench {

Json variants_json(std::span<const VariantTiming> timings, std::span<const Shape> table) {
  std::map<std::tuple<Settings, int, int>, std::vector<const VariantTiming*>> groups;
  for (const VariantTiming& timing : timings)
    groups[{timing.settings, timing.registers, timing.local_bytes}].push_back(&timing);
  Json list = Json::array();
  for (const auto& [key, members] : groups) {
    Json& group = list.emplace_back(std::get<Settings>(key));
    group.update({{"registers", members.front()->registers}, {"local_bytes", members.front()->local_bytes}});
    std::vector<double> samples_us;
    for (const VariantTiming* timing : members) {
      group["shape"].push_back(std::ranges::lower_bound(table, timing->block) - table.begin());
      group["count"].push_back(timing->samples_us.size());
      samples_us.insert(samples_us.end(), timing->samples_us.begin(), timing->samples_us.end());
    }
    group["samples_us"] = compact_column(samples_us, 4);
  }
  return list;
}

std::vector<VariantTiming> read_variants(const Field& field, std::span<const Shape> table) {
  std::vector<VariantTiming> timings;
  for (const Field& group : field.items()) {
    const VariantTiming common{{.settings = read_settings(group)},
                               group["registers"].small_integer(1, 255),
                               group["local_bytes"].small_integer()};
    if (common.settings.variant.empty()) group.reject("must have a variant");
    const auto rows =
        read_column(group["shape"], {.low = 0, .high = static_cast<double>(table.size()) - 1, .whole = true});
    const auto counts = read_column(group["count"], {.low = 1, .high = 1 << 30, .whole = true}, rows.size());
    const auto samples_us = read_column(group["samples_us"], {1e-3, kMaxTimeUs},
                                        static_cast<std::size_t>(std::reduce(counts.begin(), counts.end())));
    auto next = samples_us.begin();
    for (std::size_t at = 0; at < rows.size(); ++at) {
      VariantTiming& timing = timings.emplace_back(common);
      timing.block = table[static_cast<std::size_t>(rows[at])];
      if (const auto& remap = common.settings.variant.remap; remap && remap->block != timing.block)
        group.reject("must have the block that it is remapped to");
      timing.samples_us.assign(next, next + static_cast<std::ptrdiff_t>(counts[at]));
      next += std::ssize(timing.samples_us);
    }
  }
  std::ranges::stable_sort(timings, {}, config_of);
  return timings;
}

}  // namespace ubench
