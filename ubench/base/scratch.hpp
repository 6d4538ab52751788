#pragma once

#include <filesystem>
#include <string>

#include "ubench/base/error.hpp"
#include "ubench/base/files.hpp"

namespace ubench {

/// TMPDIR, or else /tmp. Throws InputError if it is no folder.
std::filesystem::path temporary_folder();

/// A folder that lasts as long as the object. If its process is killed, the next one that makes such a folder
/// in the same place removes it.
class Scratch {
 public:
  Scratch() : Scratch(temporary_folder()) {}
  explicit Scratch(const std::filesystem::path& parent);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const std::filesystem::path& path() const { return path_; }

  /// It is not synced.
  std::filesystem::path write(const std::string& name, std::string_view contents) const;

 private:
  std::filesystem::path path_;
  FileDescriptor claim_;
};

/// For a program's `main`. SIGINT, SIGTERM and SIGHUP still end the process, once its scratch folders are
/// gone.
void remove_scratch_on_signals();

}  // namespace ubench
