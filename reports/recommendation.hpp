#pragma once  // Public interface.

// What `ubench recommend` prints. docs/choosing.md describes each form.

#include "ubench/advise/block_table.hpp"
#include "ubench/kernel/job.hpp"

namespace ubench {

/// A choice, with what was asked.
struct Answer {
  KernelJob job;
  std::vector<std::string> labels;  ///< For each question, its model as the user named it.
  std::vector<Question> questions;
  Choice choice;

  int rank() const { return questions.at(0).kernel.block_rank(); }
  /// As it would be launched on a device: over the job's extent, and compiled for the best block.
  Kernel kernel(std::size_t device = 0) const;
  /// The same for the launch line, where a probe's name would not be C++.
  Kernel users_kernel() const;
  /// "predicted", or "estimated" if the device's model is.
  std::string_view provenance(std::size_t device) const;
  /// The weaker of those over all the devices.
  std::string_view provenance() const;
  /// Those that tie with the best: whole warps first, then powers of two, then by time.
  std::vector<Shape> ties() const;
  std::vector<Config> tied_configs() const;
  /// The best is the user's own launch.
  bool keeps_reference() const;
  /// The notes, say, of every device. One that does not hold for all starts with the labels of those it holds
  /// for.
  std::vector<std::string> merged(std::vector<std::string> Recommendation::*remarks) const;
  /// Why a shape loses or cannot be launched, on the device where it does worst.
  std::string reason(const Contender& candidate) const;
  /// The launches that are not offered on some device.
  std::vector<Refusal> refused() const;
  /// About the job itself, and one for each of the user's blocks that is not offered.
  std::vector<std::string> warnings() const;
};

std::string answer_text(const Answer& answer);
std::string answer_json(const Answer& answer);

/// C++11 that needs no other file. Throws InputError if `name`, its namespace, is not an identifier. An empty
/// one is made from the kernel's name.
std::string block_header(const BlockTable& table, const std::string& name = {});
/// Where that header gives less than its user may expect, and what to do about it.
std::vector<std::string> header_notes(const BlockTable& table);
std::string block_header_json(const BlockTable& table, const std::string& name = {});

}  // namespace ubench
