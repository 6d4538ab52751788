#pragma once  // Public interface.

// tune/: the measured, verified search and its worker.

#include "ubench/advise/stages.hpp"
#include "ubench/kernel/variant_offer.hpp"
#include "ubench/model/model.hpp"
#include "ubench/sweep/ranking.hpp"
#include "ubench/tune/search.hpp"

namespace ubench {

/// A shape that the best is compared with: the user's, or a baseline.
struct Rival {
  std::string name;
  Shape block;
  std::optional<double> time_us;  ///< Verified.
  std::string missing_reason;
  Settings settings{};
};

/// The shapes that were left out for one reason.
struct Rejection {
  std::string reason;
  std::vector<Shape> shapes;  ///< Ascending.
  std::string detail;         ///< Of the first, if its output was wrong.
  Code code = Code::other;
  Settings settings{};  ///< Of the first.
};

struct TuneResult {
  Sweep sweep;  ///< Of the one kernel. Its slower shapes may be unverified.
  RankedShape best;
  std::vector<RankedShape> ranking;  ///< The leaders, or the job's blocks if it names any. All are verified.
  std::vector<Shape> ties;           ///< Fastest first, without the best. Verified too.
  std::vector<Rival> rivals;
  std::vector<Rejection> rejections;
  Shape reference;
  std::vector<BufferUse> buffers;
  Pace pace;
  std::size_t legal_shapes = 0;
  std::size_t verified_shapes = 0;  ///< Of the timed ones.
  int restarts = 0;
  std::vector<std::string> warnings;
  std::string guide;  ///< The model that guided the search, for the caller to name. Empty if none did.
  std::vector<Config> tied_configs{};   ///< `ties`, with each one's settings.
  std::vector<std::string> findings{};  ///< What was taken to be right, and whether anything else is.
  bool keeps_reference = false;         ///< The best is the user's own launch.
  std::string reason{};                 ///< Why the best wins, for the caller to fill from `why_it_wins`.
  std::string name{};                   ///< The kernel's, with the template arguments of the best.
  std::size_t refuted_shapes = 0;       ///< That were proved, and that the GPU found wrong.
  std::optional<VariantOffer> variant{};
  std::vector<Refusal> refused_variants{};   ///< That gave another result than the reference.
  std::string variant_obstacle{};            ///< Why some or all were not tried.
  BuiltKernel code{};                        ///< The best's.
  bool ran_out_of_time = false;              ///< Before any variant was tried.
  std::optional<StageCheck> stages{};        ///< For the caller to add, from an Explanation.
  std::vector<RankedShape> tied_launches{};  ///< `tied_configs`, with their times.
  /// Faster than the best and with equal output, but not proved. Empty if the job accepts such launches.
  std::vector<RankedShape> worth_tuning{};
  std::shared_ptr<const Problem> problem{};
  std::map<Config, LaunchVerdict> verdicts{};  ///< Of every launch that is named above.

  LaunchVerdict verdict(const Config& config) const {
    const auto found = verdicts.find(config);
    return found == verdicts.end() ? LaunchVerdict{} : found->second;
  }
};

using TuneProgress = std::function<void(std::string_view stage, double fraction_done)>;

/// Compiles the job's kernel while a worker starts, searches, and verifies what it reports. `search` is
/// called for the proved launches, and again for any others. Throws the errors of base/error.hpp.
TuneResult tune(
    const KernelJob& job, const SweepOptions& options, const RigFactory& make_rig, const Search& search,
    const TuneProgress& progress = [](auto, auto) {});

/// How variants are searched, where the job asks for them.
struct VariantGuide {
  std::function<Model(const DeviceInfo&)> model;
  std::size_t most_timings = 32;
};

/// `tune`, and then a search of the job's variants. The rigs must be able to `add` their code.
TuneResult tune_with_variants(
    const KernelJob& job, const SweepOptions& options, const RigFactory& make_rig, const Search& search,
    const VariantGuide& guide, const TuneProgress& progress = [](auto, auto) {});

/// Commonest first.
std::vector<Rejection> group_by_reason(std::span<const Refusal> refused);

}  // namespace ubench
