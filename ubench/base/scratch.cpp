#include "ubench/base/scratch.hpp"

#include <fmt/core.h>
#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <mutex>
#include <set>
#include <thread>

namespace ubench {
namespace {

struct LiveScratch {
  std::mutex mutex;
  std::set<std::filesystem::path> folders;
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
  for (const std::filesystem::path& folder : live_scratch().folders) {
    // A compiler may still be adding files.
    std::error_code failure;
    for (int attempt = 0; attempt == 0 || (failure && attempt < 10); ++attempt)
      std::filesystem::remove_all(folder, failure);
  }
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
  std::string name = (parent / "ubench-XXXXXX").string();
  const std::scoped_lock lock(live_scratch().mutex);
  if (mkdtemp(name.data()) == nullptr) throw Error(errno_message("create", name));
  live_scratch().folders.insert(path_ = name);
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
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

}  // namespace ubench
