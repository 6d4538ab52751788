#pragma once

#include <functional>

#include "tools/cli/command.hpp"
#include "tools/cli/output_file.hpp"
#include "ubench/search/answer.hpp"

namespace ubench {

/// `--emit` and `--namespace`.
class EmitFlag {
 public:
  enum class Kind : std::uint8_t { header, ptx, cubin };

  std::vector<Option> after(std::vector<Option> options, const std::string& help);

  /// Reads the flags, and comes before all below. Throws InputError.
  void check();
  bool asks_for(Kind kind) const;
  /// What goes to stdout in place of the answer.
  std::optional<Kind> printed() const;
  std::vector<OutputOption> files() const;
  /// The job's options that change the machine code, and that code of this kind would lack.
  static std::vector<std::string> options_lost(const KernelJob& job, Kind kind);
  /// Throws InputError if there are any, and this kind is asked for.
  void require_options_kept(const KernelJob& job, Kind kind) const;
  std::string name_space() const { return namespace_.value_or(""); }

  /// To stderr, if code takes its place.
  void print_answer(const Command& command, const std::string& text) const;
  void write(const std::function<std::string(Kind)>& contents) const;
  std::string contents(Kind kind, const Answer& answer) const;

 private:
  struct Request {
    Kind kind = Kind::header;
    std::optional<std::string> file;
  };

  std::vector<std::string> texts_;
  std::optional<std::string> namespace_;
  std::vector<Request> requests_;
};

}  // namespace ubench
