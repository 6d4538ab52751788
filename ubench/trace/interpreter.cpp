#include "ubench/trace/interpreter.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "ubench/messages/trace_note.hpp"
#include "ubench/trace/arithmetic.hpp"
#include "ubench/trace/thread_memory.hpp"
#include "ubench/trace/trip_forecast.hpp"

namespace ubench {
namespace {

constexpr std::size_t kMaxRegisterBytes = std::size_t{160} << 20;
/// What starting a step costs, in operations on single lanes.
constexpr double kStepOverhead = 24;
/// What an observer spends however few lanes are active, for each one that is traced.
constexpr double kObservingBlock = 0.05;
constexpr double kObservingAccess = 0.5;
/// A loop is run in full for this many trips, or steps, before its end is forecast.
constexpr int kPlainTrips = 6;
constexpr double kPlainSteps = 400;
/// The most trips that run from one forecast to the next, if trips are skipped in between.
constexpr std::int64_t kTripsBetweenForecasts = 16;

/// How one access moves from trip to trip of one loop, judged from a few lanes.
class AddressMotion {
 public:
  /// The bytes that it moves a trip, if alike in most lanes.
  std::optional<std::int64_t> see(std::int64_t trip, const Lanes& lanes,
                                  std::span<const std::int64_t> offsets) {
    if (trip == trip_) return step_;
    std::vector<std::int64_t> steps;
    for (const auto& [lane, offset] : samples_) {
      if (std::ranges::binary_search(lanes, lane)) steps.push_back((offsets[lane] - offset) / (trip - trip_));
    }
    if (!steps.empty()) {
      std::ranges::sort(steps);
      const std::size_t quarter = steps.size() / 4;
      const std::optional<std::int64_t> before = std::exchange(step_, std::nullopt);
      if (steps[quarter] == steps[steps.size() - 1 - quarter]) step_ = steps[quarter];
      wanders_ = wanders_ || !step_ || (before && before != step_);
    }
    trip_ = trip;
    samples_.clear();
    for (std::size_t at = 0; at < lanes.size(); at += lanes.size() / 12 + 1)
      samples_.emplace_back(lanes[at], offsets[lanes[at]]);
    return step_;
  }

  /// Whether it has moved by different amounts.
  bool wanders() const { return wanders_; }

 private:
  std::int64_t trip_ = -1;
  std::vector<std::pair<std::uint32_t, std::int64_t>> samples_;
  std::optional<std::int64_t> step_;
  bool wanders_ = false;
};

/// A loop that is being run.
struct Frame {
  std::int64_t trip = 0;
  std::int64_t stands_for = 1;
  double steps = 0;     ///< What a lane ran in the last trip, inner loops included.
  bool uneven = false;  ///< That differed from the trip before.
  std::unordered_map<int, AddressMotion> motions;
};

class Interpreter {
 public:
  Interpreter(const Program& program, const TracedThreads& threads, double budget, Observer& observer)
      : program_(&program),
        observer_(&observer),
        budget_(budget),
        width_(static_cast<double>(threads.points.size())),
        fair_lanes_(threads.fair_lanes),
        registers_(program.registers, threads.points.size()),
        memory_(program.memory, threads.points.size()),
        waiting_(program.blocks.size()),
        members_(program.loops.size() + 1) {
    Lanes& all = waiting_[0];
    all.resize(threads.points.size());
    std::iota(all.begin(), all.end(), 0);
    set_special_registers(threads, all);
    for (const auto& [number, bits] : program.constants) registers_.set(number, bits);
    for (const int block : program.order) {
      const int loop = program.blocks[block].loop;
      members_[loop + 1].push_back(block);
      if (loop != kNone && program.loops[loop].header == block)
        members_[program.loops[loop].parent + 1].push_back(block);
    }
  }

  std::set<Diagnostic> run() {
    run_members(kNone);
    if (!observer_->satisfied() &&
        std::ranges::any_of(waiting_, [](const Lanes& lanes) { return !lanes.empty(); }))
      warnings_.insert(TraceNote::trace_cut_short);
    return std::move(warnings_);
  }

 private:
  void set_special_registers(const TracedThreads& threads, const Lanes& all) {
    const Shape block = threads.block;
    const Grid grid = grid_for(threads.extent, block);
    const std::vector<Index>& points = threads.points;
    for (int axis = 0; axis < 3; ++axis) {
      const bool flat = axis >= threads.extent.rank;
      registers_.write(kThreadIndex + axis, all, flat,
                       [&](std::uint32_t lane) { return points[lane][axis] % block[axis]; });
      registers_.write(kBlockIndex + axis, all, flat,
                       [&](std::uint32_t lane) { return points[lane][axis] / block[axis]; });
      registers_.set(kBlockSize + axis, block[axis]);
      registers_.set(kGridSize + axis, grid[axis]);
    }
    registers_.write(kLaneId, all, false, [&](std::uint32_t lane) {
      const auto [x, y, z] = points[lane];
      return ((z % block.z * block.y + y % block.y) * block.x + x % block.x) % kWarpSize;
    });
    for (const auto& [x, y, z] : points) ranks_.push_back((z * threads.extent.y + y) * threads.extent.x + x);
  }

  bool must_stop() const {
    return spent_ > budget_ || registers_.bytes() > kMaxRegisterBytes || observer_->satisfied();
  }

  /// Each block of the loop once, with the loops inside it run to their ends.
  void run_members(int loop) {
    for (const int block : members_[loop + 1]) {
      spent_ += 1;
      const int own = program_->blocks[block].loop;
      if (!waiting_[block].empty() && !must_stop()) own == loop ? run_block(block) : run_loop(own);
      if (loop == kNone) release(program_->blocks[block].last_uses);
    }
  }

  void release(const std::vector<int>& dead) {
    for (const int number : dead) registers_.set(number, 0);
  }

  void run_trip(int loop) {
    const double before = std::exchange(frames_.back().steps, 0);
    const double lanes = weight_ * static_cast<double>(waiting_[program_->loops[loop].header].size());
    run_members(loop);
    Frame& frame = frames_.back();
    frame.steps /= lanes;
    frame.uneven = std::abs(frame.steps - before) > 1e-9 * before;
    ++frame.trip;
  }

  void run_loop(int number) {
    const Loop& loop = program_->loops[number];
    Lanes& lanes = waiting_[loop.header];
    const double start = spent_;
    // A loop that ends on its data has to be run to be known, so it may take much of what is left.
    const double patience = (budget_ - spent_) / (frames_.empty() ? 3 : 24);
    frames_.emplace_back();
    for (int trip = 0; !lanes.empty() && !must_stop() &&
                       (trip == 0 || (trip < kPlainTrips && spent_ - start < kPlainSteps * width_));
         ++trip)
      run_trip(number);
    for (std::int64_t skipped = 0; !lanes.empty() && !must_stop();) {
      TripForecast forecast = learn(number);
      if (!forecast.ready()) break;
      const bool patient = spent_ - start < patience;
      const std::int64_t most = forecast.most_spare_trips();
      if (most > kTripsBetweenForecasts && most < skipped && skipped - most <= kTripsBetweenForecasts) {
        // Skipping did not move the counter, though the trips were counted.
        warnings_.insert(TraceNote::counter_in_memory);
        send(loop.exit, std::exchange(lanes, {}));
      } else if (forecast.bounded() && !(forecast.has_other_exits() && patient)) {
        if (forecast.has_other_exits()) warnings_.insert(TraceNote::loop_runs_to_limit);
        skip_trips(number, forecast);
        skipped = most;
      } else if (patient) {
        for (int trip = 0; trip < 32 && !lanes.empty() && spent_ - start < patience; ++trip) run_trip(number);
      } else {
        warnings_.insert(TraceNote::loop_left);
        send(loop.exit, std::exchange(lanes, {}));
      }
    }
    frames_.pop_back();
  }

  TripForecast learn(int number) {
    const Lanes& lanes = waiting_[program_->loops[number].header];
    TripForecast forecast(*program_, program_->loops[number]);
    while (!lanes.empty() && !must_stop()) {
      spent_ += static_cast<double>(forecast.watched()) * (kStepOverhead + lanes.back());
      forecast.observe(registers_, lanes);
      if (forecast.ready()) break;
      run_trip(number);
    }
    return forecast;
  }

  /// Runs a few trips, each standing for a stretch of the rest. Where trips differ there are more.
  void skip_trips(int number, TripForecast& forecast) {
    const int header = program_->loops[number].header;
    Lanes& lanes = waiting_[header];
    const auto spare = [&](std::uint32_t lane) { return forecast.spare_trips(lane); };
    const std::int64_t most = forecast.most_spare_trips();
    const bool uneven = frames_.back().uneven && std::ranges::any_of(members_[number + 1], [&](int block) {
                          return program_->blocks[block].loop != number;
                        });
    const bool outermost = frames_.size() == 1;
    const bool apart = spare(std::ranges::min(lanes, {}, spare)) * 10 < most * 9;
    const bool varies =
        apart || frames_.back().uneven ||
        std::ranges::any_of(frames_.back().motions, [](const auto& own) { return own.second.wanders(); });
    const std::int64_t stages = varies ? (outermost ? 8 : 3) : (outermost ? 2 : 1);
    const std::int64_t stretch = ceil_div(most, stages);
    const double outer_weight = weight_;
    // Where inner loops grow or shrink, the trips at both ends of a stretch share its weight: the trapezoid
    // rule.
    double handed_on = 0;
    Lanes ending;
    for (std::int64_t stage = 0; (stage < stages || handed_on > 0) && !lanes.empty(); ++stage) {
      // Lanes with only their last trips left wait, so that those that stand for many are all at one trip.
      if (std::ranges::any_of(lanes, spare)) {
        std::ranges::remove_copy_if(lanes, std::back_inserter(ending), spare);
        std::erase_if(lanes, std::not_fn(spare));
      }
      const std::span<const std::uint32_t> fair(
          lanes.begin(),
          lanes.front() < fair_lanes_ ? std::ranges::lower_bound(lanes, fair_lanes_) : lanes.end());
      double skipped = 0;
      for (const std::uint32_t lane : fair) skipped += static_cast<double>(std::min(stretch, spare(lane)));
      const double received = std::exchange(handed_on, uneven ? skipped / 2 : 0);
      const auto width = static_cast<double>(fair.size());
      weight_ = outer_weight * (1 + (received + skipped - handed_on) / width);
      frames_.back().stands_for = 1 + std::llround(skipped / width);
      const std::int64_t longest = spare(std::ranges::max(lanes, {}, spare));
      run_trip(number);
      forecast.skip(stretch, lanes, registers_);
      frames_.back().trip += std::min(stretch, longest);
    }
    std::ranges::sort(ending);
    send(header, std::move(ending));
    weight_ = outer_weight;
    frames_.back().stands_for = 1;
    // What was computed from the counters catches up with them, before the next forecast looks at it.
    if (!lanes.empty()) run_trip(number);
  }

  void send(int block, Lanes lanes) {
    if (block == kNone) return registers_.retire(lanes.size());
    Lanes& waiting = waiting_[block];
    if (!waiting.empty()) {
      Lanes merged(waiting.size() + lanes.size());
      std::ranges::merge(waiting, lanes, merged.begin());
      lanes = std::move(merged);
    }
    waiting = std::move(lanes);
  }

  /// Those of `lanes` whose guard holds, and the others.
  std::pair<Lanes, Lanes> split_by_guard(const Step& step, const Lanes& lanes) const {
    const LaneReader guard(registers_[step.guard]);
    std::pair<Lanes, Lanes> parts;
    for (const std::uint32_t lane : lanes)
      (((guard[lane] & 1) != 0) != step.guard_negated ? parts.first : parts.second).push_back(lane);
    return parts;
  }

  void run_block(int number) {
    const BasicBlock& block = program_->blocks[number];
    Lanes lanes = std::exchange(waiting_[number], {});
    observer_->on_block(number, lanes, weight_);
    const auto width = static_cast<double>(lanes.size());
    spent_ += 2 * (kStepOverhead + width) + width_ * kObservingBlock + (block.end - block.first);
    for (Frame& frame : frames_) frame.steps += weight_ * width * (block.end - block.first);
    for (int index = block.first; index < block.end; ++index) {
      const Step& step = program_->steps[index];
      if (step.op == Op::branch || step.op == Op::exit) {
        if (step.guard == kNone) return send(block.taken, std::move(lanes));
        auto [leaving, staying] = split_by_guard(step, lanes);
        release(step.last_uses);
        send(block.taken, std::move(leaving));
        return send(block.next, std::move(staying));
      }
      if (step.warning && (step.needed || !step.warns_if_needed)) warnings_.insert(*step.warning);
      if (step.needed || step.is_access()) {
        if (must_stop()) return send(number, std::move(lanes));
        run_step(index, step.guard == kNone ? lanes : split_by_guard(step, lanes).first);
      }
      release(step.last_uses);
    }
    send(block.next, std::move(lanes));
  }

  void run_step(int index, const Lanes& lanes) {
    const Step& step = program_->steps[index];
    if (lanes.empty()) return;
    const double cost = step.is_access() ? (step.needed ? 10 : 4) : is_float(step.type) ? 3 : 1;
    spent_ += cost * (kStepOverhead + static_cast<double>(lanes.size()));
    if (!step.is_access()) {
      observer_->on_compute(index, lanes, registers_, weight_);
      return compute_step(step, lanes, registers_);
    }
    const std::map<int, Lanes> parts = memory_.split_by_region(step, lanes, registers_);
    if (parts.empty()) return run_access(index, lanes);
    for (const auto& [region, part] : parts) run_access(index, part);
  }

  void run_access(int index, const Lanes& lanes) {
    const Step& step = program_->steps[index];
    const int region = memory_.locate(step, lanes, registers_);
    const Space space = program_->memory[region].space;
    const auto differs = [&](std::uint32_t lane) {
      return memory_.offsets()[lane] != memory_.offsets()[lanes[0]];
    };
    if (space == Space::local && std::ranges::any_of(lanes, differs))
      observer_->on_local_scatter({index, region, &lanes, memory_.offsets(), weight_, {}});
    if ((space == Space::global && !step.repeats_load) || space == Space::shared ||
        (space == Space::constant && std::ranges::any_of(lanes, differs)))
      report(index, region, lanes);
    if (region == AddressSpace::kStray) warnings_.insert(TraceNote::stray_address);
    if (space == Space::shared && step.op == Op::atomic) memory_.fill_shared(encode(step.type, 1));
    if (!step.needed) return;
    if (space == Space::shared && step.op == Op::load) warnings_.insert(TraceNote::depends_on_shared);
    if (space == Space::local && step.op == Op::load && memory_.lacks_local_memory())
      warnings_.insert(TraceNote::depends_on_local);
    if (const Region& read = program_->memory[region]; step.op == Op::load && read.buffer != nullptr)
      observer_->on_data_use(read);
    memory_.transfer(step, lanes, ranks_, registers_);
  }

  void report(int index, int region, const Lanes& lanes) {
    spent_ += width_ * kObservingAccess;
    std::vector<Repeat> repeats;
    for (Frame& frame : frames_) {
      const std::optional<std::int64_t> step = frame.motions[index].see(frame.trip, lanes, memory_.offsets());
      if (frame.stands_for > 1) repeats.push_back({frame.stands_for, step});
    }
    observer_->on_access({index, region, &lanes, memory_.offsets(), weight_, repeats});
  }

  const Program* program_;
  Observer* observer_;
  double budget_;
  double width_;
  std::uint32_t fair_lanes_;
  Registers registers_;
  ThreadMemory memory_;
  std::vector<Lanes> waiting_;  ///< By block.
  /// By loop plus one: its own blocks, and its inner loops' headers.
  std::vector<std::vector<int>> members_;
  std::vector<std::uint64_t> ranks_;
  std::vector<Frame> frames_;
  std::set<Diagnostic> warnings_;
  double spent_ = 0;
  double weight_ = 1;
};

}  // namespace

std::set<Diagnostic> interpret(const Program& program, const TracedThreads& threads, double budget,
                               Observer& observer) {
  return Interpreter(program, threads, budget, observer).run();
}

}  // namespace ubench
