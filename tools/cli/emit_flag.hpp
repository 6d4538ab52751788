#pragma once

#include <functional>

#include "tools/cli/command.hpp"
#include "tools/cli/output_file.hpp"
#include "ubench/search/answer.hpp"

namespace ubench {

/// `--emit` and `--namespace`.
class EmitFlag {
 public:
  std::vector<Option> after(std::vector<Option> options, const std::string& help);

  /// Parses the flags. Call it before any function below. Throws InputError.
  void check();
  bool asks_for(OutputKind kind) const;
  /// What goes to stdout in place of the answer.
  std::optional<OutputKind> printed() const;
  const std::vector<OutputOption>& files() const { return requests_; }
  /// The job's options that change the machine code, and that code of this kind would lack.
  static std::vector<std::string> options_lost(const KernelJob& job, OutputKind kind);
  /// Throws InputError if there are any, and this kind is asked for.
  void require_options_kept(const KernelJob& job, OutputKind kind) const;
  std::string name_space() const { return namespace_.value_or(""); }

  /// Prints to stderr if emitted code goes to stdout.
  void print_answer(const Command& command, const std::string& text) const;
  void write(const std::function<std::string(OutputKind)>& contents) const;
  std::string contents(OutputKind kind, const Answer& answer) const;

 private:
  std::vector<std::string> texts_;
  std::optional<std::string> namespace_;
  std::vector<OutputOption> requests_;
};

}  // namespace ubench
