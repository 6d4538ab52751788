#include "ubench/capture/program/tune_program.hpp"

#include "ubench/base/stopwatch.hpp"
#include "ubench/messages/obstacle.hpp"

namespace ubench {
namespace {

/// The part of the budget that is split evenly, since every kernel has to be loaded and traced. The rest is
/// split by the kernels' shares of GPU time.
constexpr double kEvenShare = 0.6;
/// The fraction of its budget that a kernel keeps when those before it have overrun theirs.
constexpr double kLeastPart = 0.8;

double saved_share_of(const TunedProgram& program) {
  double saved = 0;
  for (const TunedKernel& tuned : program.kernels) saved += tuned.saved_share();
  return saved;
}

}  // namespace

Plan TunedProgram::plan() const {
  Plan found{.changes_graphs = !profile.edits_graphs};
  for (const TunedKernel& tuned : kernels) {
    if (tuned.better) found.entries.push_back(tuned.better->entry);
  }
  return found;
}

double TunedProgram::kernel_gain() const { return 1 / (1 - saved_share_of(*this)); }

double TunedProgram::run_gain() const {
  // Streams and processes overlap, so their kernels can add up to more than the run.
  const double busy = profile.gpu_time_us * 1e-6 / std::max(profile.own_s(), 1e-9);
  return 1 / (1 - saved_share_of(*this) * std::min(busy, 1.0));
}

bool TunedProgram::pays_for_apply() const { return profile.own_s() * (1 - 1 / run_gain()) > kApplyStartS; }

TunedProgram tune_program(ProgramProfile profile, const ProgramTuneOptions& options) {
  const Stopwatch watch;
  TunedProgram program{std::move(profile)};
  for (const KernelShare& kernel : program.profile.kernels) {
    TunedKernel& tuned = program.kernels.emplace_back(TunedKernel{kernel});
    if (!kernel.group.obstacle.empty()) tuned.obstacle = {Code::other, kernel.group.obstacle};
    if (!tuned.obstacle && kernel.group.is_estimated && program.profile.edits_graphs)
      tuned.obstacle = Obstacle::graphs_are_edited;
  }
  std::vector<TunedKernel*> queue;
  double shares = 1e-9;
  for (TunedKernel& tuned : program.kernels) {
    if (!tuned.obstacle) shares += queue.emplace_back(&tuned)->kernel.share;
  }
  // Minor kernels go first, since they seldom use all their time. With a budget, which may run out, they go
  // last.
  if (!options.budget_s) std::ranges::reverse(queue);
  const auto count = static_cast<double>(queue.size());
  const double total_s = options.budget_s.value_or(kKernelBudgetS * count);
  for (double done = 0, weight_left = 1; TunedKernel * tuned : queue) {
    options.progress(tuned->kernel.name, done++ / count);
    const double weight = kEvenShare / count + (1 - kEvenShare) * tuned->kernel.share / shares;
    const double left_s = total_s - watch.seconds();
    if (options.budget_s && left_s <= 0) {
      tuned->obstacle = Obstacle::out_of_time;
    } else {
      *tuned =
          tune_kernel(tuned->kernel, options, weight * std::max(left_s / weight_left, kLeastPart * total_s));
    }
    weight_left -= weight;
  }
  program.wall_s = watch.seconds();
  return program;
}

}  // namespace ubench
