#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ubench {

/// Throws InputError unless `output` names a file in a folder that exists, and is none of `inputs`.
void require_output_file(std::string_view flag, const std::string& output,
                         const std::vector<std::string>& inputs);

/// The same before a measurement, which must not be lost: it makes the folder, and tries writing there.
void prepare_output_file(std::string_view flag, const std::string& output,
                         const std::vector<std::string>& inputs);

struct OutputOption {
  std::string_view flag;
  std::optional<std::string> file;
};

/// The same for each that was given. No two may be one file.
void prepare_output_files(const std::vector<OutputOption>& outputs, const std::vector<std::string>& inputs);

/// Writes the file, and says so on stderr.
void write_output_file(const std::string& output, std::string_view contents);

}  // namespace ubench
