#pragma once

#include <filesystem>
#include <string_view>

#include "geometry/shape.hpp"
#include "ubench/kernel/job.hpp"

namespace ubench {

using NamedArrays = std::map<std::string, Buffer, std::less<>>;

/// Where "@NAME" is looked for: among the arrays in memory, and else as a file.
struct ArraySource {
  std::filesystem::path folder;
  const NamedArrays* in_memory = nullptr;
};

/// Reads what `--arg` takes (docs/reference.md): "i32=4096", "f32[64*64]=uniform(0,1)", "{i32=4,f32=0.5}",
/// "@input.npy". Given an extent, X, Y and Z name its sides.
/// Those of its sizes that do are added to `sizes`. Throws InputError, which quotes the text.
Argument parse_argument(std::string_view spec, const ArraySource& arrays = {},
                        const std::optional<Extent>& extent = {}, std::vector<SizeFormula>* sizes = nullptr);

/// The spec with each x, y or z that stands for a number in capitals. An "x" that multiplies stays, as do
/// files' names.
std::string with_capital_sides(std::string_view spec);

/// Reads what `--symbol` takes: a variable's name, "=", and its contents, written as an argument is.
Symbol parse_symbol(std::string_view text, const ArraySource& arrays = {},
                    const std::optional<Extent>& extent = {}, std::vector<SizeFormula>* sizes = nullptr);

}  // namespace ubench
