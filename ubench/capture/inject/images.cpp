#include "ubench/capture/inject/images.hpp"

#include <elf.h>
#include <fatbinary_section.h>
#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

#include "ubench/base/error.hpp"
#include "ubench/compile/cubin.hpp"

namespace ubench {
namespace {

// NVIDIA does not publish the fatbin's layout. This is what nvcc writes, and the tests hold it to nvcc's
// output.
constexpr std::uint32_t kFatbinMagic = 0xba55ed50;
constexpr std::uint32_t kMostUnpackedBytes = 1U << 30;

struct FatbinHeader {
  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t header_bytes;
  std::uint64_t entries_bytes;
};

struct EntryHeader {
  enum Kind : std::uint16_t { kPtx = 1, kCubin = 2 };
  enum Flag : std::uint64_t {
    kLz4 = 0x2000,
    kZstd = 0x8000,
    kOneArchitecture = 0x100000,
    kOneFamily = 0x200000
  };

  std::uint16_t kind;
  std::uint16_t version;
  std::uint32_t header_bytes;
  std::uint64_t payload_bytes;
  std::uint32_t packed_bytes;
  std::uint32_t options_offset;
  std::uint32_t code_version;
  std::uint32_t architecture;
  std::uint64_t name;
  std::uint64_t flags;
  std::uint64_t reserved;
  std::uint64_t unpacked_bytes;
};

struct FatbinEntry {
  EntryHeader header;
  std::string_view extras;  ///< The header, and what lies between it and the payload.
  std::string_view payload;

  int architecture() const { return static_cast<int>(header.architecture); }
  /// 2 for a target such as sm_90a, 1 for one such as sm_100f, and otherwise 0.
  int specificity() const {
    return (header.flags & EntryHeader::kOneArchitecture) != 0 ? 2
           : (header.flags & EntryHeader::kOneFamily) != 0     ? 1
                                                               : 0;
  }

  /// Machine code runs on later minor revisions of its architecture, and plain PTX on anything later.
  bool runs_on(int capability) const {
    if (specificity() == 2) return architecture() == capability;
    const bool stays_in_family = header.kind == EntryHeader::kCubin || specificity() == 1;
    return architecture() <= capability && (!stays_in_family || architecture() / 10 == capability / 10);
  }

  std::string ptxas_options() const {
    if (header.options_offset == 0) return {};
    const auto [offset, length] = record_at<std::array<std::uint32_t, 2>>(extras, header.options_offset);
    return std::string(name_at(piece_of(extras, offset, length), 0));
  }
};

/// Byte by byte, since PTX may end before four.
bool has_magic(const void* start, std::uint32_t magic) {
  return std::strncmp(static_cast<const char*>(start), reinterpret_cast<const char*>(&magic), sizeof magic) ==
         0;
}

bool is_fatbin(std::string_view image) { return image.size() >= 4 && has_magic(image.data(), kFatbinMagic); }

std::vector<FatbinEntry> entries_of(std::string_view fatbin) {
  const auto outer = record_at<FatbinHeader>(fatbin, 0);
  std::vector<FatbinEntry> entries;
  for (std::string_view rest = piece_of(fatbin, outer.header_bytes, outer.entries_bytes); !rest.empty();) {
    const auto header = record_at<EntryHeader>(rest, 0);
    const std::uint64_t start = std::max<std::uint64_t>(header.header_bytes, sizeof header);
    entries.push_back({header, piece_of(rest, 0, start), piece_of(rest, start, header.payload_bytes)});
    rest.remove_prefix(start + header.payload_bytes);
  }
  return entries;
}

std::string unpacked(const FatbinEntry& entry) {
  const EntryHeader& header = entry.header;
  if (header.packed_bytes == 0) return std::string(entry.payload);
  const std::string_view packed = piece_of(entry.payload, 0, header.packed_bytes);
  std::string bytes(header.unpacked_bytes <= kMostUnpackedBytes ? header.unpacked_bytes : 0, '\0');
  const bool is_whole =
      (header.flags & EntryHeader::kZstd) != 0
          ? ZSTD_decompress(bytes.data(), bytes.size(), packed.data(), packed.size()) == header.unpacked_bytes
          : (header.flags & EntryHeader::kLz4) != 0 &&
                LZ4_decompress_safe(packed.data(), bytes.data(), static_cast<int>(packed.size()),
                                    static_cast<int>(bytes.size())) == std::ssize(bytes);
  if (!is_whole || bytes.empty()) throw Error("its code is compressed in a way that ubench cannot read");
  return bytes;
}

std::optional<FatbinEntry> chosen_cubin(std::string_view fatbin, int capability) {
  std::optional<FatbinEntry> best;
  for (const FatbinEntry& entry : entries_of(fatbin)) {
    if (entry.header.kind == EntryHeader::kCubin && entry.runs_on(capability) &&
        (!best || std::pair(entry.architecture(), entry.specificity()) >
                      std::pair(best->architecture(), best->specificity())))
      best = entry;
  }
  return best;
}

}  // namespace

bool is_wrapped_fatbin(const void* start) { return has_magic(start, FATBINC_MAGIC); }

std::string_view whole_image(const void* start) {
  if (is_wrapped_fatbin(start)) start = static_cast<const __fatBinC_Wrapper_t*>(start)->data;
  const auto* text = static_cast<const char*>(start);
  if (has_magic(start, kFatbinMagic)) {
    const auto header = record_at<FatbinHeader>({text, sizeof(FatbinHeader)}, 0);
    return {text, header.header_bytes + header.entries_bytes};
  }
  if (std::strncmp(text, ELFMAG, SELFMAG) != 0) return text;
  const auto elf = record_at<Elf64_Ehdr>({text, sizeof(Elf64_Ehdr)}, 0);
  return {text, std::max(elf.e_shoff + std::uint64_t{elf.e_shnum} * elf.e_shentsize,
                         elf.e_phoff + std::uint64_t{elf.e_phnum} * elf.e_phentsize)};
}

std::string cubin_for(std::string_view image, int capability) {
  if (!is_fatbin(image)) return std::string(image.starts_with(ELFMAG) ? image : "");
  const std::optional<FatbinEntry> cubin = chosen_cubin(image, capability);
  return cubin ? unpacked(*cubin) : "";
}

ModulePtx ptx_for(std::string_view image, int capability, int architecture) {
  if (!is_fatbin(image)) return {std::string(image.starts_with(ELFMAG) ? "" : name_at(image, 0)), ""};
  const std::optional<FatbinEntry> cubin = chosen_cubin(image, capability);
  std::optional<FatbinEntry> best;
  for (const FatbinEntry& entry : entries_of(image)) {
    if (entry.header.kind != EntryHeader::kPtx || entry.architecture() != architecture) continue;
    const bool suits = cubin ? entry.specificity() == cubin->specificity() : entry.runs_on(capability);
    if (suits && (!best || entry.specificity() > best->specificity())) best = entry;
  }
  return best ? ModulePtx{std::string(name_at(unpacked(*best), 0)), best->ptxas_options()} : ModulePtx{};
}

}  // namespace ubench
