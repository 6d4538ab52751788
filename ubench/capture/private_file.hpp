#pragma once

#include "ubench/base/files.hpp"

namespace ubench {

inline constexpr std::string_view kPartExtension = ".part";

/// A file that is written from inside a user's program. Only the user may read it, and it has its name only
/// once it is whole. It is not synced, as the program would wait for that. Everything throws Error.
class PrivateFile {
 public:
  explicit PrivateFile(std::filesystem::path path);
  PrivateFile(const PrivateFile&) = delete;
  PrivateFile& operator=(const PrivateFile&) = delete;
  /// Removes it unless it was finished.
  ~PrivateFile();

  void append(std::string_view bytes);
  void finish();

 private:
  std::filesystem::path path_;
  std::filesystem::path part_;
  FileDescriptor file_;
  std::uint64_t written_ = 0;
};

/// As `write_file`, but only the user may read a new file. One that is replaced keeps its mode.
void write_private_file(const std::filesystem::path& path, std::string_view contents);

}  // namespace ubench
