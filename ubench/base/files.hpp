#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace ubench {

inline constexpr std::uintmax_t kMaxFileBytes = std::uintmax_t{512} << 20;

/// Throws InputError if the file is missing, is not a regular file or is longer than `max_bytes`.
std::string read_file(const std::filesystem::path& path, std::uintmax_t max_bytes = kMaxFileBytes);

/// The two halves of that, for a file that is too large to hold twice.
std::uintmax_t checked_file_size(const std::filesystem::path& path, std::uintmax_t max_bytes);
void read_part(const std::filesystem::path& path, std::uintmax_t offset, std::span<std::byte> into);

/// In place of a `std::bad_alloc`, an Error that names the file.
[[noreturn]] void throw_out_of_memory(const std::filesystem::path& path);

/// Past every symbolic link, even one whose file does not exist yet.
std::filesystem::path file_written_for(std::filesystem::path path);

/// Replaces the file in one step, so that a reader sees the old contents or the new and never a part. It
/// keeps its mode, a symbolic link to it stays, and its other hard links keep the old contents.
void write_file(const std::filesystem::path& path, std::string_view contents);

using TextSink = std::function<void(std::string_view)>;
/// The same, with what `produce` gives to its sink.
void write_file_in_parts(const std::filesystem::path& path,
                         const std::function<void(const TextSink&)>& produce);

/// Creates the folder if need be, and throws InputError if files cannot be written there.
void require_writable_folder(const std::filesystem::path& folder);

/// ubench's folder in the one that an XDG variable names, or in its usual place under HOME.
/// Empty if there is neither.
std::filesystem::path user_folder(const char* variable, const char* under_home);

/// An owned POSIX file descriptor.
class FileDescriptor {
 public:
  explicit FileDescriptor(int descriptor = -1) : descriptor_(descriptor) {}
  FileDescriptor(FileDescriptor&& other) noexcept;
  FileDescriptor& operator=(FileDescriptor&& other) noexcept;
  FileDescriptor(const FileDescriptor&) = delete;
  FileDescriptor& operator=(const FileDescriptor&) = delete;
  ~FileDescriptor();

  int get() const { return descriptor_; }
  explicit operator bool() const { return descriptor_ >= 0; }

  /// False, with errno set, if not everything was written.
  bool write_all(std::string_view bytes) const;

 private:
  int descriptor_;
};

/// "cannot <action> <path>: <errno's text>".
std::string errno_message(std::string_view action, const std::filesystem::path& path);

}  // namespace ubench
