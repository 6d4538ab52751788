#include "ubench/base/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstring>
#include <fstream>
#include <utility>

#include "ubench/base/error.hpp"

namespace ubench {

namespace fs = std::filesystem;

namespace {

fs::path part_of(const fs::path& target, pid_t writer) {
  return fmt::format("{}.{}.part", target.string(), writer);
}

/// A process that was killed while it wrote `target` left its part behind.
void remove_orphaned_parts(const fs::path& target) {
  std::error_code ignored;
  for (const fs::path& sibling : fs::directory_iterator(target.parent_path(), ignored)) {
    const std::string number = sibling.stem().extension().string();
    pid_t writer = 0;
    if (!number.empty()) std::from_chars(number.data() + 1, number.data() + number.size(), writer);
    if (writer > 0 && sibling == part_of(target, writer) && kill(writer, 0) != 0 && errno == ESRCH)
      fs::remove(sibling, ignored);
  }
}

/// Only root can give a file away. Where the group cannot be kept either, the new one gains no access.
bool keep_owner_and_mode(const FileDescriptor& file, const struct stat& old) {
  const bool keeps_group = fchown(file.get(), old.st_uid, old.st_gid) == 0 ||
                           fchown(file.get(), static_cast<uid_t>(-1), old.st_gid) == 0;
  // Some file systems have no modes.
  return fchmod(file.get(), old.st_mode & (keeps_group ? 0777 : 0707)) == 0 || errno == EPERM ||
         errno == ENOTSUP;
}

}  // namespace

std::string errno_message(std::string_view action, const fs::path& path) {
  const int cause = errno;
  return fmt::format("cannot {} {}: {}", action, path.string(), std::strerror(cause));
}

std::uintmax_t checked_file_size(const fs::path& path, std::uintmax_t max_bytes) {
  std::error_code failure;
  if (fs::is_other(path, failure))
    throw InputError(fmt::format("cannot read {}: it is not a regular file; save it as one", path.string()));
  const std::uintmax_t size = fs::file_size(path, failure);
  if (failure) throw InputError(fmt::format("cannot read {}: {}", path.string(), failure.message()));
  if (size > max_bytes) {
    throw InputError(fmt::format("{} has {} bytes; the limit is {}", path.string(), size, max_bytes));
  }
  return size;
}

void read_part(const fs::path& path, std::uintmax_t offset, std::span<std::byte> into) {
  std::ifstream file(path, std::ios::binary);
  if (!file.seekg(static_cast<std::streamoff>(offset))
           .read(reinterpret_cast<char*>(into.data()), std::ssize(into)))
    throw InputError(errno_message("read", path));
}

void throw_out_of_memory(const fs::path& path) {
  throw Error(fmt::format("there is too little memory to hold {}", path.string()));
}

std::string read_file(const fs::path& path, std::uintmax_t max_bytes) try {
  std::string contents(checked_file_size(path, max_bytes), '\0');
  read_part(path, 0, std::as_writable_bytes(std::span(contents)));
  return contents;
} catch (const std::bad_alloc&) {
  throw_out_of_memory(path);
}

fs::path file_written_for(fs::path path) {
  constexpr int kMostLinks = 40;  // As Linux follows.
  std::error_code absent;
  for (int links = 0; links < kMostLinks && fs::is_symlink(path, absent); ++links)
    path = path.parent_path() / fs::read_symlink(path);
  return fs::weakly_canonical("." / path);
}

void write_file(const fs::path& path, std::string_view contents) {
  write_file_in_parts(path, [&](const TextSink& append) { append(contents); });
}

void write_file_in_parts(const fs::path& path, const std::function<void(const TextSink&)>& produce) {
  // Renaming over /dev/stdout or a pipe would replace it.
  const bool in_place = fs::is_other(path);
  const fs::path target = in_place ? path : file_written_for(path);
  const fs::path written = in_place ? path : part_of(target, getpid());
  if (!in_place) remove_orphaned_parts(target);
  struct stat old {};
  const bool replaces = !in_place && stat(target.c_str(), &old) == 0;
  const FileDescriptor file(
      open(written.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, replaces ? 0600 : 0666));
  if (!file) throw InputError(errno_message("write", path));
  const auto require = [&](bool has_worked) {
    if (!has_worked) throw Error(errno_message("write", path));
  };
  try {
    require(!replaces || keep_owner_and_mode(file, old));
    produce([&](std::string_view part) { require(file.write_all(part)); });
    require(in_place || (fsync(file.get()) == 0 && rename(written.c_str(), target.c_str()) == 0));
  } catch (...) {
    if (!in_place) unlink(written.c_str());
    throw;
  }
}

void require_writable_folder(const fs::path& folder) {
  const fs::path named = folder.empty() ? "." : folder;
  std::error_code failure;
  fs::create_directories(named, failure);
  if (failure)
    throw InputError(fmt::format("cannot create the folder {}: {}", named.string(), failure.message()));
  std::string trial = (named / ".ubench-XXXXXX").string();
  if (!FileDescriptor(mkstemp(trial.data()))) throw InputError(errno_message("write in the folder", named));
  unlink(trial.c_str());
}

std::filesystem::path user_folder(const char* variable, const char* under_home) {
  const char* chosen = std::getenv(variable);
  if (chosen != nullptr && *chosen != 0) return std::filesystem::path(chosen) / "ubench";
  const char* home = std::getenv("HOME");
  return home != nullptr && *home != 0 ? std::filesystem::path(home) / under_home / "ubench"
                                       : std::filesystem::path();
}

FileDescriptor::FileDescriptor(FileDescriptor&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)) {}

FileDescriptor& FileDescriptor::operator=(FileDescriptor&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  return *this;
}

FileDescriptor::~FileDescriptor() {
  if (descriptor_ >= 0) close(descriptor_);
}

bool FileDescriptor::write_all(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

}  // namespace ubench
