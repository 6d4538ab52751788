#pragma once

// A command replaces a file only if ubench wrote it, as the same kind of output.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ubench {

enum class OutputKind : std::uint8_t {
  any,
  header,
  ptx,
  cubin,
  page,
  sweep,
  model,
  workload,
  csv,
  tuner_results,
  depfile
};

/// Throws InputError unless `output` names a file in a folder that exists, is none of `inputs`, and is new,
/// empty or an earlier output of this kind.
void require_output_file(std::string_view flag, const std::string& output,
                         const std::vector<std::string>& inputs, OutputKind kind = OutputKind::any);

struct OutputOption {
  std::string_view flag;
  std::optional<std::string> file;
  OutputKind kind = OutputKind::any;
};

/// The same for each that was given, before work that must not be lost: it makes the folders, and tries
/// writing there. No two may be one file.
void prepare_output_files(const std::vector<OutputOption>& outputs, const std::vector<std::string>& inputs);

/// Writes the file, and says so on stderr.
void write_output_file(const std::string& output, std::string_view contents);

/// PTX or a cubin, with the mark that identifies it as ubench's output.
std::string marked_as_output(OutputKind kind, std::string_view code);

}  // namespace ubench
