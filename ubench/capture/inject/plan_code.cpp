#include "ubench/capture/inject/plan_code.hpp"

#include "ubench/base/error.hpp"

namespace ubench {
namespace {

constexpr std::uintptr_t kNoStream = UINTPTR_MAX;
constexpr std::uintptr_t kSeveralStreams = UINTPTR_MAX - 1;
constexpr std::size_t kMostWanted = 4096;
/// After these, a launch looks for its code only when its shortcut has run out.
constexpr std::int64_t kMostAwaitingLaunches = 1024;
constexpr double kLookingIntervalS = 0.05;
/// To load code, the host lets the GPU catch up for this long, and so many times.
constexpr double kLoadPatienceS = 0.1;
constexpr int kMostLoadWaits = 2;

}  // namespace

PlanCode::PlanCode(const Plan& plan, ProcessLog& log, const std::filesystem::path& cache, Patience& patience)
    : plan_(&plan), log_(&log), patience_(&patience), only_stream_(kNoStream) {
  for (std::size_t number = 0; number < plan.entries.size() && !cache.empty(); ++number) {
    if (plan.entries[number].recipe) caches_.try_emplace(number, cache, plan.entries[number]);
  }
}

void PlanCode::load_one(ContextId context, std::size_t entry, const std::optional<Specialisation>& sizes,
                        const std::string& cubin) try {
  constexpr std::string_view kAction = "load the plan's code";
  if (loaded_.contains({context, entry, sizes})) return;
  CUmodule module = nullptr;
  CUfunction code = nullptr;
  check_driver(UBENCH_DRIVER(cuModuleLoadData)(&module, cubin.c_str()), kAction);
  check_driver(UBENCH_DRIVER(cuModuleGetFunction)(&code, module, plan_->entries[entry].key.entry.c_str()),
               kAction);
  loaded_[{context, entry, sizes}] = code;
} catch (const Error& failure) {
  log_->entries[entry].failure = failure.what();
}

void PlanCode::load(const Context& context) {
  for (std::size_t number = 0; number < plan_->entries.size(); ++number) {
    const PlanEntry& entry = plan_->entries[number];
    if (entry.key.device != context.device || entry.cubin.empty()) continue;
    load_one(context.id, number, entry.variant.specialised, entry.cubin);
    for (const SizedCode& code : entry.other_sizes) load_one(context.id, number, code.sizes, code.cubin);
    if (!caches_.contains(number)) continue;
    for (const SizedCode& code : caches_.at(number).all())
      load_one(context.id, number, code.sizes, code.cubin);
  }
}

CUfunction PlanCode::find(ContextId context, std::size_t entry,
                          const std::optional<Specialisation>& sizes) const {
  const auto found = loaded_.find({context, entry, sizes});
  return found == loaded_.end() ? nullptr : found->second;
}

void PlanCode::note_stream(CUstream stream) {
  // Each thread has its own under that name.
  const std::uintptr_t own = stream == CU_STREAM_PER_THREAD  // NOLINT(performance-no-int-to-ptr)
                                 ? kSeveralStreams
                                 : reinterpret_cast<std::uintptr_t>(stream);
  std::uintptr_t seen = only_stream_.load(std::memory_order_relaxed);
  if (seen == own || seen == kSeveralStreams) return;
  if (seen != kNoStream || !only_stream_.compare_exchange_strong(seen, own)) only_stream_ = kSeveralStreams;
}

bool PlanCode::miss(ContextId context, std::size_t entry, const Specialisation& sizes, CUstream stream) {
  if (!caches_.contains(entry) ||
      (wanted_.size() == kMostWanted && !wanted_.contains({context, entry, sizes})))
    return false;
  const SizeCache& cache = caches_.at(entry);
  Wanted& wanted = wanted_[{context, entry, sizes}];
  if (++wanted.launches < kLeastLaunchesAtSize) return true;
  if (wanted.launches == kLeastLaunchesAtSize) {
    wanted.waits = ++requests_ <= kMostSpecialisations ? 0 : kMostLoadWaits;
    if (wanted.waits == 0) cache.ask_for(sizes);
  }
  if (only_stream_ == kSeveralStreams || wanted.waits == kMostLoadWaits) return false;
  if (wanted.since_looking.seconds() < kLookingIntervalS) return wanted.launches < kMostAwaitingLaunches;
  wanted.since_looking = {};
  const std::optional<SizedCode> code = cache.find(sizes);
  if (!code) return wanted.launches < kMostAwaitingLaunches;
  ++wanted.waits;
  const OutsideStreamCapture outside;
  patience_->spend(kLoadPatienceS, [&](double seconds) {
    if (becomes_idle_within(stream, seconds)) load_one(context, entry, sizes, code->cubin);
  });
  return true;
}

}  // namespace ubench
