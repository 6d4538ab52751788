#include "ubench/verify/proof/prover.hpp"

#include "ubench/messages/refusal.hpp"
#include "ubench/verify/proof/families.hpp"

namespace ubench::symbolic {
namespace {

// In terms, of which one or two million are made in a second.
constexpr std::size_t kWorkForFamilies = 3'000'000;
constexpr std::size_t kWorkForSingleBlocks = 2'000'000;
/// Blocks with a partial warp are seldom the fastest, so they are tried only while little is spent.
constexpr std::size_t kWorkForOddBlocks = 300'000;
/// If one block takes more, too few others could follow it.
constexpr std::size_t kWorkForOneBlock = 400'000;
constexpr std::size_t kWorkForOneRun = 1'500'000;
/// A method that has failed on this many of the likeliest blocks in a row will not succeed on odder ones.
constexpr int kMostFailures = 12;
/// An unrolled loop that strides looks this many grids ahead, at most.
constexpr std::int64_t kGridsAhead = 8;

/// How much is assumed of the sizes. Proofs that assume less are tried first.
struct Level {
  SizeRanges sizes;
  std::optional<ExtentRange> extents;

  Index growth() const {
    if (!extents) return {1, 1, 1};
    return {extents->largest.x / extents->given.x, extents->largest.y / extents->given.y,
            extents->largest.z / extents->given.z};
  }
};

/// For launches that are run one block shape at a time.
struct Method {
  bool runs_block = false;   ///< What threads exchange is followed.
  bool has_numbers = false;  ///< The block's sides are numbers, and not symbols.
};

using Members = std::vector<Candidate*>;
using Forms = std::vector<std::unique_ptr<StudiedForm>>;

class Prover {
 public:
  Prover(const Problem& problem, std::span<const Config> configs, ProofEffort effort)
      : problem_(&problem), solver_(terms_), effort_(effort) {
    for (const auto& [position, spec] : problem.kernel().rule.arguments) follow_launch_.insert(position);
    const bool has_scalars = std::ranges::any_of(follow_launch_, [&](std::size_t at) {
      return std::holds_alternative<Value>(problem.kernel().arguments.at(at));
    });
    has_one_code_ = problem.builds.empty() && !has_scalars;
    shipped_ = candidate_for(problem.judged_by());
    for (const Config& config : configs) candidates_.push_back(candidate_for(config));
  }

  ProofResults run() {
    if (attempt(open(), [&] { survey(); })) {
      std::vector<Scheme> schemes = likely_schemes(*problem_, shipped_);
      const ExtentRange extents = extent_range(*problem_);
      const std::int64_t growth = std::ranges::max(Level{{}, extents}.growth());
      const std::vector<Level> levels{
          {{}, extents}, {size_ranges(sizes_, growth), extents}, {size_ranges(sizes_, std::nullopt)}};
      // A loop that strides over the grid could overflow unless its bound has a range.
      const bool needs_ranges =
          !sizes_.empty() && std::ranges::any_of(problem_->layout.axes, &GridAxis::reads_size);
      for (const Level& level : std::span(levels).subspan(needs_ranges ? 1 : 0))
        prove_families(level, schemes);
      if (!has_family_form_ || uses_warps_) prove_single_blocks(levels.back(), schemes);
      for (const Level& level : std::span(levels).subspan(1)) prove_race_freedom(level);
    }
    for (Candidate& candidate : candidates_) results_.outcomes.push_back(std::move(candidate.outcome));
    return std::move(results_);
  }

 private:
  Candidate candidate_for(const Config& config) const {
    const Launch launch = resolve(*problem_, config);
    return {config, launch.grid, problem_->layout.unfolded(launch.grid, config), launch.shared_bytes};
  }

  Members open() {
    Members members;
    for (Candidate& candidate : candidates_) {
      if (candidate.is_open()) members.push_back(&candidate);
    }
    return members;
  }

  /// A cause that a form shows is closer to the truth than one that stopped a form from being made.
  static void note(Candidate& candidate, Outcome outcome) {
    const auto closeness = [](const Outcome& some) {
      const auto* cause = std::get_if<Diagnostic>(&some);
      if (cause == nullptr) return 4;
      if (is_between(cause->code, Unproved::extra_threads_work, Unproved::items_may_conflict)) return 3;
      return cause->code == Unproved::not_checked ? 0 : cause->code == Unproved::follows_launch ? 1 : 2;
    };
    if (candidate.is_open() && closeness(outcome) >= closeness(candidate.outcome))
      candidate.outcome = std::move(outcome);
  }

  /// Returns whether it ran to its end. If not, the members get the cause.
  template <class Try>
  bool attempt(const Members& members, const Try& prove) {
    terms_.limit_work(terms_.work() + kWorkForOneRun);
    try {
      prove();
      return true;
    } catch (const NotProved& failure) {
      for (Candidate* member : members) note(*member, failure.cause);
      return false;
    }
  }

  std::shared_ptr<const FamilyRun> run_family(const Candidate& sample, const Level& level, Family family,
                                              const BlockSetting* block = nullptr) {
    const Kernel& kernel = *problem_->kernel_at(sample.config);
    std::shared_ptr<const KernelInfo>& code = codes_[&kernel];
    if (!code) code = kernel_info(kernel.ptx, kernel.entry, kernel.name);
    HostValues host(terms_, code->function(),
                    memory_image(arguments_at(kernel, sample.config), kernel.symbols), follow_launch_,
                    level.sizes);
    return std::make_shared<FamilyRun>(terms_, solver_, *code, std::move(host), std::move(family), block);
  }

  std::shared_ptr<const FamilyRun> run_shipped_alone(const Level& level) {
    Candidate launched = shipped_;
    launched.grid = launched.launched;
    return run_family(
        shipped_, level,
        family_of(scheme_of_one_launch(), shipped_.config.block, std::array{&launched}, level.growth()));
  }

  void survey() {
    const std::shared_ptr<const FamilyRun> run = run_shipped_alone({});
    sizes_ = find_sizes(terms_, *run);
    uses_shared_ = run->summary.uses_shared;
    uses_warps_ = run->summary.uses_warps;
    for (const Event& event : run->summary.events) {
      if (const auto base = event.writes() ? run->host.base_of(event.address) : std::nullopt)
        written_.insert(*base);
    }
  }

  /// Calls `use` with each form that the run has, while it returns true.
  template <class Use>
  void for_each_form(const std::shared_ptr<const FamilyRun>& run, const Config& sample, Reading simplest,
                     const Members& members, const Use& use) {
    const auto tilings = likely_tiles(problem_->layout, run->family.scheme, sample);
    std::vector<std::pair<Reading, std::vector<std::int64_t>>> ways{{simplest, tilings[0]}};
    for (const auto& tiles : tilings) ways.emplace_back(Reading::by_item, tiles);
    bool goes_on = true;
    for (auto way = ways.begin(); way != ways.end() && goes_on; ++way)
      attempt(members, [&] {
        goes_on = use(std::make_unique<StudiedForm>(terms_, solver_, run, way->first, way->second));
      });
  }

  void prove_families(const Level& level, std::vector<Scheme>& schemes) {
    if (!has_one_code_ || uses_shared_ || (problem_->layout.is_folded && level.extents)) return;
    const std::optional<Shape> warp = warp_of(shipped_.config.block);
    for (const Scheme& scheme : std::vector(schemes)) {
      const std::size_t before = open().size();
      has_family_form_ = false;
      if (!uses_warps_) prove_family(level, scheme, Shape{});
      if (warp && !has_family_form_) prove_family(level, scheme, *warp);
      if (open().size() + 1 >= before && (!has_family_form_ || schemes.size() > 1)) continue;
      schemes = {scheme};
      break;
    }
  }

  void prove_family(const Level& level, const Scheme& scheme, Shape unit) {
    Members members = open();
    std::erase_if(
        members, [&](const Candidate* one) { return unit != Shape{} && warp_of(one->config.block) != unit; });
    const bool needs_small_grids = std::ranges::any_of(problem_->layout.axes, &GridAxis::may_stride);
    for (const bool is_second : {false, true}) {
      if (members.empty() || terms_.work() > kWorkForFamilies) return;
      members.push_back(&shipped_);
      attempt(members,
              [&] { prove_members(level, family_of(scheme, unit, members, level.growth()), members); });
      // A loop's index may overflow in the largest grids, and not in the others.
      Wide room = INT32_MAX;
      for (const auto& [field, range] : level.sizes) room = std::min(room, INT32_MAX - range.high);
      const auto is_large = [&](const Candidate* one) {
        return Wide{one->grid.x} * one->config.block.threads() * level.growth()[0] > room / kGridsAhead;
      };
      if (is_second || !needs_small_grids || std::erase_if(members, is_large) == 0) return;
      std::erase_if(members, [&](const Candidate* one) { return one == &shipped_ || !one->is_open(); });
    }
  }

  /// Finds what the code divides a folded grid by, and keeps the members whose grids have rows of that
  /// length.
  void fold(const Level& level, Family& family, Members& members) {
    Family flat = family;
    flat.largest_grid.x *= flat.largest_grid.y;
    flat.most_threads[0] *= flat.largest_grid.y;
    const std::shared_ptr<const FamilyRun> run = run_family(shipped_, level, flat);
    std::vector<Term> roots;
    for (const Event& event : run->summary.events) roots.insert(roots.end(), {event.address, event.path});
    terms_.visit(roots, trait::kBlock, [&](Term term) {
      const Node& node = terms_[term];
      if (node.kind == Kind::quotient && node.operands[0] == run->launch.block_index[0])
        family.columns = node.operands[1];
      return !family.columns;
    });
    const auto has_other_rows = [&](const Candidate* one) {
      Term columns = *family.columns;
      for (const auto& [symbol, value] : run->launch.values_at(terms_, one->config.block))
        columns = terms_.substituted(columns, symbol, terms_.constant(value));
      return terms_[columns].range != Range{one->grid.x, one->grid.x} ||
             one->launched != Grid{one->grid.x * one->grid.y, 1, 1};
    };
    if (!family.columns || has_other_rows(&shipped_)) not_followed("how the grid is folded");
    std::erase_if(members, has_other_rows);
  }

  /// Without a reference, the extent says which threads a launch must have, if any block can have them.
  bool follows_extent_alone(const StudiedForm& form) const {
    const Family& family = form.run().family;
    const auto is_usual = [&](const Dimension& one) {
      return one.axes == one.sides || one.threads(family.largest) * one.blocks(family.largest_grid) == 1;
    };
    return problem_->assumed_reference && problem_->kernel().rule.grid.empty() && family.unit == Shape{} &&
           form.form().counts == 0 && std::ranges::max(form.form().tiles) == 1 &&
           std::ranges::all_of(family.scheme, is_usual);
  }

  /// The items that a launch must have: those of the extent if that needs no reference, else the reference's.
  Counts needed_items(StudiedForm& form, const Level& level) {
    Counts shipped = form.counts_of(shipped_.grid, shipped_.config.block);
    if (!effort_.seeks_race_freedom || uses_warps_) return shipped;
    const auto is_race_free = [&](const Counts& counts) {
      const auto found =
          LaunchComparison(form, shipped_.config.block, counts, form, level.extents).race_freedom();
      if (!results_.race_freedom) results_.race_freedom = found;
      return found != nullptr;
    };
    Counts in_extent = shipped;
    for (std::size_t at = 0; at < shipped.size(); ++at) {
      const std::vector<int>& axes = form.run().family.scheme[at].axes;
      if (axes.size() == 1) in_extent[at] = std::min(shipped[at], problem_->kernel().extent[axes[0]]);
    }
    if (follows_extent_alone(form) && is_race_free(in_extent)) {
      results_.needs_reference = false;
      return in_extent;
    }
    if (!results_.race_freedom) is_race_free(shipped);
    return shipped;
  }

  void judge_members(LaunchComparison& comparison, const Members& members) {
    for (Candidate* member : members) {
      if (member->is_open() && member != &shipped_)
        note(*member, comparison.judge(member->grid, member->config.block));
    }
  }

  /// Returns whether another form might prove more, which it can only on the count of threads.
  bool judge_family(const Level& level, StudiedForm& form, const Members& members) {
    has_family_form_ = has_family_form_ || form.form().counts == 0;
    results_.strided_items = std::max(results_.strided_items, form.strided_items());
    LaunchComparison comparison(form, shipped_.config.block, needed_items(form, level), form, level.extents);
    judge_members(comparison, members);
    return std::ranges::any_of(members, [&](const Candidate* one) {
      const auto* cause = std::get_if<Diagnostic>(&one->outcome);
      return one != &shipped_ && cause != nullptr && cause->code != Unproved::splits_warps;
    });
  }

  void prove_members(const Level& level, Family family, Members members) {
    if (problem_->layout.is_folded) fold(level, family, members);
    for_each_form(run_family(shipped_, level, std::move(family)), shipped_.config, Reading::verbatim, members,
                  [&](std::unique_ptr<StudiedForm> form) { return judge_family(level, *form, members); });
  }

  std::shared_ptr<const FamilyRun> run_single_block(const Level& level, const Scheme& scheme, Method method,
                                                    const Members& all, const Candidate& sample) {
    const Shape block = sample.config.block;
    Family family = family_of(scheme, warp_of(block).value_or(Shape{}), all, {1, 1, 1});
    if (method.has_numbers) family = family_of_block(std::move(family), block);
    if (!method.has_numbers && block.x % kWarpSize != 0) family.unit = {};
    terms_.limit_work(terms_.work() + kWorkForOneBlock);
    const BlockSetting setting{block, sample.shared_bytes, written_};
    return run_family(sample, level, std::move(family), method.runs_block ? &setting : nullptr);
  }

  void judge_single_block(const Level& level, const Scheme& scheme, Method method, const Members& all,
                          const Members& own, const Forms& shipped) {
    const auto judge_form = [&](std::unique_ptr<StudiedForm> form) {
      for (const std::unique_ptr<StudiedForm>& other : shipped) {
        if (other->reading() != form->reading()) continue;
        LaunchComparison comparison(*other, shipped_.config.block,
                                    other->counts_of(shipped_.grid, shipped_.config.block), *form,
                                    std::nullopt);
        judge_members(comparison, own);
      }
      return std::ranges::any_of(own, &Candidate::is_open);
    };
    for_each_form(run_single_block(level, scheme, method, all, *own.front()), own.front()->config,
                  Reading::by_thread, own, judge_form);
  }

  /// The open candidates, with those that differ only in their grid together.
  std::vector<Members> by_block() {
    std::vector<Members> groups;
    std::map<std::pair<Config, std::int64_t>, std::size_t> places;
    for (Candidate* one : open()) {
      const Config key = has_one_code_ && follow_launch_.empty() ? Config(one->config.block) : one->config;
      const std::size_t place = places.try_emplace({key, one->shared_bytes}, groups.size()).first->second;
      if (place == groups.size()) groups.emplace_back();
      groups[place].push_back(one);
    }
    return groups;
  }

  /// Returns whether to try no further method: another block was proved, or the shipped one takes too long.
  bool prove_by(const Level& level, const Scheme& scheme, Method method, std::size_t most_work) {
    Members all = open();
    if (all.empty()) return false;
    all.push_back(&shipped_);
    Forms shipped;
    shipped_.outcome = Diagnostic(Unproved::not_checked);
    attempt(all, [&] {
      for_each_form(run_single_block(level, scheme, method, all, shipped_), shipped_.config,
                    Reading::by_thread, all, [&](std::unique_ptr<StudiedForm> form) {
                      shipped.push_back(std::move(form));
                      return true;
                    });
    });
    const auto* obstacle = std::get_if<Diagnostic>(&shipped_.outcome);
    if (shipped.empty() && obstacle != nullptr && obstacle->code == Unproved::too_long_to_check) return true;
    bool has_proved = false;
    int failures = 0;
    const bool scheme_follows_block = std::ranges::any_of(
        scheme, [](const Dimension& one) { return !one.axes.empty() && !one.sides.empty(); });
    for (const Members& own : shipped.empty() ? std::vector<Members>{} : by_block()) {
      const bool is_asked = own.front() < candidates_.data() + effort_.asked;
      const Shape block = own.front()->config.block;
      const std::size_t reserved =
          is_warp_multiple(block) || is_power_of_two(block) ? 0 : kWorkForSingleBlocks - kWorkForOddBlocks;
      if (!is_asked && (terms_.work() + reserved > most_work || failures >= kMostFailures)) continue;
      attempt(own, [&] { judge_single_block(level, scheme, method, all, own, shipped); });
      const bool is_proved = !std::ranges::all_of(own, &Candidate::is_open);
      has_proved = has_proved || (is_proved && own.front()->config.block != shipped_.config.block);
      const auto* cause = std::get_if<Diagnostic>(&own.front()->outcome);
      const bool is_for_edges =
          !is_proved &&
          is_between(cause->code, Unproved::extra_threads_work, Unproved::missing_threads_work) &&
          scheme_follows_block;
      failures = is_proved ? 0 : failures + (is_for_edges ? 0 : 1);
    }
    return has_proved;
  }

  void prove_single_blocks(const Level& level, std::span<const Scheme> schemes) {
    if (problem_->layout.is_folded) return;
    std::vector<Method> methods;
    if (!uses_shared_) methods.push_back({false, true});
    if ((uses_shared_ || uses_warps_) && has_one_code_) methods.insert(methods.begin(), {true, false});
    if (uses_shared_ || uses_warps_) methods.push_back({true, true});
    // Blocks with other warps compute the same only in a reduction over the block or the grid.
    if (has_family_form_) methods.resize(1);
    const std::size_t most_work = terms_.work() + kWorkForSingleBlocks;
    for (const Scheme& scheme : schemes) {
      for (const Method method : methods) {
        if (terms_.work() > most_work + (effort_.asked > 0 ? kWorkForSingleBlocks : 0) ||
            prove_by(level, scheme, method, most_work))
          return;
      }
    }
  }

  void prove_race_freedom(const Level& level) {
    if (uses_shared_ || uses_warps_ || results_.race_freedom || !effort_.seeks_race_freedom) return;
    attempt({}, [&] {
      StudiedForm form(terms_, solver_, run_shipped_alone(level), Reading::verbatim,
                       std::vector<std::int64_t>(kMostDimensions, 1));
      const Shape block = shipped_.config.block;
      results_.race_freedom =
          LaunchComparison(form, block, form.counts_of(shipped_.launched, block), form, level.extents)
              .race_freedom();
    });
  }

  const Problem* problem_;
  Terms terms_;
  Solver solver_;
  ProofEffort effort_;
  std::set<std::size_t> follow_launch_;
  bool has_one_code_ = false;
  Candidate shipped_;
  std::vector<Candidate> candidates_;
  std::map<const Kernel*, std::shared_ptr<const KernelInfo>> codes_;

  std::map<ArgumentField, Wide> sizes_;
  std::set<Term> written_;
  bool uses_shared_ = false;
  bool uses_warps_ = false;
  bool has_family_form_ = false;  ///< A thread's work follows from its index, in all of a family.
  ProofResults results_;
};

}  // namespace
}  // namespace ubench::symbolic

namespace ubench {

ProofResults prove_launches(const Problem& problem, std::span<const Config> configs, ProofEffort effort) {
  return symbolic::Prover(problem, configs, effort).run();
}

}  // namespace ubench
