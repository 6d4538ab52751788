#include "ubench/tune/child.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <utility>

#include "ubench/base/package.hpp"
#include "ubench/base/process.hpp"

namespace ubench {
namespace {

FileDescriptor file_in_memory(std::string_view contents) {
  FileDescriptor file(memfd_create("ubench-worker", MFD_CLOEXEC));
  if (!file || !file.write_all(contents)) throw Error(errno_message("share memory with", "a worker process"));
  return file;
}

FileDescriptor new_pulse_file() { return file_in_memory(std::string(sizeof(Pulse), '\0')); }

std::shared_ptr<Pulse> mapped_pulse(int file) {
  void* memory = mmap(nullptr, sizeof(Pulse), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (memory == MAP_FAILED) throw Error(errno_message("share memory with", "a worker process"));
  return {new (memory) Pulse, [](Pulse* pulse) { munmap(pulse, sizeof(Pulse)); }};
}

bool send_all(int socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return false;
    if (sent > 0) bytes.remove_prefix(static_cast<std::size_t>(sent));
  }
  return true;
}

bool receive_all(int socket, char* into, std::size_t bytes) {
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t got = recv(socket, into + done, bytes - done, 0);
    if (got == 0 || (got < 0 && errno != EINTR)) return false;
    if (got > 0) done += static_cast<std::size_t>(got);
  }
  return true;
}

template <class Message>
std::optional<Message> receive_message(int socket) {
  std::size_t length = 0;
  if (!receive_all(socket, reinterpret_cast<char*>(&length), sizeof length)) return std::nullopt;
  Message message(length, typename Message::value_type{});
  if (!receive_all(socket, reinterpret_cast<char*>(message.data()), length)) return std::nullopt;
  return message;
}

/// A hung kernel must not outlive its supervisor, a kernel's printf must not reach the result, and the
/// parent's signal handlers have no business here.
void detach_from(pid_t parent) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  const FileDescriptor nowhere(open("/dev/null", O_WRONLY));
  dup2(nowhere.get(), STDOUT_FILENO);
  dup2(nowhere.get(), STDERR_FILENO);
  for (const int number : {SIGSEGV, SIGABRT, SIGINT, SIGTERM, SIGHUP}) std::signal(number, SIG_DFL);
}

}  // namespace

void Channel::send(std::string_view message) const {
  const std::size_t length = message.size();
  if (send_all(socket_.get(), {reinterpret_cast<const char*>(&length), sizeof length}))
    send_all(socket_.get(), message);
}

std::optional<std::string> Channel::receive() const { return receive_message<std::string>(socket_.get()); }

std::optional<Bytes> Channel::receive_bytes() const { return receive_message<Bytes>(socket_.get()); }

bool Channel::becomes_readable(int within_ms) const {
  pollfd watched{socket_.get(), POLLIN, 0};
  return poll(&watched, 1, within_ms) > 0;
}

FileDescriptor Child::connect() {
  std::array<int, 2> sockets{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) != 0)
    throw Error(errno_message("connect to", "a worker process"));
  channel_ = Channel(FileDescriptor(sockets[0]));
  return FileDescriptor(sockets[1]);
}

Child::Child(std::string_view program)
    : pulse_file_(new_pulse_file()), pulse_(mapped_pulse(pulse_file_.get())) {
  const FileDescriptor far_end = connect();
  const FileDescriptor executable = file_in_memory(program);
  const std::string path = fmt::format("/proc/self/fd/{}", executable.get());
  std::array<std::string, 4> words{"ubench-worker", std::to_string(getpid()), std::to_string(far_end.get()),
                                   std::to_string(pulse_file_.get())};
  const std::array<char*, 5> arguments{words[0].data(), words[1].data(), words[2].data(), words[3].data(),
                                       nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  // Duplicating a descriptor onto itself keeps it open across exec.
  for (const int kept : {far_end.get(), pulse_file_.get()})
    posix_spawn_file_actions_adddup2(&actions, kept, kept);
  // A program in memory has no folder for a run path to start from.
  std::vector<std::string> variables;
  if (!package_libraries().empty()) variables.push_back(with_last("LD_LIBRARY_PATH", package_libraries()));
  const int failure = posix_spawn(&id_, path.c_str(), &actions, nullptr, arguments.data(),
                                  environment_with(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  errno = failure;
  if (failure != 0) throw Error(errno_message("start", "a worker process"));
}

int run_as_child(int argc, char** argv, const ChildBody& body) try {
  if (argc != 4) return 2;
  detach_from(std::stoi(argv[1]));
  body(Channel(FileDescriptor(std::stoi(argv[2]))), *mapped_pulse(std::stoi(argv[3])));
  return 0;
} catch (const std::exception&) {
  return 1;
}

Child::Child(const ChildBody& body) : pulse_file_(new_pulse_file()), pulse_(mapped_pulse(pulse_file_.get())) {
  const Channel far_end(connect());
  const pid_t parent = getpid();
  id_ = fork();
  if (id_ < 0) throw Error(errno_message("start", "a worker process"));
  if (id_ > 0) return;
  // The child never returns into its caller's frames, and runs none of the parent's exit handlers.
  try {
    detach_from(parent);
    channel_ = Channel();
    body(far_end, *pulse_);
  } catch (...) {
    _exit(1);
  }
  _exit(0);
}

Child::~Child() { end(); }

int Child::end() {
  int status = 0;
  const pid_t id = std::exchange(id_, -1);
  if (id <= 0) return status;
  kill(id, SIGKILL);
  while (waitpid(id, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

std::string Child::receive(double patience_s) {
  // Silence is counted in ticks and not by the clock, so that time spent suspended is no hang.
  constexpr int kTickMs = 20;
  std::uint64_t beats = pulse_->beats;
  for (double silent_s = 0; !channel_.becomes_readable(kTickMs);) {
    const std::uint64_t before = std::exchange(beats, pulse_->beats);
    silent_s = beats == before ? silent_s + kTickMs / 1000.0 : 0;
    if (silent_s < patience_s) continue;
    end();
    throw WorkerLost(fmt::format("hung: it ran past the deadline of {:.3g} s", patience_s), pulse_->awaited);
  }
  if (std::optional<std::string> message = channel_.receive()) return std::move(*message);
  const int status = end();
  throw WorkerLost(
      WIFSIGNALED(status)
          ? fmt::format("crashed: the worker ended by a signal ({})", strsignal(WTERMSIG(status)))
          : fmt::format("crashed: the worker exited with status {}", WEXITSTATUS(status)));
}

}  // namespace ubench
