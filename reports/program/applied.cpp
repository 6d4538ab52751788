#include "reports/program/applied.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "reports/numbers.hpp"
#include "reports/program/phrases.hpp"
#include "reports/program/program_report.hpp"
#include "reports/table.hpp"
#include "reports/verdict_text.hpp"
#include "ubench/base/document.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/compile/kernel_name.hpp"

namespace ubench {
namespace {

std::string miss_text(const PlanEntry& entry, const EntryUse& use) {
  using enum EntryUse::Mismatch;
  const std::string condition =
      use.condition < entry.conditions.size() ? describe(entry.conditions[use.condition]) : "";
  switch (use.mismatch) {
    case none:
      return use.changed > 0 ? "" : "the program did not launch it";
    case code:
      return "the program's code is not the plan's; tune again";
    case device:
      return "the GPU is not the plan's";
    case shape:
      return entry.rule ? "had another block or size of shared memory, or a larger grid than is proved"
                        : "had another grid, block or size of shared memory";
    case attributes:
      return "had a launch attribute that was not tuned";
    case graph:
      return "were in a graph, where the change cannot be timed at a new size, or cannot be made";
    case slower:
      return "were of a size at which the change was timed, and was no faster";
    case values:
      return "had values that its code is not specialised to";
    case constant:
      return "came while a __constant__ value was not known, to check that " + condition;
    case arguments:
      return "could not be shown to meet the condition that " + condition;
  }
  return {};
}

std::string entry_note(const PlanEntry& entry, const EntryUse& use) {
  if (!use.failure.empty()) return use.failure;
  if (use.unmatched == 0 && use.compared > 0)
    return format_count(use.compared) + " were timed against the change";
  if (use.unmatched == 0 && use.mismatch >= EntryUse::Mismatch::attributes)
    return "some " + miss_text(entry, use);
  return (use.unmatched > 0 ? format_count(use.unmatched) + ' ' : "") + miss_text(entry, use);
}

}  // namespace

std::string outdated_plan_warning(const std::filesystem::path& plan) {
  const std::vector<std::string> command{"ubench", "tune",
                                         plan.has_parent_path() ? plan.parent_path().string() : "."};
  return fmt::format(
      "the plan is of version 1, whose changes were sampled and not proved, so none was made. Run `{}` again",
      shell_words(command));
}

std::string applied_text(const ProgramProfile& run, const Plan& plan) {
  std::string text = '\n' + warning_lines(run);
  if (run.processes == 0 && plan.is_outdated) return text;
  if (run.processes == 0)
    return text + (plan.entries.empty() ? "The plan changes no launch.\n" : paragraph(run_sentence(run)));
  Table table{{{"kernel"}, {"launch"}, {"changed to"}, {"times", Align::right}, {"left alone"}}, {}};
  std::vector<LaunchKey> keys = map_to_vector(plan.entries, &PlanEntry::key);
  keys.erase(std::ranges::unique(keys).begin(), keys.end());
  const std::vector<std::string> names = distinct_names(map_to_vector(keys, [](const LaunchKey& key) {
    return KernelShare{demangle_kernel(key.entry).qualified, {key}};
  }));
  std::int64_t changed = 0;
  for (std::size_t at = 0; at < std::min(plan.entries.size(), run.entries.size()); ++at) {
    const PlanEntry& entry = plan.entries[at];
    changed += run.entries[at].changed;
    const bool is_fallback = at > 0 && plan.entries[at - 1].key == entry.key;
    if (is_fallback && run.entries[at].changed + run.entries[at].unmatched == 0) continue;
    table.rows.push_back(
        {names.at(static_cast<std::size_t>(std::ranges::find(keys, entry.key) - keys.begin())),
         shape_text(entry.key.shape), entry_text(entry), format_count(run.entries[at].changed),
         run.warnings.empty() || run.entries[at].mismatch != EntryUse::Mismatch::none
             ? entry_note(entry, run.entries[at])
             : ""});
  }
  text += fmt::format("ubench changed {} launch{}.\n", format_count(changed), changed == 1 ? "" : "es");
  if (!table.rows.empty()) text += to_text(table);
  if (run.kernels.empty()) return text;
  return text + '\n' + shares_text(run);
}

Json applied_json(const ProgramProfile& run, const Plan& plan) {
  Json json = profile_json(run);
  json["entries"] = Json::array();
  for (std::size_t at = 0; const PlanEntry& entry : plan.entries) {
    const EntryUse use = at < run.entries.size() ? run.entries[at] : EntryUse{};
    ++at;
    json["entries"].push_back(
        {{"kernel", demangle_kernel(entry.key.entry).qualified},
         {"launch", entry.key.shape},
         {"changed_to", entry.launch},
         {"variant", to_string(entry.variant)},
         {"promised_gain", entry.gain},
         {"changed", use.changed},
         {"unmatched", use.unmatched},
         {"compared", use.compared},
         {"mismatch", kMismatchNames.at(static_cast<std::size_t>(use.mismatch))},
         {"cause", text_or_null(plan.is_outdated ? "the plan is of version 1" : miss_text(entry, use))},
         {"failure", text_or_null(use.failure)}});
  }
  return json;
}

}  // namespace ubench
