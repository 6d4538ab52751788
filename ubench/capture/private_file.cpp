#include "ubench/capture/private_file.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "ubench/base/error.hpp"

namespace ubench {

PrivateFile::PrivateFile(std::filesystem::path path)
    : path_(std::move(path)),
      part_(path_.string().append(kPartExtension)),
      file_(open(part_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) {
  if (!file_) throw Error(errno_message("write", path_));
}

PrivateFile::~PrivateFile() { unlink(part_.c_str()); }

void PrivateFile::append(std::string_view bytes) {
  // A write past this limit would end the program with SIGXFSZ.
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  errno = EFBIG;
  if ((written_ += bytes.size()) > limit.rlim_cur || !file_.write_all(bytes))
    throw Error(errno_message("write", path_));
}

void PrivateFile::finish() {
  if (rename(part_.c_str(), path_.c_str()) != 0) throw Error(errno_message("write", path_));
}

void write_private_file(const std::filesystem::path& path, std::string_view contents) {
  std::error_code ignored;
  const bool is_new = !std::filesystem::exists(path, ignored) &&
                      FileDescriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  try {
    write_file(path, contents);
  } catch (const Error&) {
    if (is_new) std::filesystem::remove(path, ignored);
    throw;
  }
}

}  // namespace ubench
