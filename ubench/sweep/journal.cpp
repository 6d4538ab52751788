#include "ubench/sweep/journal.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

#include "ubench/base/error.hpp"
#include "ubench/base/hash.hpp"

namespace ubench {

std::size_t read_journal_lines(std::string_view text, std::map<std::string, std::string>& records) {
  std::size_t sound = 0;
  for (std::size_t end = 0; (end = text.find('\n', sound)) != std::string_view::npos; sound = end + 1) {
    const std::string_view line = text.substr(sound, end - sound);
    const std::size_t first_tab = line.find('\t');
    const std::string_view record = line.substr(first_tab + 1);
    const std::size_t second_tab = record.find('\t');
    if (second_tab == std::string_view::npos || line.substr(0, first_tab) != digest(record)) break;
    records[std::string(record.substr(0, second_tab))] = record.substr(second_tab + 1);
  }
  return sound;
}

Journal::Journal(std::filesystem::path path)
    : path_(std::move(path)), file_(open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)) {
  if (!file_) throw InputError(errno_message("open the journal", path_));
  if (flock(file_.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) throw InputError(errno_message("lock the journal", path_));
    throw InputError(
        fmt::format("another profile is using the journal {}; wait for it, or choose another folder with -o",
                    path_.string()));
  }
  const std::size_t sound = read_journal_lines(read_file(path_, UINTMAX_MAX), earlier_);
  if (ftruncate(file_.get(), static_cast<off_t>(sound)) != 0)
    throw Error(errno_message("repair the journal", path_));
}

std::optional<Field> Journal::find(const std::string& key) {
  const auto text = earlier_.find(key);
  if (text == earlier_.end()) return std::nullopt;
  found_ = parse_json(text->second, path_.string());
  return Field(found_, path_.string());
}

void Journal::append(std::string_view key, const Json& value) {
  const std::string record = fmt::format("{}\t{}", key, value.dump());
  if (!file_.write_all(fmt::format("{}\t{}\n", digest(record), record))) {
    throw Error(errno_message("write the journal", path_) + "; make room and run the same command to go on");
  }
}

void Journal::discard() const { std::filesystem::remove(path_); }

}  // namespace ubench
