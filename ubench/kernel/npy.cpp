#include "ubench/kernel/npy.hpp"

#include <fmt/core.h>

#include <span>

#include "ubench/base/error.hpp"
#include "ubench/base/files.hpp"
#include "ubench/base/parse.hpp"

// The format is described in NumPy's manual, under numpy.lib.format.

namespace ubench {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

[[noreturn]] void reject(const std::string& source, std::string_view problem) {
  throw InputError(fmt::format("{} {}", source, problem));
}

/// What follows `key` in the header's dictionary, between one of `opening` and one of `closing`.
std::string_view header_value(std::string_view header, std::string_view key, std::string_view opening,
                              std::string_view closing, const std::string& source) {
  const std::size_t colon = header.find(':', header.find(key));
  const std::string_view rest = colon == std::string_view::npos ? "" : trim(header.substr(colon + 1));
  const std::size_t end = rest.find_first_of(closing, 1);
  if (rest.find_first_of(opening) != 0 || end == std::string_view::npos)
    reject(source,
           fmt::format("has no plain '{}' in its header; save an array of numbers with numpy.save", key));
  return rest.substr(1, end - 1);
}

/// With the count of one element.
Buffer element_of(std::string_view descr, const std::string& source) {
  if (descr.starts_with('>'))
    reject(source, "is big-endian; save it with a little-endian dtype such as '<f4'");
  const std::string_view code = descr.substr(descr.find_first_of("<|=") == 0 ? 1 : 0);
  if (code == "b1") return {.type = ScalarType::u8, .count = 1};
  if (code == "c8" || code == "c16")
    return {.type = code == "c8" ? ScalarType::f32 : ScalarType::f64, .count = 2};
  if (code.size() == 2) {
    if (const auto type = scalar_type_named(fmt::format("{}{}", code[0], 8 * (code[1] - '0'))))
      return {.type = *type, .count = 1};
  }
  reject(source, fmt::format("has the dtype '{:.40}'; save integers, floats or booleans", descr));
}

/// With no contents. `bytes` are the file's first.
Buffer parse_header(std::string_view bytes, std::int64_t file_bytes, const std::string& source) {
  if (bytes.size() < 12 || !bytes.starts_with(kMagic))
    reject(source, "is not a .npy file; write it with numpy.save");
  const int version = static_cast<unsigned char>(bytes[6]);
  if (version < 1 || version > 3)
    reject(source, fmt::format("has .npy version {}; 1 to 3 are known", version));
  const std::size_t length_bytes = version == 1 ? 2 : 4;
  std::uint32_t header_bytes = 0;
  std::memcpy(&header_bytes, &bytes[8], length_bytes);
  bytes.remove_prefix(8 + length_bytes);
  if (bytes.size() < header_bytes) reject(source, "is cut short in its header");
  const std::string_view header = bytes.substr(0, header_bytes);
  const std::int64_t data_bytes = file_bytes - static_cast<std::int64_t>(8 + length_bytes + header_bytes);

  Buffer buffer = element_of(header_value(header, "descr", "'\"", "'\"", source), source);
  for (const std::string_view axis : split(header_value(header, "shape", "(", ")", source), ",")) {
    if (!axis.empty())
      buffer.count *= parse_integer(axis, source + ", shape", 1, kMaxExtentSize / buffer.count);
  }
  if (data_bytes != buffer.bytes())
    reject(source,
           fmt::format("has {} bytes of data, but its header calls for {}", data_bytes, buffer.bytes()));
  buffer.file = source;
  return buffer;
}

}  // namespace

Buffer borrowed_array(std::string_view dtype, std::span<const std::byte> bytes, const std::string& source) {
  Buffer buffer = element_of(dtype, source);
  buffer.count = std::ssize(bytes) / size_of(buffer.type);
  buffer.file = source;
  buffer.mapped.bytes = bytes;
  return buffer;
}

Buffer load_npy(const std::filesystem::path& path, std::uintmax_t max_bytes) try {
  constexpr std::uintmax_t kMostHeaderBytes = 1 << 20;
  const std::uintmax_t size = checked_file_size(path, max_bytes);
  std::string start(std::min(size, kMostHeaderBytes), '\0');
  read_part(path, 0, std::as_writable_bytes(std::span(start)));
  Buffer buffer = parse_header(start, static_cast<std::int64_t>(size), path.string());
  const auto contents = std::make_shared<Bytes>(buffer.bytes());
  read_part(path, size - contents->size(), *contents);
  buffer.contents = contents;
  return buffer;
} catch (const std::bad_alloc&) {
  throw_out_of_memory(path);
}

}  // namespace ubench
