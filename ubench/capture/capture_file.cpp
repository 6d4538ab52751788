#include "ubench/capture/capture_file.hpp"

#include <fmt/core.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <nlohmann/json.hpp>

#include "ubench/base/document.hpp"
#include "ubench/base/error.hpp"
#include "ubench/base/mapped_file.hpp"
#include "ubench/capture/private_file.hpp"

namespace ubench {
namespace {

constexpr std::string_view kCaptureFormat = "ubench-capture";
constexpr int kCaptureVersion = 2;
constexpr std::string_view kCaptureMagic = "ubench-capture\n\n";
constexpr std::size_t kPieceBytes = std::size_t{8} << 20;

/// The file's last bytes. The index comes after the sections, so that they can be written as they are read.
struct Trailer {
  std::uint64_t index_bytes = 0;
  std::uint64_t index_checksum = 0;
};

std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

Bytes as_byte_vector(std::string_view text) {
  const auto bytes = std::as_bytes(std::span(text));
  return {bytes.begin(), bytes.end()};
}

std::uint64_t checksum_of(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

Json section_json(std::size_t bytes, std::uint64_t checksum) {
  return {{"bytes", bytes}, {"checksum", fmt::format("{:016x}", checksum)}};
}

class CaptureWriter {
 public:
  explicit CaptureWriter(const std::filesystem::path& path) : file_(path) { file_.append(kCaptureMagic); }

  Json section(std::string_view bytes) {
    file_.append(bytes);
    return section_json(bytes.size(), checksum_of(bytes));
  }

  Json section(const MemoryBlock& block, const ReadMemory& read) {
    const auto bytes = static_cast<std::size_t>(block.bytes);
    piece_.resize(std::max(piece_.size(), std::min(bytes, kPieceBytes)));
    XXH3_state_t state;
    XXH3_INITSTATE(&state);
    XXH3_64bits_reset(&state);
    for (std::size_t done = 0; done < bytes; done += kPieceBytes) {
      const auto piece = std::span(piece_).first(std::min(bytes - done, kPieceBytes));
      read(block.address + done, piece);
      XXH3_64bits_update(&state, piece.data(), piece.size());
      file_.append(as_text(piece));
    }
    return section_json(bytes, XXH3_64bits_digest(&state));
  }

  void finish(const Json& index) {
    const std::string text = to_text(index);
    const Trailer trailer{text.size(), checksum_of(text)};
    file_.append(text);
    file_.append(as_text(std::as_bytes(std::span(&trailer, 1))));
    file_.finish();
  }

 private:
  PrivateFile file_;
  Bytes piece_;
};

/// Sections follow one another in the index's order, so together they are no larger than the file.
class SectionReader {
 public:
  explicit SectionReader(std::string_view sections) : rest_(sections) {}

  std::string_view next(const Field& section, std::int64_t least, std::int64_t most) {
    const auto bytes = static_cast<std::size_t>(section["bytes"].integer(least, most));
    if (bytes > rest_.size()) section.reject("is longer than what is left of the file");
    const std::string_view contents = rest_.substr(0, bytes);
    rest_.remove_prefix(bytes);
    if (section["checksum"].text() != fmt::format("{:016x}", checksum_of(contents)))
      section.reject("is damaged: its checksum does not match");
    return contents;
  }

  bool is_at_end() const { return rest_.empty(); }

 private:
  std::string_view rest_;
};

Json resources_json(const KernelResources& resources) {
  return {{"registers", resources.registers},
          {"static_shared_bytes", resources.static_shared_bytes},
          {"local_bytes", resources.local_bytes},
          {"carveout_percent", number_or_null(resources.carveout_percent)}};
}

KernelResources read_captured_resources(const Field& field) {
  KernelResources resources{.registers = field["registers"].small_integer(1, 255),
                            .static_shared_bytes = field["static_shared_bytes"].small_integer(0, 1 << 20),
                            .local_bytes = field["local_bytes"].small_integer(0, 1 << 20)};
  if (const auto share = field.find("carveout_percent"))
    resources.carveout_percent = share->small_integer(0, 100);
  return resources;
}

std::vector<MemoryBlock> read_memory(const Field& field, SectionReader& sections,
                                     const std::shared_ptr<const MappedFile>& file) {
  constexpr std::int64_t kAddressLimit = std::int64_t{1} << 57;
  std::vector<MemoryBlock> memory;
  std::int64_t end = 1;
  for (const Field& item : field.items()) {
    if (memory.size() == kMostBlocks) field.reject(fmt::format("has over {} blocks", kMostBlocks));
    const std::int64_t address = item["address"].integer(end, kAddressLimit);
    const std::string_view contents = sections.next(item, 1, kAddressLimit);
    memory.push_back({.address = static_cast<std::uint64_t>(address),
                      .bytes = std::ssize(contents),
                      .may_hold_pointers = item["may_hold_pointers"].boolean(),
                      .is_part = item["is_part"].boolean(),
                      .mapped = {file, std::as_bytes(std::span(contents))}});
    end = address + std::ssize(contents);
  }
  return memory;
}

Capture read_capture(const Field& index, SectionReader sections,
                     const std::shared_ptr<const MappedFile>& file) {
  constexpr std::int64_t kMostCodeBytes = std::int64_t{1} << 30;
  require_format(index, kCaptureFormat, kCaptureVersion);
  Capture capture{read_launch_key(index["launch"]), index["launch_number"].integer(1, INT64_MAX),
                  read_captured_resources(index["resources"])};
  if (const auto options = index.find("ptxas_options")) capture.ptxas_options = options->text();
  if (const auto version = index.find("driver_version")) capture.driver_version = version->small_integer();
  capture.cubin = sections.next(index["cubin"], 0, kMostCodeBytes);
  capture.ptx = sections.next(index["ptx"], capture.cubin.empty() ? 1 : 0, kMostCodeBytes);
  std::int64_t room = kMostParameterBytes;
  for (const Field& item : index["parameters"].items())
    room -= std::ssize(capture.parameters.emplace_back(as_byte_vector(sections.next(item, 1, room))));
  for (const Field& item : index["variables"].items())
    capture.variables.push_back(
        {item["name"].text(), as_byte_vector(sections.next(item, 1, kMostVariableBytes))});
  capture.memory = read_memory(index["memory"], sections, file);
  if (!sections.is_at_end()) index.reject("has bytes that its index does not list");
  return capture;
}

}  // namespace

void save_capture(const Capture& capture, const ReadMemory& read, const std::filesystem::path& path) {
  CaptureWriter writer(path);
  // A reader of version 1 would rewrite the PTX without its options.
  Json index = {{"format", kCaptureFormat},
                {"format_version", capture.ptxas_options.value_or("").empty() ? 1 : kCaptureVersion},
                {"launch", capture.key},
                {"launch_number", capture.launch_number},
                {"resources", resources_json(capture.resources)},
                {"ptxas_options", capture.ptxas_options ? Json(*capture.ptxas_options) : Json()},
                {"driver_version", capture.driver_version}};
  index["cubin"] = writer.section(capture.cubin);
  index["ptx"] = writer.section(capture.ptx);
  for (const char* list : {"parameters", "variables", "memory"}) index[list] = Json::array();
  for (const Bytes& parameter : capture.parameters)
    index["parameters"].push_back(writer.section(as_text(parameter)));
  for (const ModuleVariable& variable : capture.variables)
    index["variables"].emplace_back(writer.section(as_text(variable.contents)))["name"] = variable.name;
  for (const MemoryBlock& block : capture.memory) {
    index["memory"]
        .emplace_back(writer.section(block, read))
        .update({{"address", block.address},
                 {"may_hold_pointers", block.may_hold_pointers},
                 {"is_part", block.is_part}});
  }
  writer.finish(index);
}

bool is_capture_file(const std::filesystem::path& path) try {
  std::string start(kCaptureMagic.size(), '\0');
  read_part(path, 0, std::as_writable_bytes(std::span(start)));
  return start == kCaptureMagic;
} catch (const InputError&) {
  return false;
}

Capture load_capture(const std::filesystem::path& path) try {
  const auto file = std::make_shared<const MappedFile>(path);
  const std::string source = path.string();
  std::string_view bytes = as_text(file->bytes());
  if (!bytes.starts_with(kCaptureMagic))
    throw InputError(fmt::format("{} is not a capture; `ubench capture -- PROGRAM` makes them", source));
  bytes.remove_prefix(kCaptureMagic.size());
  Trailer trailer{UINT64_MAX};
  if (bytes.size() >= sizeof trailer) {
    std::memcpy(&trailer, &bytes[bytes.size() - sizeof trailer], sizeof trailer);
    bytes.remove_suffix(sizeof trailer);
  }
  if (trailer.index_bytes > bytes.size() ||
      checksum_of(bytes.substr(bytes.size() - trailer.index_bytes)) != trailer.index_checksum)
    throw InputError(fmt::format("{} is cut short, or its index is damaged; capture it again", source));
  const std::size_t split = bytes.size() - trailer.index_bytes;
  const Json index = parse_json(bytes.substr(split), source);
  return read_capture(Field(index, source), SectionReader(bytes.substr(0, split)), file);
} catch (const std::bad_alloc&) {
  throw_out_of_memory(path);
}

}  // namespace ubench
