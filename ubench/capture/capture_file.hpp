#pragma once

// A .capture file. docs/reference.md has the layout.

#include <filesystem>

#include "ubench/capture/array_file.hpp"

namespace ubench {

inline constexpr std::string_view kCaptureExtension = ".capture";

/// The sizes of the files that a capture shares with others in its folder, by name.
using SharedArrays = std::map<std::string, std::int64_t>;

/// Has each large block saved as an array. The sizes are those before compression.
SharedArrays share_large_blocks(Capture& capture, const ReadMemory& read);

/// Takes the memory from `read`, a piece at a time, and not from the blocks. Only the user may read the file,
/// and it has its name only once it is whole. Throws Error, and then leaves no capture.
void save_capture(const Capture& capture, const ReadMemory& read, const std::filesystem::path& path);

/// By its first bytes.
bool is_capture_file(const std::filesystem::path& path);

/// Memory in the file itself stays there, mapped. Throws an InputError that names any damage.
Capture load_capture(const std::filesystem::path& path);

}  // namespace ubench
