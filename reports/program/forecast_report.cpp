#include "reports/program/forecast_report.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "reports/findings.hpp"
#include "reports/numbers.hpp"
#include "reports/program/phrases.hpp"
#include "reports/program/program_report.hpp"
#include "reports/table.hpp"
#include "reports/verdict_text.hpp"
#include "ubench/base/document.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/base/parse.hpp"

namespace ubench {
namespace {

constexpr std::size_t kMostForecastRows = 15;
constexpr std::size_t kMostKernelsNamed = 3;

std::optional<double> speed_over(std::optional<double> first_us, std::optional<double> time_us) {
  return first_us && time_us > 0.0 ? std::optional(*first_us / *time_us) : std::nullopt;
}

std::optional<double> bandwidth_speed(const ProgramForecast& forecast, const ProgramOnDevice& device) {
  return speed_over(device.dram_gb_s, forecast.devices.front().dram_gb_s);
}

/// Neither none nor all is claimed by rounding.
std::string part_text(double share) {
  constexpr double kHalfPercent = 0.005;
  if (share > 0 && share < kHalfPercent) return "under 1%";
  return share > 1 - kHalfPercent && share < 1 - 1e-9 ? "over 99%" : format_percent(share);
}

bool is_rough(TimeBasis basis) { return basis >= TimeBasis::estimated; }

std::string time_cell(std::optional<double> time_us, TimeBasis basis, bool cannot_run) {
  if (!time_us) return cannot_run ? "cannot run" : "-";
  return (is_rough(basis) ? "~" : "") + format_time(*time_us);
}

std::string speed_cell(std::optional<double> speed, TimeBasis first, TimeBasis basis) {
  return (speed && is_rough(std::max(first, basis)) ? "~" : "") + format_ratio(speed);
}

std::string_view basis_in_words(TimeBasis basis) {
  return basis == TimeBasis::carried ? "mostly carried over" : to_string(basis);
}

std::string whole_sentence(const ProgramForecast& forecast) {
  const ProgramOnDevice& first = forecast.devices.front();
  std::vector<std::string> times;
  std::string failures;
  for (const ProgramOnDevice& device : forecast.devices) {
    const std::optional<double> speed =
        &device == &first ? std::nullopt : speed_over(first.time_us, device.time_us);
    if (device.time_us) {
      times.push_back(
          fmt::format("{} on {} ({}){}", time_cell(device.time_us, device.basis, false), device.label,
                      basis_in_words(device.basis),
                      speed ? ", " + speed_cell(speed, first.basis, device.basis) + " the speed" : ""));
    } else if (device.cannot_run_share > 0) {
      failures += fmt::format(". On {}, kernels with {} of the time cannot run", device.label,
                              part_text(device.cannot_run_share));
    } else {
      failures += ". Nothing predicts them on " + device.label;
    }
  }
  return (times.empty() ? "The kernels have no time on any device"
                        : "The kernels take " + join(times, "; ")) +
         failures;
}

std::string bandwidth_sentence(const ProgramForecast& forecast) {
  std::vector<std::string> parts;
  for (const ProgramOnDevice& device : forecast.devices) {
    const std::optional<double> speed =
        &device == forecast.devices.data() ? std::nullopt : bandwidth_speed(forecast, device);
    const bool has_time = device.time_by_bandwidth_us && device.basis != TimeBasis::measured;
    if (!has_time && !speed) continue;
    const std::string ratio = format_ratio(speed) + " the speed";
    parts.push_back(has_time ? fmt::format("{} on {}{}", format_time(*device.time_by_bandwidth_us),
                                           device.label, speed ? ", " + ratio : "")
                             : ratio + " on " + device.label);
  }
  return parts.empty() ? "The models have no DRAM bandwidth to scale by"
                       : "Scaling by DRAM bandwidth alone would give " + join(parts, "; ");
}

std::string changes_sentence(const ProgramForecast& forecast) {
  std::vector<std::string> parts;
  for (std::size_t at = 0; const ProgramOnDevice& device : forecast.devices) {
    std::size_t count = 0;
    std::size_t needed = 0;
    for (const KernelForecast& kernel : forecast.kernels) {
      const std::optional<BlockChange>& change = kernel.on[at].change;
      count += change ? 1 : 0;
      needed += change && !change->gain ? 1 : 0;
    }
    ++at;
    if (count == 0) continue;
    parts.push_back(fmt::format("{} on {}{}{}", count, device.label,
                                needed > 0 ? fmt::format(", of which {} must", needed) : "",
                                device.time_us && needed < count
                                    ? ", to save a predicted " + part_text(device.saved_us / *device.time_us)
                                    : ""));
  }
  if (std::ranges::all_of(forecast.kernels, [](const KernelForecast& kernel) {
        return std::ranges::all_of(kernel.on, [](const KernelOnDevice& on) { return on.limiter.empty(); });
      }))
    return "No kernel could be examined for a better block";
  return parts.empty() ? "No other block is both proved and predicted to be clearly faster"
                       : "Launches that should change: " + join(parts, "; ");
}

std::vector<Finding> forecast_answer(const ProgramForecast& forecast) {
  return {{whole_sentence(forecast)}, {bandwidth_sentence(forecast)}, {changes_sentence(forecast)}};
}

Table forecast_table(const ProgramForecast& forecast, std::span<const std::string> names, std::size_t rows) {
  Table table{{{"kernel"}, {"share", Align::right}}};
  std::vector<std::string> whole{"all kernels", ""};
  const ProgramOnDevice& first = forecast.devices.front();
  for (const ProgramOnDevice& device : forecast.devices) {
    table.columns.insert(table.columns.end(), {{device.label, Align::right}, {"limiter"}});
    whole.insert(whole.end(), {time_cell(device.time_us, device.basis, device.cannot_run_share > 0), ""});
    if (&device == &first) continue;
    table.columns.push_back({"speed", Align::right});
    whole.push_back(speed_cell(speed_over(first.time_us, device.time_us), first.basis, device.basis));
  }
  for (std::size_t at = 0; at < rows; ++at) {
    const KernelForecast& kernel = forecast.kernels[at];
    std::vector<std::string>& row =
        table.rows.emplace_back(std::vector{names[at], share_text(forecast.profile.kernels[at])});
    const KernelOnDevice& base = kernel.on.front();
    for (const KernelOnDevice& on : kernel.on) {
      row.push_back(time_cell(on.time_us, on.basis, on.cannot_run));
      row.push_back(on.limiter.empty() ? "-" : on.limiter + (kernel.far_from_model ? "?" : ""));
      if (&on != &base) row.push_back(speed_cell(speed_over(base.time_us, on.time_us), base.basis, on.basis));
    }
  }
  if (rows < names.size()) {
    double share = 0;
    for (const KernelShare& kernel : std::span(forecast.profile.kernels).subspan(rows)) share += kernel.share;
    table.rows.push_back(
        {fmt::format("{} more, under --all", names.size() - rows), fmt::format("{:.1f}%", 100 * share)});
  }
  table.rows.push_back(std::move(whole));
  return table;
}

std::string changes_text(const ProgramForecast& forecast, std::span<const std::string> names) {
  Table table{{{"kernel"}, {"on"}, {"launch now"}, {"better launch"}, {"gain"}}};
  for (std::size_t at = 0; at < names.size(); ++at) {
    for (std::size_t device = 0; const KernelOnDevice& on : forecast.kernels[at].on) {
      const std::string& label = forecast.devices[device++].label;
      if (!on.change) continue;
      table.rows.push_back({names[at], label, shape_text(on.change->from), shape_text(on.change->to),
                            on.change->gain ? format_ratio(on.change->gain) : "needed, as " + on.obstacle});
    }
  }
  if (table.rows.empty()) return "";
  return '\n' + to_text(table) +
         paragraph(
             "Each is proved to give the same bits, on the assumptions that --json lists. The gains are "
             "predicted, "
             "and are not in the times above. `ubench tune` measures them, and tries variants too.",
             0);
}

/// Sentences that hold for several kernels, each said once.
class KernelRemarks {
 public:
  void add(const std::string& sentence, const std::string& name, double share) {
    auto found = std::ranges::find(remarks_, sentence, &Remark::sentence);
    Remark& remark = found == remarks_.end() ? remarks_.emplace_back(Remark{sentence}) : *found;
    if (!remark.names.empty() && remark.names.back() == name) return;
    remark.names.push_back(name);
    remark.share += share;
  }

  std::vector<std::string> sentences() const {
    return map_to_vector(remarks_, [](const Remark& remark) {
      return fmt::format("{}{} ({} of the time): {}.", remark.names.size() > 1 ? "Each of " : "",
                         remark.names.size() > kMostKernelsNamed
                             ? fmt::format("{} kernels", remark.names.size())
                             : join(remark.names),
                         part_text(remark.share), remark.sentence);
    });
  }

 private:
  struct Remark {
    std::string sentence;
    std::vector<std::string> names{};
    double share = 0;
  };

  std::vector<Remark> remarks_;
};

std::vector<std::string> kernel_caveats(const ProgramForecast& forecast, std::span<const std::string> names) {
  KernelRemarks remarks;
  for (std::size_t at = 0; at < names.size(); ++at) {
    const KernelForecast& kernel = forecast.kernels[at];
    const auto add = [&](const std::string& sentence) {
      remarks.add(sentence, names[at], forecast.profile.kernels[at].share);
    };
    for (std::size_t number = 0; const KernelOnDevice& on : kernel.on) {
      const ProgramOnDevice& device = forecast.devices[number++];
      if (on.cannot_run) add(fmt::format("cannot run on {}, as {}", device.label, on.obstacle));
      if (on.rebuilt_from) add(rebuild_sentence(*on.rebuilt_from, device.label));
      if (on.cannot_run || on.basis != TimeBasis::carried) continue;
      add("not predicted, as " + on.obstacle);
      if (kernel.lacks_ptx && device.model->device.limits.capability() != forecast.captured_on.capability)
        add(fmt::format("it runs on {} only if the program has machine code for that too", device.label));
    }
    if (kernel.far_from_model)
      add("the model's own time is off by over 2×, so the limiter (marked ?) and the speed are less sure");
  }
  return remarks.sentences();
}

std::string coverage_sentence(const ProgramOnDevice& device) {
  const double predicted = 1 - device.carried_share - device.cannot_run_share;
  std::string text = fmt::format("On {}, kernels with {} of the measured time are predicted from their code",
                                 device.label, part_text(predicted < 1e-9 ? 0 : predicted));
  if (device.other_grids_share > 0)
    text += fmt::format(", and {} is in grids that are scaled as their kernel's nearest captured grid",
                        part_text(device.other_grids_share));
  if (device.carried_share == 0 || !device.time_us) return text + '.';
  return fmt::format(
      "{}. The rest ({}) is carried over, marked ~, and scaled {}.", text, part_text(device.carried_share),
      device.carries_by_bandwidth ? "by DRAM bandwidth" : "as the predicted kernels are together");
}

std::vector<std::string> forecast_caveats(const ProgramForecast& forecast,
                                          std::span<const std::string> names) {
  const std::string& gpu = forecast.captured_on.name;
  std::vector<std::string> notes{
      fmt::format("Measured on {}: {}", gpu, run_sentence(forecast.profile)),
      forecast.is_anchored
          ? fmt::format("Each other time is the measured one, scaled as the models differ. Launches and "
                        "their events are {} "
                        "of it, and are not scaled. Copies and the host's time are not predicted.",
                        part_text(forecast.overhead_share))
          : fmt::format("There is no model of {}, so the times are not anchored: they are the models' own. "
                        "Run `ubench "
                        "profile` there, and name its model too.",
                        gpu)};
  for (const ProgramOnDevice& device : forecast.devices) {
    if (device.basis == TimeBasis::measured) continue;
    notes.push_back(coverage_sentence(device));
    if (device.model->provenance == Provenance::estimated)
      notes.back() += " Its model is estimated, so all its times have a ~.";
  }
  std::ranges::move(kernel_caveats(forecast, names), std::back_inserter(notes));
  return notes;
}

Json change_json(const BlockChange& change) {
  Json json = change.to;
  json.update(verdict_json(change.verdict));
  json.update({{"from", change.from},
               {"gain", number_or_null(change.gain, 4)},
               {"saved_us", rounded(change.saved_us)}});
  return json;
}

Json kernel_forecast_json(const ProgramForecast& forecast, std::size_t at) {
  const KernelShare& share = forecast.profile.kernels[at];
  const KernelForecast& kernel = forecast.kernels[at];
  Json json = {{"kernel", share.name},
               {"launch", share.group.key.shape},
               {"launches", share.group.launches},
               {"share", rounded(share.share)},
               {"captured_us", number_or_null(share.group.time_us)},
               {"far_from_model", number_or_null(kernel.far_from_model, 3)}};
  for (std::size_t device = 0; const KernelOnDevice& on : kernel.on) {
    json["devices"].push_back(
        {{"label", forecast.devices[device++].label},
         {"time_us", number_or_null(on.time_us)},
         {"provenance", on.time_us ? Json(to_string(on.basis)) : Json()},
         {"speed_ratio", number_or_null(speed_over(kernel.on.front().time_us, on.time_us), 4)},
         {"limiter", text_or_null(on.limiter)},
         {"can_run", !on.cannot_run},
         {"reason", text_or_null(on.obstacle)},
         {"rebuilt_from", text_or_null(on.rebuilt_from.value_or(""))},
         {"change", on.change ? change_json(*on.change) : Json()}});
  }
  return json;
}

}  // namespace

std::string rebuild_sentence(std::string_view target, std::string_view device) {
  return fmt::format("the code is for {}, which {} does not run, so it is predicted as if rebuilt", target,
                     device);
}

std::string forecast_text(const ProgramForecast& forecast, bool lists_all) {
  const std::vector<std::string> names = distinct_names(forecast.profile.kernels);
  std::string text;
  for (const Finding& line : forecast_answer(forecast)) text += paragraph(line.headline + '.');
  const std::size_t rows =
      lists_all ? names.size() : std::min(listed_kernels(forecast.profile), kMostForecastRows);
  text += '\n' + to_text(forecast_table(forecast, names, rows)) + changes_text(forecast, names) + '\n';
  for (const std::string& note : forecast_caveats(forecast, names)) text += paragraph("! " + note);
  return text + warning_lines(forecast.profile);
}

Json forecast_json(const ProgramForecast& forecast) {
  const ProgramProfile& profile = forecast.profile;
  Json json = {{"command", profile.command},
               {"captured_on", forecast.captured_on.name},
               {"captured_us", number_or_null(profile.gpu_time_us)},
               {"is_anchored", forecast.is_anchored},
               {"overhead_share", rounded(forecast.overhead_share)},
               {"findings", forecast_answer(forecast)},
               {"caveats", forecast_caveats(forecast, distinct_names(profile.kernels))},
               {"warnings", profile.warnings}};
  for (const ProgramOnDevice& device : forecast.devices) {
    json["devices"].push_back(
        {{"label", device.label},
         {"name", device.model->device.name},
         {"time_us", number_or_null(device.time_us)},
         {"provenance", device.time_us ? Json(to_string(device.basis)) : Json()},
         {"speed_ratio", number_or_null(speed_over(forecast.devices.front().time_us, device.time_us), 4)},
         {"by_bandwidth",
          {{"time_us", number_or_null(device.time_by_bandwidth_us)},
           {"speed_ratio", number_or_null(bandwidth_speed(forecast, device), 4)}}},
         {"carried_share", rounded(device.carried_share)},
         {"other_grids_share", rounded(device.other_grids_share)},
         {"cannot_run_share", rounded(device.cannot_run_share)},
         {"saved_us", rounded(device.saved_us)}});
  }
  for (std::size_t at = 0; at < forecast.kernels.size(); ++at)
    json["kernels"].push_back(kernel_forecast_json(forecast, at));
  return json;
}

}  // namespace ubench
