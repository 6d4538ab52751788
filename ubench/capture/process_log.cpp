#include "ubench/capture/process_log.hpp"

#include <fmt/core.h>

#include <charconv>
#include <nlohmann/json.hpp>

#include "ubench/base/document.hpp"
#include "ubench/base/files.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/capture/capture_file.hpp"
#include "ubench/capture/private_file.hpp"

namespace ubench {
namespace {

constexpr int kLogVersion = 2;
/// Sums of many of these stay in range.
constexpr std::int64_t kLargestCount = std::int64_t{1} << 50;

std::string hex_of(const Bytes& bytes) {
  std::string text;
  for (const std::byte one : bytes) text += fmt::format("{:02x}", std::to_integer<int>(one));
  return text;
}

Bytes read_hex(const Field& field) {
  const std::string text = field.text();
  Bytes bytes;
  for (std::size_t at = 0; at < text.size(); at += 2) {
    std::uint8_t number = 0;
    const char* start = text.data() + at;
    if (at + 2 > text.size() || std::from_chars(start, start + 2, number, 16).ptr != start + 2)
      field.reject("must be pairs of hexadecimal digits");
    bytes.push_back(std::byte{number});
  }
  return bytes;
}

Json sample_json(const SampledLaunch& sample) {
  Json json = sample.shape;
  json["parameters"] = map_to_vector(sample.parameters, hex_of);
  return json;
}

SampledLaunch read_sample(const Field& field) {
  return {read_launch_shape(field), map_to_vector(field["parameters"].items(), read_hex)};
}

LaunchHistory read_history(const Field& field) {
  const auto count = [](const Field& number) { return number.integer(0, kLargestCount); };
  return {count(field["launches"]),
          count(field["chained"]),
          count(field["repeated"]),
          field["host_us"].number(0, kMaxTimeUs),
          count(field["grid_changes"]),
          map_to_vector(field["word_changes"].items(),
                        [&](const Field& words) { return map_to_vector(words.items(), count); }),
          map_to_vector(field.items_of("turns"), read_sample)};
}

Json group_json(const LaunchGroup& group) {
  Json json = {{"launch", group.key},
               {"launches", group.launches},
               {"time_us", group.time_us},
               {"is_estimated", group.is_estimated},
               {"not_captured", text_or_null(group.obstacle)},
               {"resources", group.resources ? captured_resources_json(*group.resources) : Json()},
               {"sizes", Json::array()},
               {"captures", Json::array()},
               {"samples", Json::array()}};
  for (const auto& [shape, total] : group.sizes)
    json["sizes"].emplace_back(shape).update({{"launches", total.launches}, {"time_us", total.time_us}});
  for (const CapturedLaunch& launch : group.captures) {
    Json& item = json["captures"].emplace_back(launch.shape);
    item.update({{"file", launch.file.filename().string()},
                 {"launch", launch.number},
                 {"bytes", launch.bytes},
                 {"loaded_bytes", launch.loaded_bytes},
                 {"arrays", Json::array()}});
    for (const auto& [name, bytes] : launch.arrays)
      item["arrays"].push_back({{"file", name}, {"bytes", bytes}});
  }
  const LaunchHistory& history = group.history;
  json["history"] = {{"launches", history.launches},         {"chained", history.chained},
                     {"repeated", history.repeated},         {"host_us", history.host_us},
                     {"grid_changes", history.grid_changes}, {"word_changes", history.word_changes}};
  if (group.captures.empty()) return json;
  json["samples"] = map_to_vector(group.samples, sample_json);
  json["history"]["turns"] = map_to_vector(history.turns, sample_json);
  return json;
}

std::string read_file_name(const Field& field, std::string_view extension) {
  const std::filesystem::path name = field["file"].text();
  if (name.has_parent_path() || name.extension() != extension)
    field["file"].reject(fmt::format("must name a {} in the same folder", extension.substr(1)));
  return name;
}

CapturedLaunch read_captured_launch(const Field& field, const std::filesystem::path& folder,
                                    const LaunchShape& usual) {
  CapturedLaunch launch{.file = folder / read_file_name(field, kCaptureExtension),
                        .number = field["launch"].integer(1, kLargestCount),
                        .bytes = field["bytes"].integer(0, kLargestCount),
                        .shape = field.find("grid") ? read_launch_shape(field) : usual};
  launch.loaded_bytes = field.find("loaded_bytes").value_or(field["bytes"]).integer(0, kLargestCount);
  for (const Field& item : field.items_of("arrays"))
    launch.arrays[read_file_name(item, kArrayExtension)] = item["bytes"].integer(0, kLargestCount);
  return launch;
}

LaunchTotal read_total(const Field& field) {
  return {field["launches"].integer(0, kLargestCount), field["time_us"].number(0, 1e18)};
}

LaunchGroup read_group(const Field& field, const std::filesystem::path& folder) {
  const LaunchTotal total = read_total(field);
  LaunchGroup group{.key = read_launch_key(field["launch"]),
                    .launches = total.launches,
                    .time_us = total.time_us,
                    .is_estimated = field["is_estimated"].boolean(),
                    .obstacle = optional_text(field, "not_captured")};
  if (const auto resources = field.find("resources")) group.resources = read_captured_resources(*resources);
  // In version 1 a group has one size, lists its captures under `cases`, and has no samples.
  const std::optional<Field> cases = field.find("cases");
  for (const Field& holder : cases ? cases->items() : std::vector{field}) {
    for (const Field& launch : holder["captures"].items())
      group.captures.push_back(read_captured_launch(launch, folder, group.key.shape));
  }
  std::ranges::stable_sort(group.captures, {}, &CapturedLaunch::number);
  for (const Field& size : field.items_of("sizes")) group.sizes[read_launch_shape(size)] = read_total(size);
  if (group.sizes.empty()) group.sizes[group.key.shape] = total;
  group.samples = map_to_vector(field.items_of("samples"), read_sample);
  if (const auto history = field.find("history")) group.history = read_history(*history);
  return group;
}

}  // namespace

std::string settings_text(const InjectionSettings& settings) {
  Json json = {{"folder", settings.folder.string()},
               {"scratch", settings.scratch.string()},
               {"plan", settings.plan.string()},
               {"size_cache", settings.size_cache.string()}};
  if (const auto& options = settings.capture)
    json["capture"] = {{"max_bytes", options->max_bytes},
                       {"kernels", options->kernels},
                       {"launches", options->launches},
                       {"duration_s", number_or_null(options->duration_s)}};
  const std::vector<std::uint8_t> bytes =
      Json::to_cbor(json);  // Unlike JSON's text, it keeps any path as it is.
  return {bytes.begin(), bytes.end()};
}

InjectionSettings load_settings(const std::filesystem::path& path) {
  const Json document = Json::from_cbor(read_file(path));
  const Field root(document, path.string());
  InjectionSettings settings{.folder = root["folder"].text(),
                             .scratch = root["scratch"].text(),
                             .plan = root["plan"].text(),
                             .size_cache = root["size_cache"].text()};
  if (const auto options = root.find("capture")) {
    settings.capture = {(*options)["max_bytes"].integer(0, INT64_MAX), (*options)["kernels"].texts()};
    if (const auto seconds = options->find("duration_s")) settings.capture->duration_s = seconds->positive();
    for (const Field& number : (*options)["launches"].items())
      settings.capture->launches.push_back(number.integer(1, INT64_MAX));
  }
  return settings;
}

void LaunchHistory::add(const LaunchHistory& more) {
  if (more.chained > chained) host_us = more.host_us;
  launches += more.launches;
  chained += more.chained;
  repeated += more.repeated;
  grid_changes += more.grid_changes;
  word_changes.resize(std::max(word_changes.size(), more.word_changes.size()));
  for (auto sums = word_changes.begin(); const std::vector<std::int64_t>& words : more.word_changes) {
    sums->resize(std::max(sums->size(), words.size()));
    std::ranges::transform(words, *sums, sums->begin(), std::plus{});
    ++sums;
  }
  turns.insert(turns.end(), more.turns.begin(), more.turns.end());
}

void EntryUse::add(const EntryUse& more) {
  changed += more.changed;
  unmatched += more.unmatched;
  compared += more.compared;
  if (more.mismatch > mismatch) std::tie(mismatch, condition) = std::tie(more.mismatch, more.condition);
  if (!more.failure.empty()) failure = more.failure;
}

void save_log(const ProcessLog& log, const std::filesystem::path& folder) {
  Json json = {{"format", kLogFormat},
               {"format_version", kLogVersion},
               {"is_complete", log.is_complete},
               {"failure", text_or_null(log.failure)},
               {"capture_s", log.capture_s},
               {"span_s", number_or_null(log.span_s)},
               {"was_cut_short", log.was_cut_short},
               {"groups", Json::array()},
               {"entries", Json::array()}};
  for (const LaunchGroup& group : log.groups) json["groups"].push_back(group_json(group));
  for (const EntryUse& use : log.entries)
    json["entries"].push_back({{"changed", use.changed},
                               {"unmatched", use.unmatched},
                               {"mismatch", kMismatchNames.at(static_cast<std::size_t>(use.mismatch))},
                               {"failure", text_or_null(use.failure)},
                               {"condition", use.condition},
                               {"compared", use.compared}});
  PrivateFile file(folder / kLogName);
  file.append(to_text(json));
  file.finish();
}

ProcessLog load_log(const std::filesystem::path& folder) {
  const std::string source = (folder / kLogName).string();
  const Json document = parse_json(read_file(source), source);
  const Field root(document, source);
  require_format(root, kLogFormat, kLogVersion);
  ProcessLog log{.capture_s = root["capture_s"].number(0),
                 .is_complete = root["is_complete"].boolean(),
                 .failure = optional_text(root, "failure")};
  if (const auto span = root.find("span_s")) log.span_s = span->number(0);
  log.was_cut_short = root.flag("was_cut_short");
  for (const Field& item : root["groups"].items()) log.groups.push_back(read_group(item, folder));
  for (const Field& item : root["entries"].items()) {
    const std::optional<Field> condition = item.find("condition");
    log.entries.push_back({item["changed"].integer(0, kLargestCount),
                           item["unmatched"].integer(0, kLargestCount),
                           static_cast<EntryUse::Mismatch>(read_choice(item["mismatch"], kMismatchNames)),
                           optional_text(item, "failure"),
                           static_cast<std::size_t>(condition ? condition->small_integer() : 0)});
    if (const auto compared = item.find("compared"))
      log.entries.back().compared = compared->integer(0, kLargestCount);
  }
  return log;
}

}  // namespace ubench
