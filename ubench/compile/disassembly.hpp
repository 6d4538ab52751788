#pragma once

#include <span>
#include <string>
#include <vector>

#include "ubench/compile/sass.hpp"

namespace ubench {

/// What ptxas makes of PTX that has one entry. Empty if there is no nvdisasm on PATH, or none that reads it.
Sass disassemble(const std::string& ptx, const std::string& target,
                 const std::vector<std::string>& nvcc_options);

/// Fills the compile cache for `disassemble`. nvdisasm takes half a second to start, so kernels go to it
/// together where they can share a module.
void disassemble_ahead(std::span<const std::string_view> ptx_texts, const std::string& target,
                       const std::vector<std::string>& nvcc_options);

}  // namespace ubench
