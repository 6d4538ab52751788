#include "ubench/capture/capture_file.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "ubench/base/document.hpp"
#include "ubench/base/error.hpp"
#include "ubench/base/mapped_file.hpp"
#include "ubench/capture/private_file.hpp"
#include "ubench/kernel/texture_json.hpp"

namespace ubench {
namespace {

constexpr std::string_view kCaptureFormat = "ubench-capture";
constexpr int kCaptureVersion = 2;
constexpr std::int64_t kLeastSharedBytes = 1 << 20;
constexpr std::string_view kCaptureMagic = "ubench-capture\n\n";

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

Json section_json(std::size_t bytes, std::uint64_t checksum) {
  return {{"bytes", bytes}, {"checksum", fmt::format("{:016x}", checksum)}};
}

Json shared_section(const MemoryBlock& block, const ReadMemory& read, const std::filesystem::path& folder) {
  save_array(block, read, folder);
  Json json = section_json(static_cast<std::size_t>(block.bytes), block.checksum.value());
  json["is_shared"] = true;
  return json;
}

class CaptureWriter {
 public:
  explicit CaptureWriter(const std::filesystem::path& path) : file_(path) { file_.append(kCaptureMagic); }

  Json section(std::string_view bytes) {
    file_.append(bytes);
    return section_json(bytes.size(), checksum_of(bytes));
  }

  Json section(const MemoryBlock& block, const ReadMemory& read) {
    return section_json(static_cast<std::size_t>(block.bytes),
                        read_block(block, read, [&](std::string_view piece) { file_.append(piece); }));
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

std::vector<MemoryBlock> read_memory(const Field& field, SectionReader& sections,
                                     const std::shared_ptr<const MappedFile>& file) {
  constexpr std::int64_t kAddressLimit = std::int64_t{1} << 57;
  std::vector<MemoryBlock> memory;
  std::int64_t end = 1;
  for (const Field& item : field.items()) {
    if (memory.size() == kMostBlocks) field.reject(fmt::format("has over {} blocks", kMostBlocks));
    const std::int64_t address = item["address"].integer(end, kAddressLimit);
    MemoryBlock& block =
        memory.emplace_back(MemoryBlock{.address = static_cast<std::uint64_t>(address),
                                        .bytes = item["bytes"].integer(1, kAddressLimit),
                                        .may_hold_pointers = item["may_hold_pointers"].boolean(),
                                        .is_part = item["is_part"].boolean()});
    if (item.flag("is_shared")) {
      const std::uint64_t checksum = std::strtoull(item["checksum"].text().c_str(), nullptr, 16);
      block.mapped = load_array(checksum, block.bytes, file->path().parent_path());
    } else {
      block.mapped = {file, std::as_bytes(std::span(sections.next(item, 1, kAddressLimit)))};
    }
    end = address + block.bytes;
  }
  return memory;
}

Json captured_texture_json(const CapturedTexture& saved, CaptureWriter& writer) {
  Json json = writer.section(as_text(*saved.contents));
  json.update(texture_json(saved.texture));
  json["type"] = to_string(saved.type);
  json["is_aliased"] = saved.is_aliased;
  for (const auto& [holder, offset] : saved.places)
    json["handles"].push_back({{"holder", holder}, {"offset", offset}});
  return json;
}

CapturedTexture read_captured_texture(const Field& field, SectionReader& sections, const Capture& capture) {
  const std::optional<ScalarType> type = scalar_type_named(field["type"].text());
  if (!type) field["type"].reject("must be a type such as u8 or f32");
  CapturedTexture saved{*type,
                        read_texture(field),
                        {},
                        std::make_shared<const Bytes>(as_byte_vector(sections.next(field, 1, INT64_MAX))),
                        field["is_aliased"].boolean()};
  if (saved.contents->size() % size_of(*type) != 0)
    field["bytes"].reject("must be a whole number of elements");
  if (const auto problem =
          texture_problem(saved.texture, *type, std::ssize(*saved.contents) / size_of(*type)))
    field.reject("is not a texture: " + *problem);
  for (const Field& item : field["handles"].items()) {
    const auto holder = static_cast<std::size_t>(
        item["holder"].integer(0, std::ssize(capture.parameters) + std::ssize(capture.variables) - 1));
    saved.places.push_back({holder, item["offset"].integer(0, std::ssize(capture.holder(holder)) - 8)});
  }
  if (saved.places.empty()) field["handles"].reject("must not be empty");
  return saved;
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
  if (const auto whole = index.find("module_ptx"))
    capture.module_ptx = sections.next(*whole, 1, kMostCodeBytes);
  if (const auto bytes = index.find("image_bytes")) capture.image_bytes = bytes->integer(0, INT64_MAX);
  std::int64_t room = kMostParameterBytes;
  for (const Field& item : index["parameters"].items())
    room -= std::ssize(capture.parameters.emplace_back(as_byte_vector(sections.next(item, 1, room))));
  for (const Field& item : index["variables"].items())
    capture.variables.push_back(
        {item["name"].text(), as_byte_vector(sections.next(item, 1, kMostVariableBytes))});
  capture.memory = read_memory(index["memory"], sections, file);
  for (const Field& item : index.items_of("textures"))
    capture.textures.push_back(read_captured_texture(item, sections, capture));
  if (!sections.is_at_end()) index.reject("has bytes that its index does not list");
  return capture;
}

}  // namespace

SharedArrays share_large_blocks(Capture& capture, const ReadMemory& read) {
  SharedArrays arrays;
  for (MemoryBlock& block : capture.memory) {
    if (block.bytes < kLeastSharedBytes) continue;
    block.checksum = read_block(block, read, [](std::string_view) {});
    arrays[array_name(*block.checksum)] = block.bytes;
  }
  return arrays;
}

void save_capture(const Capture& capture, const ReadMemory& read, const std::filesystem::path& path) {
  CaptureWriter writer(path);
  Json index = {{"format", kCaptureFormat},
                {"format_version", kCaptureVersion},
                {"launch", capture.key},
                {"launch_number", capture.launch_number},
                {"resources", captured_resources_json(capture.resources)},
                {"ptxas_options", capture.ptxas_options ? Json(*capture.ptxas_options) : Json()},
                {"driver_version", capture.driver_version},
                {"image_bytes", capture.image_bytes}};
  index["cubin"] = writer.section(capture.cubin);
  index["ptx"] = writer.section(capture.ptx);
  if (!capture.module_ptx.empty()) index["module_ptx"] = writer.section(capture.module_ptx);
  for (const char* list : {"parameters", "variables", "memory"}) index[list] = Json::array();
  for (const Bytes& parameter : capture.parameters)
    index["parameters"].push_back(writer.section(as_text(parameter)));
  for (const ModuleVariable& variable : capture.variables)
    index["variables"].emplace_back(writer.section(as_text(variable.contents)))["name"] = variable.name;
  for (const MemoryBlock& block : capture.memory) {
    index["memory"]
        .emplace_back(block.checksum ? shared_section(block, read, path.parent_path())
                                     : writer.section(block, read))
        .update({{"address", block.address},
                 {"may_hold_pointers", block.may_hold_pointers},
                 {"is_part", block.is_part}});
  }
  for (const CapturedTexture& texture : capture.textures)
    index["textures"].push_back(captured_texture_json(texture, writer));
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
