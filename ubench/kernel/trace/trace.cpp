#include "ubench/kernel/trace/trace.hpp"

#include <fmt/format.h>

#include "ubench/kernel/trace/access_log.hpp"
#include "ubench/kernel/trace/activity.hpp"
#include "ubench/kernel/trace/block_samples.hpp"
#include "ubench/kernel/trace/lone_threads.hpp"
#include "ubench/kernel/trace/overrun.hpp"

namespace ubench {
namespace {

/// About a second.
constexpr double kBudget = 7e8;

std::string describe_contents(const Buffer& buffer) {
  const Fill& fill = buffer.fill;
  if (buffer.contents) return buffer.file;
  if (fill.kind == Fill::Kind::constant) return fmt::format("{} throughout", fill.low);
  if (fill.kind == Fill::Kind::ramp) return fmt::format("a ramp from {} in steps of {}", fill.low, fill.high);
  return fmt::format("random values from {} to {}", fill.low, fill.high);
}

/// Records the parts of the kernel that are the same at every shape.
class Recorder : public Observer {
 public:
  Recorder(const Program& program, const Extent& extent, const ThreadSample& sample,
           const ShapeDependence& dependence, const Window* window)
      : program_(&program),
        dependence_(&dependence),
        activity_(extent, sample),
        log_(program, extent, sample, window) {}

  void on_block(int block, const Lanes& lanes, double weight) override {
    if (!dependence_->blocks[block]) activity_.add(program_->blocks[block].cost, lanes, weight);
  }

  void on_access(const Access& access) override {
    if (program_->steps[access.step].op == Op::store) written_.insert(&program_->memory[access.region]);
    if (!dependence_->steps[access.step] && access.region != AddressSpace::kShared) log_.add(access);
  }

  void on_data_use(const Region& region) override {
    data_.insert(&region);
    // Floats that were updated in place are as good as the made-up ones; indices and counters are not.
    if (written_.contains(&region) && !is_float(region.buffer->type)) reread_.insert(&region);
  }

  bool satisfied() const override { return log_.needs_window(); }

  void finish(Trace& trace) {
    trace.warp_work = activity_.work();
    trace.unevenness = activity_.unevenness();
    trace.groups = std::move(log_).groups();
    for (const Region* region : data_)
      trace.notes.insert(fmt::format("addresses or branches depend on {}, which holds {}", region->name,
                                     describe_contents(*region->buffer)));
    for (const Region* region : reread_)
      trace.doubts.insert(
          fmt::format("an address or a branch depends on {} after the kernel has stored to it, and the trace "
                      "reads what it held before",
                      region->name));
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

Trace trace_kernel(const Kernel& kernel, Coalescing rule) {
  const Program program = compile_program(kernel);
  const ThreadSample sample(kernel.extent);
  const ShapeDependence dependence = find_shape_dependence(program, kernel, sample);
  const Shape block = nominal_block(program, kernel);
  Trace trace{busy_window(program, kernel.extent, block)};
  trace.flat_axes = flat_axes(program);
  trace.needs_whole_warps = !kernel.resources.required_block && needs_whole_warps(program);
  trace.needs_power_of_two = !kernel.resources.required_block && needs_power_of_two(program);
  TracedThreads threads{kernel.extent, block, sample.points, ThreadSample::kScattered};
  // Most kernels are linear, and do without the window's threads.
  for (const Window* window : {static_cast<Window*>(nullptr), &trace.window}) {
    if (window != nullptr) std::ranges::copy(window->points(), std::back_inserter(threads.points));
    Recorder recorder(program, kernel.extent, sample, dependence, window);
    trace.doubts = interpret(program, threads, window == nullptr ? kBudget / 2 : kBudget, recorder);
    if (recorder.satisfied()) continue;
    recorder.finish(trace);
    break;
  }
  trace.idle_work = idle_work(program, kernel.extent, block);
  find_overruns(program, kernel, dependence, kBudget / 100, trace);
  if (dependence.any()) {
    sample_blocks(program, kernel, dependence, rule, trace);
    if (!kernel.resources.required_block)
      trace.notes.insert(
          "part of the work depends on the block's shape, and is interpolated between powers of two");
  }
  if (!dependence.any() &&
      first_thread_dominates(program, kernel.extent, block, trace.warp_work.front().value_or(Work{})))
    trace.doubts.insert("the first thread does far more than the others, so the time is underestimated");
  if (dependence.moves_stores)
    trace.doubts.insert(
        "where a thread stores depends on the block's shape, so the kernel may be wrong at shapes it was not "
        "written for");
  return trace;
}

}  // namespace ubench
