#include "ubench/trace/access_log.hpp"

#include <algorithm>
#include <cmath>

#include "ubench/trace/activity.hpp"
#include "ubench/trace/block_samples.hpp"

namespace ubench {
namespace {

/// An access that fewer threads make is left out.
constexpr double kRareShare = 0.003;
constexpr std::size_t kMostSpans = 256;
/// Every group costs time at every shape, so past these counts similar patterns are merged.
constexpr int kPatternsPerStep = 2;
constexpr int kPatternsPerBuffer = 4;
constexpr std::size_t kMostGroups = 96;
/// A buffer keeps twice as many if they differ by this much in `Scatter`, as the levels of a binary search
/// do.
constexpr double kUnlikeScatter = 0.5;
constexpr double kLikeScatter = 0.3;
/// Those extra patterns are only for accesses that make at least this share of the buffer's so far.
constexpr double kWeightyShare = 1.0 / 32;
/// Addresses that are like a group's, and not the same, count as a copy of them this far away.
constexpr std::int64_t kApartBytes = std::int64_t{1} << 32;

bool same_kind(const AccessGroup& a, const AccessGroup& b) {
  return a.region == b.region && a.kind == b.kind && a.bytes == b.bytes;
}

std::int64_t dot(const Index& a, const Index& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

/// How far the address has moved at each place along an axis. Steps that were not seen repeat those that
/// were.
std::vector<std::int64_t> travel_along(int axis, std::span<const std::int64_t> table, const Window& window,
                                       std::span<const Index> places) {
  std::map<std::int64_t, std::int64_t> steps;
  std::int64_t length = 1;
  for (std::size_t lane = 0; lane < table.size(); ++lane) {
    Index before = places[lane];
    length = std::max(length, before[axis] + 1);
    if (before[axis]-- == 0) continue;
    const std::int64_t from = table[window.row(before[1], before[2]) + before[0]];
    if (from != AccessGroup::kInactive && table[lane] != AccessGroup::kInactive)
      steps.try_emplace(before[axis], table[lane] - from);
  }
  std::vector<std::int64_t> travel(length);
  auto stand_in = steps.begin();
  for (std::int64_t place = 0; place + 1 < length && !steps.empty(); ++place) {
    if (stand_in == steps.end()) stand_in = steps.begin();
    const auto seen = steps.find(place);
    travel[place + 1] = travel[place] + (seen != steps.end() ? seen : stand_in++)->second;
  }
  return travel;
}

/// Gives the inactive threads of a table over the window the addresses that its active ones suggest. Where
/// whole regions skip an access, as one triangle of a matrix may, the window can lie on their border, and a
/// block there would stand badly for the rest. At least one thread must be active.
void fill_table(std::span<std::int64_t> table, const Window& window) {
  if (std::ranges::count(table, AccessGroup::kInactive) == 0) return;
  const std::vector<Index> places = window.places();
  std::array<std::vector<std::int64_t>, 3> travel;
  for (int axis = 0; axis < 3; ++axis) travel[axis] = travel_along(axis, table, window, places);
  const auto travelled = [&](std::size_t lane) {
    return travel[0][places[lane][0]] + travel[1][places[lane][1]] + travel[2][places[lane][2]];
  };
  auto known = static_cast<std::size_t>(
      std::ranges::find_if(table, [](std::int64_t address) { return address != AccessGroup::kInactive; }) -
      table.begin());
  for (std::size_t lane = 0; lane < table.size(); ++lane) {
    if (table[lane] == AccessGroup::kInactive)
      table[lane] = table[known] + travelled(lane) - travelled(known);
    known = lane;
  }
}

}  // namespace

AccessLog::AccessLog(const Program& program, const Extent& extent, const ThreadSample& sample,
                     const Window* window, bool block_spans_rows)
    : program_(&program),
      extent_(extent),
      sample_(&sample),
      window_(window),
      block_spans_rows_(block_spans_rows),
      finder_(extent, sample) {}

void AccessLog::add(const Access& access) {
  const Lanes& lanes = *access.lanes;
  if (thread_share(lanes) < kRareShare) return;
  AddressPattern pattern = finder_.find(access);
  if (leaves_lanes_idle(lanes)) pattern.fills_warps = false;
  if (pattern.base && pattern.fills_warps) return add_linear(access, pattern, *pattern.base);
  if (window_ == nullptr) {
    needs_window_ = true;
    return;
  }
  const double window_share = share_of_window();
  if (window_share >= thread_share(lanes) / 8) return add_irregular(access, pattern, window_share);
  // Few of the window's threads make this access. Use the step's earlier table if it has one, or else the
  // strides.
  for (Entry& entry : entries_) {
    if (!entry.group.table.empty() && entry.group.region == access.region &&
        entry.steps.contains(access.step))
      return record(entry, access, pattern, std::nullopt);
  }
  add_linear(access, pattern,
             access.offsets[lanes.front()] - dot(pattern.stride, sample_->points[lanes.front()]));
}

/// As under `if (threadIdx.x < n)`. The threads that are left touch all that there is, and not a share of it.
bool AccessLog::leaves_lanes_idle(const Lanes& lanes) const {
  constexpr double kFewLanes = 0.02;
  constexpr double kMostLanes = 0.9;
  if (!block_spans_rows_ || thread_share(lanes) < kFewLanes) return false;
  std::int64_t last = 0;
  for (const std::uint32_t lane : lanes) {
    if (lane < ThreadSample::kScattered) last = std::max(last, sample_->points[lane][0]);
  }
  return static_cast<double>(last + 1) < kMostLanes * static_cast<double>(extent_.x);
}

/// The share of the window's threads that make the access. It is counted in a near-square box, since most of
/// the window lies in its first rows, which would bias a periodic pattern.
double AccessLog::share_of_window() const {
  const std::int64_t depth = block_spans_rows_ ? 1 : std::min<std::int64_t>(extent_.z, 8);
  const std::int64_t least_width =
      block_spans_rows_ ? extent_.x : std::min<std::int64_t>(extent_.x, depth > 1 ? 16 : 32);
  const std::int64_t height = std::clamp<std::int64_t>(1024 / depth / least_width, 1, extent_.y);
  const std::int64_t width = window_->row_length(height - 1, depth - 1);
  double active = 0;
  for (std::int64_t row = 0; row < height * depth; ++row) {
    const int first = sample_->window_begin() + window_->row(row % height, row / height);
    for (int lane = first; lane < first + width; ++lane) active += finder_.is_active(lane) ? 1 : 0;
  }
  return active / static_cast<double>(width * height * depth);
}

AccessGroup AccessLog::blank_group(const Access& access, const AddressPattern& pattern) const {
  const Step& step = program_->steps[access.step];
  const Region& region = program_->memory[access.region];
  return {.buffer = region.name,
          .region = access.region,
          .buffer_bytes = static_cast<double>(region.bytes),
          .kind = kind_of(step),
          .bytes = step.bytes,
          .stride = pattern.stride,
          .summed_in_warp = step.op == Op::atomic && !is_float(step.type) &&
                            (step.has_uniform_address || pattern.lowest == pattern.highest),
          .in_argument = region.buffer != nullptr,
          .is_float = is_float(step.type)};
}

AccessLog::Entry& AccessLog::stand_in_for(const AccessGroup& wanted) {
  has_merged_groups_ = true;
  return *std::ranges::max_element(entries_, {}, [&](const Entry& entry) {
    const AccessGroup& group = entry.group;
    return std::tuple(group.kind == wanted.kind, group.bytes == wanted.bytes, group.stride == wanted.stride,
                      group.region == wanted.region);
  });
}

void AccessLog::add_linear(const Access& access, const AddressPattern& pattern, std::int64_t base) {
  const AccessGroup blank = blank_group(access, pattern);
  Entry* last_alike = nullptr;
  int alike = 0;
  for (Entry& entry : entries_) {
    if (!same_kind(entry.group, blank) || !entry.group.table.empty()) continue;
    if (entry.group.stride == blank.stride) return record(entry, access, pattern, base);
    last_alike = &entry;
    ++alike;
  }
  if (alike >= 3 * kPatternsPerBuffer) return record(*last_alike, access, pattern, std::nullopt);
  if (entries_.size() >= kMostGroups) return record(stand_in_for(blank), access, pattern, std::nullopt);
  record(entries_.emplace_back(Entry{blank}), access, pattern, base);
}

std::optional<std::int64_t> AccessLog::shift_from(const Entry& entry, const Access& access) const {
  const std::vector<std::int64_t>& table = entry.group.table;
  std::vector<std::int64_t> shifts;
  for (std::size_t at = 0; at < table.size(); at += table.size() / 400 * 2 + 1) {
    const std::size_t lane = sample_->window_begin() + at;
    if (table[at] != AccessGroup::kInactive && finder_.is_active(lane))
      shifts.push_back(access.offsets[lane] - table[at]);
  }
  if (shifts.empty()) return std::nullopt;
  // An index that was rounded from a float or a ramp is an element off here and there.
  std::ranges::sort(shifts);
  const std::size_t tenth = shifts.size() / 10;
  if (shifts[shifts.size() - 1 - tenth] - shifts[tenth] > kLineBytes / 2) return std::nullopt;
  return shifts[shifts.size() / 2];
}

void AccessLog::add_irregular(const Access& access, const AddressPattern& pattern, double window_share) {
  AccessGroup blank = blank_group(access, pattern);
  const Scatter scatter = finder_.scatter(access, *window_);
  Entry* nearest = nullptr;
  double least = HUGE_VAL;
  int alike = 0;
  int of_step = 0;
  double executions = 0;
  for (Entry& entry : entries_) {
    if (!same_kind(entry.group, blank) || entry.group.table.empty()) continue;
    const std::optional<std::int64_t> shift = shift_from(entry, access);
    const double apart = distance(entry.scatter, scatter);
    if (shift && apart < kLikeScatter) return record(entry, access, pattern, shift);
    const bool own = entry.steps.contains(access.step);
    if (const double rank = apart + (shift ? 0 : own ? kLikeScatter / 2 : kLikeScatter); rank < least) {
      nearest = &entry;
      least = rank;
    }
    ++alike;
    of_step += own ? 1 : 0;
    executions += entry.group.executions * entry.table_share;
  }
  const bool has_room = of_step < kPatternsPerStep && alike < kPatternsPerBuffer;
  if (!has_room && (alike >= 2 * kPatternsPerBuffer || distance(nearest->scatter, scatter) < kUnlikeScatter ||
                    access.weight * thread_share(*access.lanes) < kWeightyShare * executions))
    return record(*nearest, access, pattern, shift_from(*nearest, access));
  if (entries_.size() >= kMostGroups) return record(stand_in_for(blank), access, pattern, std::nullopt);
  add_table(std::move(blank), access, pattern, scatter, window_share);
}

void AccessLog::add_table(AccessGroup blank, const Access& access, const AddressPattern& pattern,
                          const Scatter& scatter, double window_share) {
  // Over one axis the window holds real blocks, so nothing need be moved into alignment.
  if (extent_.rank == 1) blank.stride = {};
  const std::int64_t origin = dot(blank.stride, window_->origin());
  for (std::size_t lane = sample_->window_begin(); lane < access.offsets.size(); ++lane)
    blank.table.push_back(finder_.is_active(lane) ? access.offsets[lane] - origin : AccessGroup::kInactive);
  if (pattern.fills_warps) {
    fill_table(blank.table, *window_);
    window_share = 1;
  }
  record(entries_.emplace_back(
             Entry{.group = std::move(blank), .scatter = scatter, .table_share = window_share}),
         access, pattern, 0);
  // Later shifts are taken from the table, so they hold the origin that it left out.
  entries_.back().origin = origin;
}

void AccessLog::record(Entry& entry, const Access& access, const AddressPattern& pattern,
                       std::optional<std::int64_t> offset) const {
  AccessGroup& group = entry.group;
  const double share = thread_share(*access.lanes) / entry.table_share;
  const std::int64_t first = offset.value_or(entry.origin) - entry.origin;
  Spans spans({{first, first + group.bytes - 1}});
  if (entry.steps.insert(access.step).second) {
    // With no known place among the group's others, a step still lies beside those that share its address
    // register.
    const Step& step = program_->steps[access.step];
    const std::int64_t base =
        entry.bases.try_emplace(step.inputs[0], std::ssize(entry.steps) * kApartBytes - step.offset)
            .first->second;
    group.first_trip.add(spans, offset ? 0 : base + step.offset);
    entry.first_executions += share;
  }

  Phases phases(first, access.weight * share);
  double represented = 1;
  double asked = 1;
  std::int64_t low = pattern.lowest;
  std::int64_t high = pattern.highest + group.bytes;
  for (const Repeat& repeat : access.repeats) {
    asked *= static_cast<double>(repeat.count);
    if (!repeat.step_bytes) continue;
    phases.spread(*repeat.step_bytes, repeat.count);
    represented *= static_cast<double>(spans.sweep(*repeat.step_bytes, repeat.count, kMostSpans / 8));
    const double travel = std::clamp(
        static_cast<double>(*repeat.step_bytes) * static_cast<double>(repeat.count), -0x1p44, 0x1p44);
    (travel < 0 ? low : high) += static_cast<std::int64_t>(travel);
  }
  if (offset && group.offsets.spans().size() <= kMostSpans) {
    group.offsets.add(spans);
    entry.represented += represented * share;
    Layer& layer = entry.layers[std::lround(-8 * std::log2(share))];
    layer.share = std::max(layer.share, share);
    layer.offsets.add(spans);
  }
  entry.asked += asked * share;
  entry.lowest = std::min(entry.lowest, low);
  entry.highest = std::max(entry.highest, high);
  group.executions += access.weight * share;
  group.phases.add(phases);
}

std::vector<AccessGroup> AccessLog::groups() && {
  std::vector<AccessGroup> groups;
  for (Entry& entry : entries_) {
    AccessGroup& group = groups.emplace_back(std::move(entry.group));
    group.trips = std::max(group.executions / entry.first_executions, 1.0);
    // Each byte counts by the most threads that reach it: half of them, on average, in a triangular loop.
    Spans covered;
    double reached_bytes = 0;
    for (const auto& [level, layer] : entry.layers) {
      const std::int64_t before = covered.bytes();
      covered.add(layer.offsets);
      reached_bytes += layer.share * static_cast<double>(covered.bytes() - before);
    }
    group.copies = reached_bytes / static_cast<double>(covered.bytes()) * entry.asked / entry.represented;
    // The sampled threads miss the very ends of the range, so it is widened by 3%.
    group.reach_bytes =
        std::min(group.buffer_bytes, 1.03 * static_cast<double>(entry.highest - entry.lowest));
  }
  std::ranges::stable_sort(groups, {}, &AccessGroup::region);
  return groups;
}

}  // namespace ubench
