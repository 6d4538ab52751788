#pragma once

#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "ubench/base/files.hpp"
#include "ubench/base/json.hpp"

namespace ubench {

/// Finished work, kept as it is done so that a run that was killed can go on. Each line of the file is a
/// checksum, a key and a value. One process holds a journal at a time.
class Journal {
 public:
  /// Reads what an earlier run left, and cuts off a last line that it did not finish.
  /// Throws InputError if another process has the file.
  explicit Journal(std::filesystem::path path);

  /// What an earlier run left under the key. The field is valid until the next call.
  std::optional<Field> find(const std::string& key);
  /// A later value for a key replaces an earlier one. The key must not hold a tab or a line break.
  void append(std::string_view key, const Json& value);

  bool resumes() const { return !earlier_.empty(); }
  const std::filesystem::path& path() const { return path_; }
  /// Once the results are safe elsewhere.
  void discard() const;

 private:
  std::filesystem::path path_;
  FileDescriptor file_;
  std::map<std::string, std::string> earlier_;
  Json found_;
};

/// Adds the sound lines at the start of `text` to `records`, and returns their length.
std::size_t read_journal_lines(std::string_view text, std::map<std::string, std::string>& records);

}  // namespace ubench
