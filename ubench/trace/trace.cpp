#include "ubench/trace/trace.hpp"

#include "ubench/messages/trace_note.hpp"
#include "ubench/trace/access_log.hpp"
#include "ubench/trace/activity.hpp"
#include "ubench/trace/block_samples.hpp"
#include "ubench/trace/machine_code.hpp"
#include "ubench/trace/slow_paths.hpp"

namespace ubench {
namespace {

/// About a second.
constexpr double kBudget = 7e8;
constexpr double kLoneBudget = 7e6;
/// Thread 0 dominates if it runs this many times the mean thread's instructions.
constexpr double kDominance = 100;

/// Runs one thread by itself.
struct LoneThread : Observer {
  LoneThread(const Program& traced, const Extent& extent, Shape block, const Index& point)
      : program(&traced) {
    interpret(traced, {extent, block, {point}}, kLoneBudget, *this);
  }

  void on_block(int block, const Lanes& /*lanes*/, double weight) override {
    work.add(program->blocks[block].cost, weight);
  }
  void on_access(const Access& access) override {
    (access.region == AddressSpace::kShared ? work[Effort::shared_wavefronts] : accesses) += access.weight;
  }

  const Program* program;
  Work work;
  double accesses = 0;
};

/// The work of a thread past the end of every axis, in a grid that is large enough to hold it.
Work idle_work(const Program& program, Extent extent, Shape block) {
  Index outside{};
  for (int axis = 0; axis < extent.rank; ++axis)
    outside[axis] = round_up<std::int64_t>(extent[axis], block[axis]) + block[axis] - 1;
  extent = {outside[0] + 1, outside[1] + 1, outside[2] + 1, extent.rank};
  Work work = LoneThread(program, extent, block, outside).work;
  work[Effort::load_rounds] = 0;
  return work;
}

double place_in(const Extent& extent, const Index& point) {
  return static_cast<double>((point[2] * extent.y + point[1]) * extent.x + point[0]) /
         static_cast<double>(extent.size());
}

/// The sampled threads miss the ends, where a triangle's longest rows lie, and work that only thread 0 does.
void trace_ends(const Program& program, const Extent& extent, Shape block, Trace& trace) {
  for (const Index& end : {Index{}, Index{extent.x - 1, extent.y - 1, extent.z - 1}}) {
    const double instructions = LoneThread(program, extent, block, end).work[Effort::issue];
    if (instructions > trace.slowest.instructions) trace.slowest = {instructions, place_in(extent, end)};
    if (end == Index{} && instructions > kDominance * trace.warp_work.front().value_or(Work{})[Effort::issue])
      trace.warnings.insert(TraceNote::first_thread_dominates);
  }
}

/// A window in a part of the extent where threads have work, such as the right triangle of a matrix.
Window busy_window(const Program& program, const Extent& extent, Shape block, const Index& sides) {
  // Off the middle and off every diagonal, where kernels have special cases.
  constexpr std::array<std::array<double, 3>, 4> kPlaces{
      {{0.41, 0.47, 0.36}, {0.59, 0.23, 0.66}, {0.13, 0.09, 0.17}, {0.77, 0.83, 0.71}}};
  Window chosen;
  double enough = -1;
  for (std::array<double, 3> place : kPlaces) {
    // Along an axis that one block spans, its warps start at 0.
    for (int axis = 0; axis < 3; ++axis) place.at(axis) *= sides[axis] == extent[axis] ? 0 : 1;
    const Window window(extent, place);
    const double accesses = LoneThread(program, extent, block, window.origin()).accesses;
    if (accesses <= enough) continue;
    chosen = window;
    enough = 4 * accesses;  // A later place must be far busier.
  }
  return chosen;
}

Diagnostic dependence_on(const Region& region) {
  const Fill& fill = region.buffer->fill;
  if (!region.buffer->given_bytes().empty())
    return {TraceNote::depends_on_file, region.name, region.buffer->file};
  if (fill.kind == Fill::Kind::constant) return {TraceNote::depends_on_constant, region.name, fill.low};
  return {fill.kind == Fill::Kind::ramp ? TraceNote::depends_on_ramp : TraceNote::depends_on_random,
          region.name, fill.low, fill.high};
}

/// A line of local memory holds one word of each of a warp's lanes, so lanes with other indices use other
/// lines. This is what that adds to an access, from the lanes of the first tile that makes it.
Work local_scatter(const Step& step, const Access& access) {
  constexpr int kLanesOfSector = kSectorBytes / 4;
  constexpr double kTagsPerCycle = 4;
  const Lanes& lanes = *access.lanes;
  auto first = std::ranges::lower_bound(lanes, ThreadSample::kScattered);
  if (lanes.end() - first < kWarpSize) first = lanes.begin();
  const auto count = static_cast<int>(std::min<std::ptrdiff_t>(lanes.end() - first, kWarpSize));
  std::set<std::int64_t> lines;
  std::set<std::pair<std::int64_t, int>> sectors;
  for (int lane = 0; lane < count; ++lane)
    sectors.emplace(*lines.insert(access.offsets[first[lane]] / 4).first, lane / kLanesOfSector);
  const double words = std::max(step.bytes / 4, 1);
  Work more;
  more[Effort::shared_wavefronts] = words * std::max(std::ssize(lines) / kTagsPerCycle - 1, 0.0);
  if (step.op == Op::store)
    more[Effort::local_store_lines] =
        words * (1.0 * std::ssize(sectors) / ceil_div(count, kLanesOfSector) - 1);
  return more;
}

/// Records the parts of the kernel that are the same at every shape.
class Recorder : public Observer {
 public:
  Recorder(const Program& program, const Extent& extent, const ThreadSample& sample,
           const ShapeDependence& dependence, const Window* window, bool block_spans_rows)
      : program_(&program),
        dependence_(&dependence),
        activity_(extent, sample),
        log_(program, extent, sample, window, block_spans_rows) {}

  void on_block(int block, const Lanes& lanes, double weight) override {
    if (!dependence_->blocks[block]) activity_.add(program_->blocks[block].cost, lanes, weight);
  }

  void on_access(const Access& access) override {
    if (program_->steps[access.step].op == Op::store) written_.insert(&program_->memory[access.region]);
    if (!dependence_->steps[access.step] && access.region != AddressSpace::kShared) log_.add(access);
  }

  void on_local_scatter(const Access& access) override {
    activity_.add(local_scatter(program_->steps[access.step], access), *access.lanes, access.weight);
  }

  void on_data_use(const Region& region) override {
    data_.insert(&region);
    // The tracer reads initial contents. That is realistic for floats that the kernel updates, but not for
    // indices or counters.
    if (written_.contains(&region) && !is_float(region.buffer->type)) reread_.insert(&region);
  }

  bool satisfied() const override { return log_.needs_window(); }

  void finish(const Extent& extent, Trace& trace) {
    const auto [instructions, point] = activity_.busiest_tile();
    trace.slowest = {instructions, place_in(extent, point)};
    trace.warp_work = activity_.work();
    trace.unevenness = activity_.unevenness();
    trace.clustering = activity_.clustering();
    if (log_.has_merged_groups()) trace.warnings.insert(TraceNote::groups_merged);
    trace.groups = std::move(log_).groups();
    for (const Region* region : data_) trace.notes.insert(dependence_on(*region));
    for (const Region* region : reread_) trace.warnings.emplace(TraceNote::rereads_stores, region->name);
  }

 private:
  const Program* program_;
  const ShapeDependence* dependence_;
  WarpActivity activity_;
  AccessLog log_;
  std::set<const Region*> data_;
  std::set<const Region*> written_;
  std::set<const Region*> reread_;
};

}  // namespace

Trace trace_kernel(const Kernel& kernel, Coalescing rule, const Architecture& architecture,
                   const TraceOptions& options) {
  Program program = compile_program(kernel, architecture, options.axes);
  if (options.machine_code != nullptr) cost_machine_code(program, *options.machine_code, architecture);
  const ThreadSample sample(kernel.extent, options.share);
  const Index sides = given_sides(program, kernel, options.pinned_sides);
  const ShapeDependence dependence =
      find_shape_dependence(program, kernel.extent, sides, sample, options.share);
  const Shape block = nominal_block(kernel.extent.rank, sides);
  cost_slow_paths(program, kernel, architecture, options.axes, block);
  const double budget = kBudget * options.share;
  Trace trace{busy_window(program, kernel.extent, block, sides)};
  TracedThreads threads{kernel.extent, block, sample.points, ThreadSample::kScattered};
  // Most kernels are linear, and do without the window's threads.
  for (const Window* window : {static_cast<Window*>(nullptr), &trace.window}) {
    if (window != nullptr) std::ranges::copy(window->points(), std::back_inserter(threads.points));
    Recorder recorder(program, kernel.extent, sample, dependence, window,
                      sides[0] == kernel.extent.x && kernel.extent.rank > 1);
    trace.warnings = interpret(program, threads, window == nullptr ? budget / 2 : budget, recorder);
    if (recorder.satisfied()) continue;
    recorder.finish(kernel.extent, trace);
    break;
  }
  trace.idle_work = idle_work(program, kernel.extent, block);
  if (dependence.any()) {
    sample_blocks(program, kernel, sides, dependence, rule, options.share, trace);
    if (!is_one_block(kernel.extent.rank, sides)) trace.notes.insert(TraceNote::interpolated);
  } else {
    trace_ends(program, kernel.extent, block, trace);
  }
  return trace;
}

}  // namespace ubench
