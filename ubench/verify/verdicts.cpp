#include "ubench/verify/verdicts.hpp"

#include <fmt/core.h>

#include <numeric>

#include "ubench/base/error.hpp"
#include "ubench/base/parallel.hpp"
#include "ubench/verify/checker.hpp"

namespace ubench {
namespace {

/// In operations on single lanes: about a second on two cores. Counting them, not seconds, makes verdicts
/// repeat.
constexpr double kCheckingBudget = 3.5e8;
/// For each compilation, which takes longer than this, and for each block that the user asks about.
constexpr double kFurtherBudget = 1.5e8;
constexpr double kProvingBudget = 3e8;
constexpr std::size_t kLargestBatch = 32;

class Judge {
 public:
  explicit Judge(Problem& problem)
      : problem_(&problem),
        reference_(problem.judged_by()),
        checker_(problem, reference_, !problem.assumed_reference) {}

  void run(const DeviceLimits& limits, std::span<const Config> extra) {
    asked_.insert(extra.begin(), extra.end());
    std::set<Config> all = asked_;
    all.insert(problem_->space.begin(), problem_->space.end());
    all.insert(reference_);
    open_ = split_launchable(limits, *problem_, std::vector(all.begin(), all.end())).legal;
    checker_.find_edges(open_);
    report_reference();
    const bool needs_no_reference = problem_->assumed_reference && checker_.serves_any_block();
    if (!needs_no_reference && std::erase(open_, reference_) > 0) record(reference_, std::nullopt);
    order_by_promise();
    prove();
    run_blocks_of_the_rest();
    if (needs_no_reference) problem_->assumed_reference.reset();
    sort_verdicts();
  }

  void revise(std::span<const Config> configs) {
    std::vector<Judgement> found(configs.size());
    parallel_for(configs.size(),
                 [&](std::size_t at) { found[at] = checker_.run(configs[at], kFurtherBudget); });
    for (std::size_t at = 0; const Config& config : configs) {
      std::erase_if(problem_->unknown, [&](const Refusal& open) { return config_of(open) == config; });
      record(config, found[at++].cause);
    }
    sort_verdicts();
  }

 private:
  void sort_verdicts() {
    std::ranges::sort(problem_->unknown, {}, config_of);
    std::ranges::sort(problem_->refused, {}, config_of);
  }

  void report_reference() const {
    const std::string name = to_string(reference_, problem_->kernel().block_rank());
    for (const auto& [fault, bytes] : checker_.faults()) {
      const bool is_fatal = fault.code == Code::traps || fault.code == Code::barrier_count;
      if (is_fatal)
        throw InputError(fmt::format(
            "at the block {}, {}. Check the arguments{}", name, to_string(fault),
            problem_->assumed_reference ? ", and give the block that you ship with --reference" : ""));
      if (fault.code == Code::wrote_outside || fault.code == Code::reads_outside) {
        problem_->warnings.emplace_back(Code::reference_overruns, name, to_string(fault), bytes);
      } else if (fault.code == Code::races || fault.code == Code::reads_unwritten ||
                 fault.code == Code::misaligned) {
        problem_->warnings.emplace_back(Code::reference_has_fault, name, to_string(fault));
      }
    }
  }

  /// What was asked about, then round blocks, and in each class those whose windows are smallest.
  void order_by_promise() {
    if (checker_.serves_any_block()) return;
    const auto promise = [&](const Config& config) {
      const Shape block = config.block;
      const int kind = asked_.contains(config)    ? 0
                       : !is_warp_multiple(block) ? (is_power_of_two(block) ? 3 : 4)
                       : is_power_of_two(block)   ? 1
                                                  : 2;
      double window = 1;
      for (const GridAxis& axis : problem_->layout.axes)
        window *= static_cast<double>(std::lcm(axis.span(config), axis.span(reference_)));
      return std::tuple(kind, window, distance(block, reference_.block));
    };
    std::vector<std::pair<decltype(promise(reference_)), Config>> keyed;
    keyed.reserve(open_.size());
    for (const Config& config : open_) keyed.emplace_back(promise(config), config);
    std::ranges::sort(keyed);
    std::ranges::transform(keyed, open_.begin(), [](const auto& entry) { return entry.second; });
  }

  void record(const Config& config, const std::optional<Diagnostic>& cause) {
    if (!cause) {
      const Extent largest{1 << 15, 1 << 15, 1 << 15};
      problem_->proved[config] = std::make_shared<Proof>(
          Proof{.largest_extent = checker_.serves_any_block() ? std::optional(largest) : std::nullopt});
      return;
    }
    if (cause != last_cause_) last_text_ = to_string(*(last_cause_ = cause));
    (gives_wrong_results(cause->code) ? problem_->refused : problem_->unknown)
        .push_back({config.block, last_text_, config.settings, cause->code});
  }

  void prove() {
    constexpr std::size_t kBatch = 1024;
    std::vector<Config> rest;
    double spent = 0;
    for (std::size_t first = 0; first < open_.size(); first += kBatch) {
      const auto batch = std::span(open_).subspan(first, std::min(kBatch, open_.size() - first));
      std::vector<std::optional<Judgement>> found(batch.size());
      if (spent < kProvingBudget)
        parallel_for(batch.size(), [&](std::size_t at) { found[at] = checker_.prove(batch[at]); });
      for (std::size_t at = 0; const std::optional<Judgement>& judgement : found) {
        spent += judgement ? judgement->cost : 0;
        judgement ? record(batch[at], judgement->cause) : rest.push_back(batch[at]);
        ++at;
      }
    }
    open_ = std::move(rest);
  }

  void run_blocks_of_the_rest() {
    double left = kCheckingBudget + kFurtherBudget * static_cast<double>(problem_->builds.size());
    std::size_t size = 2;
    for (std::span<const Config> rest = open_; !rest.empty();) {
      const auto batch = rest.first(std::min(size, rest.size()));
      rest = rest.subspan(batch.size());
      const double each = std::min(kCheckingBudget / 3,
                                   std::max(left, 0.0) / static_cast<double>(std::max<std::size_t>(size, 3)));
      std::vector<Judgement> found(batch.size(), {Code::not_checked});
      parallel_for(batch.size(), [&](std::size_t at) {
        const bool is_asked = std::ranges::count(problem_->asked, batch[at].block) > 0;
        if (is_asked || left > kCheckingBudget / 50)
          found[at] = checker_.run(batch[at], is_asked ? std::max(each, kFurtherBudget) : each);
      });
      double dearest = 1;
      for (std::size_t at = 0; const Judgement& judgement : found) {
        record(batch[at++], judgement.cause);
        left -= judgement.cost;
        dearest = std::max(dearest, judgement.cost);
      }
      size = static_cast<std::size_t>(
          std::clamp(left / dearest / 8, 2.0, static_cast<double>(std::min(2 * size, kLargestBatch))));
    }
  }

  Problem* problem_;
  Config reference_;
  std::set<Config> asked_;
  Checker checker_;
  std::vector<Config> open_;
  std::optional<Diagnostic> last_cause_;
  std::string last_text_;
};

}  // namespace

void give_verdicts(Problem& problem, const DeviceLimits& limits, std::span<const Config> extra) {
  Judge(problem).run(limits, extra);
}

void revise_verdicts(Problem& problem, std::span<const Config> configs) { Judge(problem).revise(configs); }

}  // namespace ubench
