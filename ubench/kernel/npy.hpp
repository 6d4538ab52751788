#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "ubench/kernel/argument.hpp"

namespace ubench {

/// The array in a NumPy `.npy` file, in the order in which it is stored. A complex number becomes two
/// floats. Throws InputError, naming the file.
Buffer load_npy(const std::filesystem::path& path, std::uintmax_t max_bytes);
/// Likewise, over the caller's memory, which must outlive it. `dtype` is NumPy's, such as "<f4".
Buffer borrowed_array(std::string_view dtype, std::span<const std::byte> bytes, const std::string& source);

}  // namespace ubench
