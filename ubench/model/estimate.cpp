#include "ubench/model/estimate.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "geometry/sectors.hpp"
#include "ubench/base/document.hpp"
#include "ubench/base/error.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/model/generations.hpp"
#include "ubench/model/predictor_json.hpp"
#include "ubench/sweep/record_json.hpp"

namespace ubench {
namespace {

/// What streaming reaches of the pins' bandwidth, as on the H100.
constexpr double kDramEfficiency = 0.9;
/// The default rates are an H100's. This is its bus, whose channels each open pages at a fixed pace.
constexpr double kDefaultBusBits = 5120;

/// The figures that are no key of a model's device, limits, memory or rates.
constexpr auto kPeakNames =
    std::to_array<std::string_view>({"dram_gb_s", "dram_latency_cycles", "l2_gb_s", "fp32_lanes",
                                     "integer_lanes", "fp64_lanes", "sfu_lanes"});

bool is_figure(const std::string& name) {
  static const Json kDevice = DeviceInfo{};
  static const Json kPredictor = predictor_json({});
  return (kDevice.contains(name) && name != "limits") || kDevice["limits"].contains(name) ||
         kPredictor["memory"].contains(name) || kPredictor["rates"].contains(name) ||
         std::ranges::count(kPeakNames, name) > 0;
}

/// Every figure by name, whichever source it stands under.
class Figures {
 public:
  explicit Figures(const Field& description) {
    values_["name"] = description["name"].text();
    for (const Field& group : description["figures"].items()) {
      const std::string source = group["source"].text();
      if (trim(source).empty()) group["source"].reject("is empty; say where these figures come from");
      for (const std::string& name : group.keys()) {
        if (name == "source") continue;
        if (!is_figure(name)) group[name].reject("is not a figure; docs/reference.md lists them");
        if (values_.contains(name)) group[name].reject("is given twice");
        set(name, group[name].json(), source);
      }
    }
  }

  void change(const std::string& text) {
    const std::size_t equals = text.find('=');
    const std::string name(trim(std::string_view(text).substr(0, equals)));
    if (equals == std::string::npos || !is_figure(name)) {
      throw InputError(fmt::format(
          "--set '{}' is not FIGURE=VALUE, such as sm_count=14; docs/reference.md lists the figures", text));
    }
    const std::string word(trim(std::string_view(text).substr(equals + 1)));
    const bool is_json = name != "name" && Json::accept(word);
    std::erase_if(listed_, [&](const DescribedFigure& figure) { return figure.name == name; });
    set(name, is_json ? parse_json(word, "--set " + name) : Json(word), "--set");
  }

  const Json& values() const { return values_; }
  const std::vector<DescribedFigure>& listed() const { return listed_; }

 private:
  void set(const std::string& name, const Json& value, const std::string& source) {
    values_[name] = value;
    listed_.push_back({name, std::string(trim(to_text(value))), source});
  }

  Json values_ = Json::object();
  std::vector<DescribedFigure> listed_;
};

double peak(const Field& figures, std::string_view name) { return figures[name].number(1e-3, 1e6); }

void set_arithmetic(Rates& rates, const Field& figures) {
  const double fp32_lanes = peak(figures, "fp32_lanes");
  rates.fp32_cycles = kWarpSize / fp32_lanes;
  // Since Volta, each scheduler issues in every cycle, and integers have lanes of their own. Kepler's lanes
  // past 128 need two independent instructions from one warp, which few kernels offer.
  if (figures["compute_major"].positive() < 7)
    rates.issue_cycles = std::max(rates.fp32_cycles, rates.issue_cycles);
  rates.integer_cycles = kWarpSize / peak(figures, "integer_lanes");
  // Before 1.3, the compiler turns doubles into floats.
  rates.fp64_cycles = kWarpSize / (figures.find("fp64_lanes") ? peak(figures, "fp64_lanes") : fp32_lanes);
  rates.sfu_cycles = kWarpSize / peak(figures, "sfu_lanes");
}

void set_dram(Rates& rates, const Field& figures) {
  rates.dram_read_gb_s = rates.dram_write_gb_s = kDramEfficiency * peak(figures, "dram_gb_s");
  rates.dram_page_ns *= kDefaultBusBits / figures["memory_bus_bits"].positive();
}

/// Every cost in L2 is scaled alike, so that whole lines arrive at its bandwidth.
void set_l2(Rates& rates, const Field& figures) {
  const double line_ns = rates.l2_read_ns + rates.l2_read_sector_ns * kLineBytes / kSectorBytes;
  const double scale = kLineBytes / peak(figures, "l2_gb_s") / line_ns;
  for (const auto& [name, member] : rate_fields()) {
    if (name.starts_with("l2_") && name.ends_with("_ns") && member != &Rates::l2_same_slice_atomic_ns)
      rates.*member *= scale;
  }
}

Rates rates_of(const Field& figures, const MemorySystem& memory) {
  Rates rates;
  set_arithmetic(rates, figures);
  set_dram(rates, figures);
  if (memory.l2_bytes > 0) set_l2(rates, figures);
  // Before Volta, stores go straight past L1.
  if (memory.coalescing != Coalescing::sectors) rates.store_merge_lines = kLeastRate;
  // A description's latencies are whole trips, and the predictor adds each level's to the one before.
  const double dram_cycles = figures["dram_latency_cycles"].number(rates.l1_latency_cycles + 2, 1e6);
  const double l2_cycles =
      memory.l2_bytes > 0 ? figures["l2_latency_cycles"].number(rates.l1_latency_cycles + 1, dram_cycles - 1)
                          : dram_cycles - 1;
  for (const auto& [name, member] : rate_fields()) {
    if (const auto given = figures.find(name)) rates.*member = given->number(kLeastRate, kMostRate);
  }
  rates.l2_latency_cycles = std::max(l2_cycles - rates.l1_latency_cycles, 1.0);
  if (!figures.find("dram_extra_latency_cycles")) rates.dram_extra_latency_cycles = dram_cycles - l2_cycles;
  for (const auto& [name, member] : rate_fields())
    rates.*member = std::clamp(rounded(rates.*member), kLeastRate, kMostRate);
  return rates;
}

Ceilings ceilings_of(const Field& figures, const DeviceInfo& device) {
  Ceilings ceilings;
  const auto add = [&](const char* name, std::string_view figure, double factor) {
    if (figures.find(figure)) ceilings.figures.push_back({name, rounded(factor * peak(figures, figure)), ""});
  };
  const double giga_cycles = device.limits.sm_count * device.sm_clock_mhz / 1000;
  add("fp32_gflop_s", "fp32_lanes", 2 * giga_cycles);
  add("fp64_gflop_s", "fp64_lanes", 2 * giga_cycles);
  add("sfu_gop_s", "sfu_lanes", giga_cycles);
  add("dram_copy_gb_s", "dram_gb_s", kDramEfficiency);
  add("l2_read_gb_s", "l2_gb_s", 1);
  add("dram_latency_cycles", "dram_latency_cycles", 1);
  add("l2_latency_cycles", "l2_latency_cycles", 1);
  return ceilings;
}

/// Shared memory gets what a fixed L1 leaves.
void leave_room_for_l1(DeviceLimits& limits, const MemorySystem& memory, const Field& figures) {
  figures["l1_and_shared_bytes"].number(limits.shared_bytes_per_sm);
  if (memory.l1_bytes == 0) return;
  const std::int64_t rest = memory.l1_and_shared_bytes - memory.l1_bytes;
  if (rest < 1) figures["l1_bytes"].reject("leaves none of l1_and_shared_bytes for shared memory");
  limits.shared_bytes_per_sm = static_cast<int>(std::min<std::int64_t>(limits.shared_bytes_per_sm, rest));
  limits.shared_bytes_per_block = std::min(limits.shared_bytes_per_block, limits.shared_bytes_per_sm);
}

}  // namespace

Estimate estimate_device(std::string_view description, const std::string& source,
                         std::span<const std::string> changes) {
  const Json document = parse_json(description, source);
  const Field root(document, source);
  require_format(root, kDeviceFormat, 1);
  Figures given(root);
  for (const std::string& change : changes) given.change(change);

  Json values = {{"ecc", false}, {"warm_l2", true}};
  values.update(given.values());
  const Field figures(values, changes.empty() ? source : source + " with --set");
  Model model{.provenance = Provenance::estimated, .device = read_device(figures, figures)};
  if (trim(model.device.name).empty()) figures["name"].reject("is empty");
  const MemorySystem memory = read_memory_system(figures);
  // A model file may leave these out, but a description must give them, or an old card would get a new one's
  // defaults.
  figures["coalescing"].text();
  figures["l1_caches_loads"].boolean();
  leave_room_for_l1(model.device.limits, memory, figures);
  model.ceilings = ceilings_of(figures, model.device);
  model.predictor = Predictor{model.device.sm_clock_mhz, memory, rates_of(figures, memory), std::nullopt,
                              generation_architecture(model.device.limits)};
  if (const auto architecture = root.find("architecture"))
    read_architecture(*architecture, model.predictor->architecture);
  return {std::move(model), given.listed()};
}

}  // namespace ubench
