#include "ubench/base/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>

#include <sys/resource.h>
#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include "ubench/base/error.hpp"
#include "ubench/base/files.hpp"

namespace ubench {
namespace {

/// A file in memory. Unlike a pipe it never fills, so nobody has to read while the child runs.
FileDescriptor open_capture(const std::string& program) {
  FileDescriptor file(memfd_create("output", MFD_CLOEXEC));
  if (!file) throw Error(errno_message("capture the output of", program));
  return file;
}

std::string captured(const FileDescriptor& file, const std::string& program) {
  std::string text(static_cast<std::size_t>(lseek(file.get(), 0, SEEK_END)), '\0');
  if (pread(file.get(), text.data(), text.size(), 0) != static_cast<ssize_t>(text.size())) {
    throw Error(errno_message("read the output of", program));
  }
  return text;
}

std::vector<char*> c_strings(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

ProgramExit wait_for(pid_t child, const std::string& program) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) throw Error(errno_message("wait for", program));
  }
  return WIFEXITED(status) ? ProgramExit{WEXITSTATUS(status)}
                           : ProgramExit{128 + WTERMSIG(status), WTERMSIG(status)};
}

constexpr std::array kPassedSignals{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};
std::atomic<pid_t> foreground_child = 0;

/// Forwards signals to the child while this object lives. Those from the terminal reach the child anyway.
class PassingSignals {
 public:
  explicit PassingSignals(pid_t child) {
    foreground_child = child;
    struct sigaction passing {};
    passing.sa_flags = SA_SIGINFO | SA_RESTART;
    passing.sa_sigaction = [](int number, siginfo_t* info, void*) {
      const pid_t receiver = foreground_child;
      if (receiver > 0 && info->si_code != SI_KERNEL && info->si_pid != receiver) kill(receiver, number);
    };
    for (std::size_t at = 0; at < before_.size(); ++at)
      sigaction(kPassedSignals.at(at), &passing, &before_.at(at));
  }
  PassingSignals(const PassingSignals&) = delete;
  PassingSignals& operator=(const PassingSignals&) = delete;
  ~PassingSignals() {
    for (std::size_t at = 0; at < before_.size(); ++at)
      sigaction(kPassedSignals.at(at), &before_.at(at), nullptr);
  }

 private:
  std::array<struct sigaction, kPassedSignals.size()> before_{};
};

}  // namespace

std::string with_last(const char* variable, const std::string& item) {
  const char* given = std::getenv(variable);
  return std::string(variable) + '=' + (given != nullptr && *given != 0 ? std::string(given) + ':' : "") +
         item;
}

std::vector<char*> environment_with(std::vector<std::string>& variables) {
  const std::vector<std::string> given = variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const auto replaces = [&](const std::string& own) {
      return std::string_view(*variable).starts_with(own.substr(0, own.find('=') + 1));
    };
    if (std::ranges::none_of(given, replaces)) variables.emplace_back(*variable);
  }
  return c_strings(variables);
}

ProcessResult run_process(std::vector<std::string> command, const std::filesystem::path& folder,
                          std::vector<std::string> variables) {
  const std::string& program = command.at(0);
  const FileDescriptor out = open_capture(program);
  const FileDescriptor err = open_capture(program);
  const std::vector<char*> arguments = c_strings(command);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, out.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, err.get(), STDERR_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  if (!folder.empty()) posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  pid_t child = 0;
  const int failure = posix_spawnp(&child, program.c_str(), &actions, nullptr, arguments.data(),
                                   environment_with(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) {
    errno = failure;
    throw Error(errno_message("start", program));
  }
  return {wait_for(child, program).status, captured(out, program), captured(err, program)};
}

ProgramExit run_in_foreground(std::vector<std::string> command, std::vector<std::string> variables,
                              bool prints_to_stderr) {
  sigset_t passed_on;
  sigset_t mask;
  sigemptyset(&passed_on);
  for (const int number : kPassedSignals) sigaddset(&passed_on, number);
  pthread_sigmask(SIG_BLOCK, &passed_on, &mask);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (prints_to_stderr) posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  posix_spawnattr_setsigmask(&attributes, &mask);
  pid_t child = 0;
  const int failure = posix_spawnp(&child, command.at(0).c_str(), &actions, &attributes,
                                   c_strings(command).data(), environment_with(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  const PassingSignals passing(child);
  pthread_sigmask(SIG_SETMASK, &mask, nullptr);
  errno = failure;
  if (failure != 0) throw InputError(errno_message("start", command.front()));
  return wait_for(child, command.front());
}

int exit_as(const ProgramExit& exit) {
  if (exit.signal == 0) return exit.status;
  std::fflush(nullptr);
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(exit.signal, SIG_DFL);
  raise(exit.signal);
  return exit.status;
}

}  // namespace ubench
