#include "ubench/base/scratch.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <semaphore.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <fstream>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

// Beside each folder lies its claim: a file that shows the folder to be ubench's, and that its process keeps
// locked. The kernel drops the lock however the process ends.

namespace ubench {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kScratchPrefix = "ubench-";
constexpr std::string_view kClaimEnding = ".lock";

fs::path claim_of(fs::path folder) { return folder += kClaimEnding; }

/// It names the host, since not every shared file system shows one host's locks to another.
std::string claim_text(const fs::path& folder) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return fmt::format("{} is a scratch folder of ubench on {}\n", folder.filename().string(), host.data());
}

/// The text follows the lock, so no other process finds a valid claim unlocked. Where files cannot be locked
/// there is no text, and only the owner removes the folder.
FileDescriptor make_claim(const fs::path& folder) {
  FileDescriptor claim(open(claim_of(folder).c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (claim && flock(claim.get(), LOCK_EX) == 0) claim.write_all(claim_text(folder));
  return claim;
}

/// If anything stays, so does the claim, and a later run tries again.
void remove_with_claim(const fs::path& folder) {
  // A compiler may still be adding files.
  std::error_code failure;
  for (int attempt = 0; attempt == 0 || (failure && attempt < 10); ++attempt) fs::remove_all(folder, failure);
  if (!failure) fs::remove(claim_of(folder), failure);
}

/// Nothing more, from the first entry that cannot be read.
std::vector<fs::path> readable_entries(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code failure;
  for (fs::directory_iterator at(folder, failure); !failure && at != fs::directory_iterator();
       at.increment(failure))
    entries.push_back(at->path());
  return entries;
}

/// A compiler or a captured program can outlive the ubench that started it. It then works in the folder, or
/// has it in its environment.
bool is_used_by_a_process(const fs::path& folder) {
  const std::string name = '/' + folder.filename().string();
  for (const fs::path& process : readable_entries("/proc")) {
    std::error_code unreadable;
    std::string text = fs::read_symlink(process / "cwd", unreadable).string();
    std::ifstream variables(process / "environ");
    while (text.find(name) == std::string::npos && std::getline(variables, text, '\0')) {
    }
    if (text.find(name) != std::string::npos) return true;
  }
  return false;
}

bool is_own(const fs::path& path, mode_t type) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0 && (status.st_mode & S_IFMT) == type && status.st_uid == geteuid();
}

void remove_if_abandoned(const fs::path& folder) {
  std::error_code absent;
  if (!is_own(claim_of(folder), S_IFREG) ||
      (fs::exists(fs::symlink_status(folder, absent)) && !is_own(folder, S_IFDIR)))
    return;
  const FileDescriptor claim(open(claim_of(folder).c_str(), O_RDWR | O_NOFOLLOW | O_CLOEXEC));
  const std::string wanted = claim_text(folder);
  std::string text(wanted.size() + 1, '\0');
  text.resize(static_cast<std::size_t>(std::max<ssize_t>(read(claim.get(), text.data(), text.size()), 0)));
  if (text == wanted && flock(claim.get(), LOCK_EX | LOCK_NB) == 0 && !is_used_by_a_process(folder))
    remove_with_claim(folder);
}

void remove_abandoned_folders(const fs::path& parent) {
  for (fs::path& entry : readable_entries(parent)) {
    if (entry.filename().string().starts_with(kScratchPrefix) && entry.extension() == kClaimEnding)
      remove_if_abandoned(entry.replace_extension());
  }
}

struct LiveScratch {
  std::mutex mutex;
  std::set<fs::path> folders;
  std::set<fs::path> swept_parents;
};

LiveScratch& live_scratch() {
  static auto& live = *new LiveScratch;  // Never destroyed, as a signal may come during `exit`.
  return live;
}

sem_t signal_has_come;
std::atomic<int> ending_signal = 0;

void remove_all_and_end() {
  while (sem_wait(&signal_has_come) != 0) {
  }
  // The lock is held to the end, so no other thread can make a folder, or report an error for a removed one.
  const std::scoped_lock lock(live_scratch().mutex);
  for (const fs::path& folder : live_scratch().folders) remove_with_claim(folder);
  std::signal(ending_signal, SIG_DFL);
  raise(ending_signal);
}

}  // namespace

std::filesystem::path temporary_folder() {
  const char* named = std::getenv("TMPDIR");
  if (named == nullptr || *named == 0) return "/tmp";
  if (std::error_code failure; !std::filesystem::is_directory(named, failure))
    throw InputError(fmt::format("TMPDIR is {}, which is no folder; create it, or unset TMPDIR", named));
  return std::filesystem::absolute(named);
}

Scratch::Scratch(const std::filesystem::path& parent) {
  std::string name = (parent / kScratchPrefix).string() + "XXXXXX";
  const std::scoped_lock lock(live_scratch().mutex);
  if (live_scratch().swept_parents.insert(parent).second) remove_abandoned_folders(parent);
  if (mkdtemp(name.data()) == nullptr) throw Error(errno_message("create", name));
  live_scratch().folders.insert(path_ = name);
  claim_ = make_claim(path_);
}

Scratch::~Scratch() {
  remove_with_claim(path_);
  const std::scoped_lock lock(live_scratch().mutex);
  live_scratch().folders.erase(path_);
}

void remove_scratch_on_signals() {
  sem_init(&signal_has_come, 0, 0);
  std::thread(remove_all_and_end).detach();
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    const auto before = std::signal(number, [](int arrived) {
      ending_signal = arrived;
      sem_post(&signal_has_come);
    });
    if (before == SIG_IGN) std::signal(number, SIG_IGN);  // As under nohup.
  }
}

std::filesystem::path Scratch::write(const std::string& name, std::string_view contents) const {
  const std::filesystem::path file = path_ / name;
  const FileDescriptor opened(open(file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!opened || !opened.write_all(contents)) throw Error(errno_message("write", file));
  return file;
}

}  // namespace ubench
