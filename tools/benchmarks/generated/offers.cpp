#include "tools/benchmarks/generated/offers.hpp"

#include "ubench/base/error.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/capture/capture_file.hpp"
#include "ubench/capture/capture_job.hpp"
#include "ubench/kernel/job_launch.hpp"
#include "ubench/kernel/variant_space.hpp"
#include "ubench/model/bundled.hpp"
#include "ubench/verify/judged_problem.hpp"

namespace ubench::generated {
namespace {

constexpr std::size_t kBlocksJudged = 12;
/// Remapped launches mostly share their code, so several cost little more than one.
constexpr std::size_t kRemapsRun = 3;
/// A block of these may have 128 registers a thread, which no generated kernel needs.
constexpr int kMostThreads = 512;

/// Half and twice the shipped one along each axis, and then odd, small and large ones.
std::set<Shape> blocks_to_judge(Shape shipped, Dice& dice) {
  const int rank = rank_of(shipped);
  std::set<Shape> blocks{shipped};
  for (int axis = 0; axis < rank; ++axis) {
    for (const int side : {ceil_div(shipped[axis], 2), shipped[axis] * 2}) {
      blocks.insert(
          {axis == 0 ? side : shipped.x, axis == 1 ? side : shipped.y, axis == 2 ? side : shipped.z});
    }
  }
  while (blocks.size() < kBlocksJudged) {
    const Shape block =
        rank == 1
            ? Shape{dice.one_of({1, 7, 16, 31, 32, 33, 48, 63, 64, 96, 100, 128, 160, 192, 256, 384, 512})}
            : Shape{dice.one_of({1, 3, 4, 8, 12, 16, 31, 32, 33, 64}), dice.one_of({1, 2, 3, 4, 5, 8, 16}),
                    rank == 3 ? dice.one_of({1, 2, 3, 4}) : 1};
    if (block.threads() <= kMostThreads) blocks.insert(block);
  }
  return blocks;
}

template <class T>
void keep_some(std::vector<T>& all, std::size_t most, Dice& dice) {
  while (all.size() > most) all.erase(all.begin() + dice.word() % all.size());
}

/// The proved ones, but for those that differ only in unused shared memory.
std::vector<Config> proved_variants(VariantSpace& space, const Config& config, bool are_remapped,
                                    Transforms transforms = kScheduleTransforms) {
  std::vector<Config> variants = space.variants_of(config, transforms);
  std::erase_if(variants, [&](const Config& some) {
    const Variant& variant = some.settings.variant;
    return variant.code().empty() || variant.extra_shared_bytes > 0 ||
           variant.remap.has_value() != are_remapped || !space.verdict(some).is_proved();
  });
  return variants;
}

/// Some with one change to a launch, and now and then one with a second. Each code costs a run of ptxas.
void add_variants(std::vector<Offer>& offers, VariantSpace& space, const Config& base, bool are_remapped,
                  Dice& dice) {
  const auto add_some = [&](const Config& from, std::size_t most, Transforms transforms) {
    std::vector<Config> choices = proved_variants(space, from, are_remapped, transforms);
    keep_some(choices, most, dice);
    choices = space.build(choices);
    for (const Config& config : choices)
      offers.push_back({config, space.verdict(config).proof, *space.built(config)});
    return choices;
  };
  const std::vector<Config> added = add_some(base, are_remapped ? kRemapsRun : 1, kScheduleTransforms);
  if (!added.empty() && dice.chance(20)) add_some(added.front(), 1, kScheduleTransforms);
  // The other transforms pile up, on the launch or on its variant.
  Config from = !added.empty() && (are_remapped || dice.chance(50)) ? added.front() : base;
  for (const Transform* transform : {&kSpecialise, &kAlternate, &kStream, &kPrefetch, &kOverlap}) {
    if (!dice.chance(transform == &kSpecialise ? 70 : 15)) continue;
    if (const std::vector<Config> more = add_some(from, 1, std::array{transform}); !more.empty())
      from = more.front();
  }
}

}  // namespace

Problem judge(const Batch& batch, const GeneratedKernel& kernel, const Inputs& inputs,
              const DeviceLimits& limits, Dice& dice) {
  KernelJob job{.source = "generated.ptx",
                .kernel = kernel.name,
                .shared_bytes_per_thread = kernel.shared_bytes_per_thread,
                .reference = kernel.block,
                .reference_grid = kernel.grid,
                .has_own_extent = false,
                .seeks_counterexamples = false};
  complete_launch(job);
  job.arguments = inputs.arguments();
  job.symbols = inputs.symbols();
  std::vector<std::string> shapes;
  for (const Shape block : blocks_to_judge(kernel.block, dice))
    shapes.push_back(to_string(block, job.block_rank()));
  job.shapes = join(shapes, ",");
  const Kernel compiled = batch.kernel(job);
  Problem problem = make_problem(job, limits, {}, {}, &compiled);
  judge_problem(problem, &job, limits, {});
  return problem;
}

std::vector<Offer> choose_offers(const Problem& problem, const DeviceLimits& limits,
                                 std::size_t most_launches, Dice& dice) {
  const Config& shipped = problem.reference.value();
  std::vector<Offer> offers;
  for (const auto& [config, proof] : problem.proved) {
    if (config != shipped && config.block.threads() <= kMostThreads) offers.push_back({config, proof});
  }
  keep_some(offers, most_launches, dice);
  const Config base =
      offers.empty() || dice.chance(50) ? shipped : offers.at(dice.word() % offers.size()).config;
  // As for a program that changes nothing, so that floats, constants and the grid are fixed too.
  const KernelJob job{.accepts_tested = true,
                      .context = {.keep_steady = [](Specialisation&) {}, .large_buffer_bytes = 0}};
  VariantSpace space(problem, limits, &job);
  add_variants(offers, space, base, false, dice);
  add_variants(offers, space, shipped, true, dice);
  return offers;
}

std::string commonest_refusal(const Problem& problem) {
  std::map<Code, std::vector<const Refusal*>> by_code;
  for (const auto* refusals : {&problem.unknown, &problem.refused}) {
    for (const Refusal& refusal : *refusals) by_code[refusal.reason.code].push_back(&refusal);
  }
  const auto commonest =
      std::ranges::max_element(by_code, {}, [](const auto& entry) { return entry.second.size(); });
  return commonest == by_code.end() ? "" : to_string(commonest->second.front()->reason);
}

std::variant<Config, std::string> find_remap(const std::filesystem::path& job_file) {
  std::vector<std::string> notes;
  KernelJob job =
      job_file.extension() == kCaptureExtension ? load_capture_job(job_file) : load_job(job_file, notes);
  if (!job.reference) throw InputError(job_file.string() + " names no reference, and only that is remapped");
  // A block that is proved as written is not remapped to.
  job.shapes = to_string(*job.reference, job.block_rank());
  job.seeks_counterexamples = false;
  const DeviceLimits limits = load_model("h100").device.limits;
  const Problem problem = make_judged_problem(job, limits);
  VariantSpace space(problem, limits, &job);
  for (const Config& config : proved_variants(space, problem.judged_by(), true)) {
    if (!space.build(std::array{config}).empty()) return config;
  }
  const std::optional<Diagnostic> cause = space.obstacle(problem.judged_by());
  return cause ? to_string(*cause) : "no remap is legal";
}

}  // namespace ubench::generated
