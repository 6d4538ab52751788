#pragma once

#include <sys/types.h>

#include <string>

#include "ubench/base/files.hpp"
#include "ubench/tune/kernel_runner.hpp"

namespace ubench {

/// The worker crashed, died or ran past its deadline, and cannot be used again.
class WorkerLost : public Error {
 public:
  explicit WorkerLost(const std::string& reason, std::int64_t culprit = -1)
      : Error(reason), culprit_(culprit) {}
  /// The place in a timed batch of the launch that is to blame, or -1.
  std::int64_t culprit() const { return culprit_; }

 private:
  std::int64_t culprit_;
};

/// One end of a stream of messages.
class Channel {
 public:
  explicit Channel(FileDescriptor socket = FileDescriptor()) : socket_(std::move(socket)) {}

  /// If the other end is gone, the next `receive` says so.
  void send(std::string_view message) const;
  /// Nothing if the other end is gone.
  std::optional<std::string> receive() const;
  /// The same, for a message that is too large to copy again.
  std::optional<Bytes> receive_bytes() const;
  bool becomes_readable(int within_ms) const;

 private:
  FileDescriptor socket_;
};

using ChildBody = std::function<void(const Channel&, Pulse&)>;

/// A process that is killed with this object or this thread. What it prints is discarded.
class Child {
 public:
  /// A fork of this process.
  explicit Child(const ChildBody& body);
  /// A new program, given as the bytes of an executable whose `main` returns `run_as_child`.
  explicit Child(std::string_view program);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  void send(std::string_view message) const { channel_.send(message); }
  /// Throws WorkerLost if the child ends, or if its pulse stops for `patience_s`.
  std::string receive(double patience_s);

 private:
  /// Returns the child's end.
  FileDescriptor connect();
  /// Returns how it ended, as `waitpid` tells it.
  int end();

  FileDescriptor pulse_file_;
  std::shared_ptr<Pulse> pulse_;
  Channel channel_;
  pid_t id_ = -1;
};

/// A worker's process that has finished with its kernel. The next worker takes it over, which saves the
/// second that CUDA takes to start.
using SpareProcess = std::unique_ptr<Child>;

/// Returns the exit status.
int run_as_child(int argc, char** argv, const ChildBody& body);

}  // namespace ubench
