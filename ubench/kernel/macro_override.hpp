#pragma once

#include <filesystem>
#include <vector>

#include "geometry/config.hpp"
#include "ubench/compile/nvcc.hpp"

namespace ubench {

/// Makes the request's text compile with these macros, whatever its files define them as. The files that do
/// define one, and those that include them, are replaced by edited copies among the request's headers.
/// `folders` are searched for headers, in order; the first only for names in quotes.
void override_macros(CompileRequest& request, const std::vector<Parameter>& macros,
                     const std::vector<std::filesystem::path>& folders);

/// `text`, and each header that it reaches in `folders`, once.
std::string with_headers(const std::string& text, const std::vector<std::filesystem::path>& folders);

}  // namespace ubench
