#pragma once

#include <cstdio>
#include <functional>

#include "tools/cli/command.hpp"
#include "tools/cli/output_file.hpp"
#include "ubench/gpu/device_info.hpp"
#include "ubench/kernel/problem.hpp"
#include "ubench/kernel/variant_offer.hpp"

namespace ubench {

/// What `--emit` is made from.
struct Shipment {
  const KernelJob* job = nullptr;
  const Problem* problem = nullptr;
  const DeviceInfo* device = nullptr;
  const std::optional<VariantOffer>* variant = nullptr;
  Config best;  ///< Of the kernel as it is written.
  LaunchVerdict verdict;
};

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

  std::FILE* answer_stream(std::FILE* usual) const { return printed() ? stderr : usual; }
  void write(const std::function<std::string(Kind)>& contents) const;
  std::string contents(Kind kind, const Shipment& shipment) const;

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
