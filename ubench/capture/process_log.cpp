#include "ubench/capture/process_log.hpp"

#include <fmt/core.h>

#include <charconv>
#include <nlohmann/json.hpp>

#include "ubench/base/document.hpp"
#include "ubench/base/files.hpp"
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

Json group_json(const LaunchGroup& group) {
  Json json = {{"launch", group.key},
               {"launches", group.launches},
               {"time_us", group.time_us},
               {"is_estimated", group.is_estimated},
               {"not_captured", text_or_null(group.obstacle)},
               {"captures", Json::array()},
               {"samples", Json::array()}};
  for (const CapturedLaunch& launch : group.captures)
    json["captures"].push_back(
        {{"file", launch.file.filename().string()}, {"launch", launch.number}, {"bytes", launch.bytes}});
  if (group.captures.empty()) return json;
  for (const std::vector<Bytes>& parameters : group.samples) {
    Json& sample = json["samples"].emplace_back(Json::array());
    for (const Bytes& parameter : parameters) sample.push_back(hex_of(parameter));
  }
  return json;
}

CapturedLaunch read_captured_launch(const Field& field, const std::filesystem::path& folder) {
  const std::filesystem::path name = field["file"].text();
  if (name.has_parent_path() || name.extension() != kCaptureExtension)
    field["file"].reject("must name a capture in the same folder");
  return {folder / name, field["launch"].integer(1, kLargestCount), field["bytes"].integer(0, kLargestCount)};
}

LaunchGroup read_group(const Field& field, const std::filesystem::path& folder) {
  LaunchGroup group{.key = read_launch_key(field["launch"]),
                    .launches = field["launches"].integer(0, kLargestCount),
                    .time_us = field["time_us"].number(0, 1e18),
                    .is_estimated = field["is_estimated"].boolean(),
                    .obstacle = optional_text(field, "not_captured")};
  // Version 1 lists its captures under `cases`, and has no samples.
  const std::optional<Field> cases = field.find("cases");
  for (const Field& holder : cases ? cases->items() : std::vector{field}) {
    for (const Field& launch : holder["captures"].items())
      group.captures.push_back(read_captured_launch(launch, folder));
  }
  std::ranges::stable_sort(group.captures, {}, &CapturedLaunch::number);
  for (const Field& sample : cases ? std::vector<Field>{} : field["samples"].items())
    std::ranges::transform(sample.items(), std::back_inserter(group.samples.emplace_back()), read_hex);
  return group;
}

}  // namespace

std::string settings_text(const InjectionSettings& settings) {
  Json json = {{"folder", settings.folder.string()},
               {"plan", settings.plan.string()},
               {"changes_graphs", settings.changes_graphs}};
  if (const auto& options = settings.capture)
    json["capture"] = {
        {"max_bytes", options->max_bytes}, {"kernels", options->kernels}, {"launches", options->launches}};
  const std::vector<std::uint8_t> bytes =
      Json::to_cbor(json);  // Unlike JSON's text, it keeps any path as it is.
  return {bytes.begin(), bytes.end()};
}

InjectionSettings load_settings(const std::filesystem::path& path) {
  const Json document = Json::from_cbor(read_file(path));
  const Field root(document, path.string());
  InjectionSettings settings{.folder = root["folder"].text(),
                             .plan = root["plan"].text(),
                             .changes_graphs = root["changes_graphs"].boolean()};
  if (const auto options = root.find("capture")) {
    settings.capture = {(*options)["max_bytes"].integer(0, INT64_MAX), (*options)["kernels"].texts()};
    for (const Field& number : (*options)["launches"].items())
      settings.capture->launches.push_back(number.integer(1, INT64_MAX));
  }
  return settings;
}

void EntryUse::add(const EntryUse& more) {
  changed += more.changed;
  unmatched += more.unmatched;
  if (more.mismatch > mismatch) std::tie(mismatch, condition) = std::tie(more.mismatch, more.condition);
  if (!more.failure.empty()) failure = more.failure;
}

void save_log(const ProcessLog& log, const std::filesystem::path& folder) {
  Json json = {{"format", kLogFormat},           {"format_version", kLogVersion},
               {"is_complete", log.is_complete}, {"failure", text_or_null(log.failure)},
               {"capture_s", log.capture_s},     {"edits_graphs", log.edits_graphs},
               {"groups", Json::array()},        {"entries", Json::array()}};
  for (const LaunchGroup& group : log.groups) json["groups"].push_back(group_json(group));
  for (const EntryUse& use : log.entries)
    json["entries"].push_back({{"changed", use.changed},
                               {"unmatched", use.unmatched},
                               {"mismatch", kMismatchNames.at(static_cast<std::size_t>(use.mismatch))},
                               {"failure", text_or_null(use.failure)},
                               {"condition", use.condition}});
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
                 .edits_graphs = root["edits_graphs"].boolean(),
                 .is_complete = root["is_complete"].boolean(),
                 .failure = optional_text(root, "failure")};
  for (const Field& item : root["groups"].items()) log.groups.push_back(read_group(item, folder));
  for (const Field& item : root["entries"].items()) {
    const std::optional<Field> condition = item.find("condition");
    log.entries.push_back({item["changed"].integer(0, kLargestCount),
                           item["unmatched"].integer(0, kLargestCount),
                           static_cast<EntryUse::Mismatch>(read_choice(item["mismatch"], kMismatchNames)),
                           optional_text(item, "failure"),
                           static_cast<std::size_t>(condition ? condition->small_integer() : 0)});
  }
  return log;
}

}  // namespace ubench
