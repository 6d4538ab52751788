#include "ubench/capture/program/sizes.hpp"

#include <condition_variable>
#include <set>

#include "ubench/base/parallel.hpp"
#include "ubench/capture/size_cache.hpp"
#include "ubench/compile/nvcc.hpp"
#include "ubench/kernel/pinned_code.hpp"

namespace ubench {
namespace {

/// A value that alternates between so few, as a parity does, gets code for each.
constexpr std::size_t kFewValues = 2;
constexpr auto kRequestInterval = std::chrono::milliseconds(25);

std::optional<std::int64_t> value_in(std::span<const Bytes> parameters, const ArgumentField& field) {
  if (field.argument >= parameters.size() ||
      field.offset + field.bytes > std::ssize(parameters[field.argument]))
    return std::nullopt;
  return signed_integer_at(&parameters[field.argument][static_cast<std::size_t>(field.offset)], field.bytes);
}

class Steadiness {
 public:
  Steadiness(const LaunchGroup& group, std::span<const Capture> captures)
      : group_(&group), captures_(captures) {}

  void operator()(Specialisation& known) const {
    if (!seldom_changes(group_->history.grid_changes) && group_->sizes.size() > 1) known.grid.reset();
    std::erase_if(known.values, [&](const FixedValue& value) {
      return !(value.field.variable.empty() ? is_steady(value.field) : is_same_in_captures(value));
    });
    std::erase_if(known.aligned, [&](const ArgumentField& pointer) {
      return std::ranges::any_of(sampled_values(pointer),
                                 [](std::int64_t address) { return address % kWidestAccessBytes != 0; });
    });
  }

 private:
  bool seldom_changes(std::int64_t changes) const {
    const std::int64_t launches = group_->history.launches;
    return launches == group_->launches && std::cmp_less(changes, kMostSpecialisations) &&
           changes * kLeastLaunchesAtSize <= launches;
  }

  std::set<std::int64_t> sampled_values(const ArgumentField& field) const {
    std::set<std::int64_t> values;
    for (const SampledLaunch& sample : group_->samples)
      values.insert(value_in(sample.parameters, field).value_or(0));
    for (const Capture& capture : captures_) values.insert(value_in(capture.parameters, field).value_or(0));
    return values;
  }

  bool is_steady(const ArgumentField& field) const {
    const std::size_t count = sampled_values(field).size();
    if (count == 1 ||
        (count <= kFewValues && group_->launches >= kLeastLaunchesAtSize * std::ssize(sampled_values(field))))
      return true;
    const auto& changes = group_->history.word_changes;
    for (int byte = field.offset; byte < field.offset + field.bytes; ++byte) {
      const auto word = static_cast<std::size_t>(byte / 4);
      if (field.argument >= changes.size() || word >= changes[field.argument].size() ||
          !seldom_changes(changes[field.argument][word]))
        return false;
    }
    return true;
  }

  bool is_same_in_captures(const FixedValue& value) const {
    return std::ranges::all_of(captures_, [&](const Capture& capture) {
      CapturedState state(capture);
      return are_met({assume::Specialised{value}}, capture.parameters, state);
    });
  }

  const LaunchGroup* group_;
  std::span<const Capture> captures_;
};

bool serve_request(const PlanEntry& entry, const SizeCache& cache) {
  const std::optional<Specialisation> sizes = cache.take_request();
  try {
    if (sizes) cache.keep(code_for(entry, *sizes));
  } catch (const std::exception&) {
    return false;  // Without ptxas, say. The general variant serves those sizes.
  }
  return sizes.has_value();
}

}  // namespace

ProgramContext context_of(const LaunchGroup& group, std::span<const Capture> captures) {
  const auto share = [&](std::int64_t launches) {
    return static_cast<double>(launches) / static_cast<double>(std::max<std::int64_t>(group.launches, 1));
  };
  return {.keep_steady = Steadiness(group, captures),
          .is_on_stream = 2 * group.history.launches > group.launches,
          .chained_share = share(group.history.chained),
          .repeated_share = share(group.history.repeated),
          .can_check = [&main = captures.back()](const Proof& proof) {
            CapturedState state(main);
            return are_met(proof.assumes, main.parameters, state);
          }};
}

SizedCode code_for(const PlanEntry& entry, const Specialisation& sizes) {
  const auto& [source, target, options] = entry.recipe.value();
  const std::string& name = entry.key.entry;
  Variant variant = entry.variant;
  variant.specialised = sizes;
  const std::string ptx = variant_ptx(Rewriter(source, name), variant, nullptr, target, options);
  return {sizes, assemble(name, ptx, target, options, name).cubin};
}

void add_other_sizes(PlanEntry& entry, const LaunchGroup& group, const Capture& main) {
  if (!entry.recipe) return;
  const Specialisation& tuned = entry.variant.specialised.value();
  CapturedState state(main);
  std::vector<Specialisation> wanted;
  for (const auto* launches : {&group.samples, &group.history.turns}) {
    for (const SampledLaunch& launch : *launches) {
      const std::optional<ChangedShape> change = changed_shape(entry, launch.shape);
      const auto sizes =
          change ? specialised_to(tuned, change->kernel_grid, launch.parameters, state) : std::nullopt;
      if (sizes && *sizes != tuned && std::ranges::count(wanted, *sizes) == 0 &&
          wanted.size() < kMostSpecialisations)
        wanted.push_back(*sizes);
    }
  }
  entry.other_sizes.resize(wanted.size());
  parallel_for(wanted.size(), [&](std::size_t at) {
    try {
      entry.other_sizes[at] = code_for(entry, wanted[at]);
    } catch (const InputError&) {
      return;  // The general variant serves it.
    }
  });
  std::erase_if(entry.other_sizes, [](const SizedCode& code) { return code.cubin.empty(); });
}

std::jthread serve_sizes(const Plan& plan, const std::filesystem::path& cache) {
  std::vector<std::pair<const PlanEntry*, SizeCache>> served;
  for (const PlanEntry& entry : plan.entries) {
    if (entry.recipe && !cache.empty()) served.emplace_back(&entry, SizeCache(cache, entry));
  }
  if (served.empty()) return {};
  return std::jthread([served = std::move(served)](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any never;
    while (!stop.stop_requested()) {
      for (const auto& [entry, own] : served) {
        while (!stop.stop_requested() && serve_request(*entry, own)) continue;
      }
      never.wait_for(lock, stop, kRequestInterval, [] { return false; });
    }
  });
}

}  // namespace ubench
