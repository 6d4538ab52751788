#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ubench {

/// One of the user's options for nvcc, under its long name.
struct NvccOption {
  std::string name;
  std::string value;  ///< Empty for a flag.
};

/// Whether an option of the host compiler sets macros or types that device code sees too, as -march does.
bool shapes_device_code(std::string_view host_option);

/// With or without leading dashes. Throws InputError for any but the options that shape the code.
NvccOption parse_nvcc_option(std::string_view given);

/// The values of the options with this name, in order.
std::vector<std::string> values_of_option(const std::vector<std::string>& options, std::string_view name);

/// The options that go on nvcc's command line as they are, whether it compiles or assembles.
std::vector<std::string> code_options(const std::vector<std::string>& options);

}  // namespace ubench
