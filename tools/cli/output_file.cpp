#include "tools/cli/output_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "reports/table.hpp"
#include "ubench/base/build_info.hpp"
#include "ubench/base/error.hpp"
#include "ubench/base/files.hpp"

namespace ubench {
namespace {

namespace fs = std::filesystem;

/// A mark lies within this many bytes of its file's start, or of a cubin's end.
constexpr std::uintmax_t kMarkedBytes = 512;
constexpr std::string_view kCodeMark = "// A kernel's code, from ubench ";

/// How a kind of output starts, and what follows soon after.
struct OutputMark {
  OutputKind kind;
  std::string_view start;
  std::string_view later{};
};

constexpr std::array<OutputMark, 12> kOutputMarks{{
    {OutputKind::header, "// Thread blocks by device and extent, from ubench "},
    {OutputKind::header, "#pragma once\n\n// A kernel's code and its launcher, from ubench "},
    {OutputKind::ptx, kCodeMark},
    {OutputKind::cubin, "\177ELF", kCodeMark},
    {OutputKind::page, "<!doctype html>\n", "-inline'\">\n<title>ubench"},
    {OutputKind::sweep, "{\n  \"format\": \"ubench-sweep\""},
    {OutputKind::model, "{\n  \"format\": \"ubench-model\""},
    {OutputKind::any, "{\n  \"format\": \"ubench-plan\""},
    {OutputKind::workload, "{\n  \"workload\": \"gemm\",\n  \"device\": "},
    {OutputKind::workload, "{\n  \"workload\": \"cslm\",\n  \"device\": "},
    {OutputKind::csv, "device,kernel,block_x,block_y,block_z,threads,grid_x,grid_y,grid_z,time_us,samples,"},
    {OutputKind::tuner_results, "{\n", R"("written_by": "ubench")"},
}};

bool is_earlier_output(const fs::path& file, OutputKind kind) {
  const std::uintmax_t size = checked_file_size(file, UINTMAX_MAX);
  const auto part_at = [&](std::uintmax_t offset) {
    std::string part(std::min(size, kMarkedBytes), '\0');
    read_part(file, offset, std::as_writable_bytes(std::span(part)));
    return part;
  };
  const std::string head = part_at(0);
  const std::string tail = part_at(size - head.size());
  return std::ranges::any_of(kOutputMarks, [&](const OutputMark& mark) {
    return (kind == mark.kind || kind == OutputKind::any) && head.starts_with(mark.start) &&
           (mark.kind == OutputKind::cubin ? tail : head).find(mark.later) != std::string::npos;
  });
}

void require_replaceable(std::string_view flag, const std::string& output, OutputKind kind) {
  std::error_code absent;
  if (!fs::is_regular_file(output, absent)) return;
  if ((fs::status(output).permissions() & fs::perms::owner_write) == fs::perms::none)
    throw InputError(fmt::format("{} {} is read-only; name another file", flag, output));
  if (fs::is_empty(output) || is_earlier_output(output, kind)) return;
  throw InputError(fmt::format(
      "{} {} exists, and {}, so it would be lost; remove it, or name another file", flag, output,
      is_earlier_output(output, OutputKind::any) ? "is another kind of output" : "ubench did not write it"));
}

/// The files need not exist.
bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code absent;
  return fs::equivalent(a, b, absent) || file_written_for(a) == file_written_for(b);
}

}  // namespace

void require_output_file(std::string_view flag, const std::string& output,
                         const std::vector<std::string>& inputs, OutputKind kind) {
  std::error_code absent;
  for (const std::string& input : inputs) {
    if ((!input.empty() && input == output) || fs::equivalent(input, output, absent)) {
      throw InputError(
          fmt::format("{} {} is an input itself, which would be lost; name another file", flag, output));
    }
  }
  if (!fs::path(output).has_filename() || fs::is_directory(output, absent))
    throw InputError(fmt::format("{} '{}' must name a file", flag, output));
  if (!fs::is_directory(fs::absolute(output).parent_path(), absent))
    throw InputError(fmt::format("{} {}: there is no such folder", flag, output));
  require_replaceable(flag, output, kind);
}

void prepare_output_files(const std::vector<OutputOption>& outputs, const std::vector<std::string>& inputs) {
  std::vector<std::pair<std::string_view, std::string>> earlier;
  for (const auto& [flag, file, kind] : outputs) {
    if (!file) continue;
    const fs::path path = *file;
    if (std::error_code absent; path.has_filename() && !is_other(path, absent))
      require_writable_folder(path.parent_path());
    require_output_file(flag, *file, inputs, kind);
    for (const auto& [other_flag, other] : earlier) {
      if (is_same_file(other, *file))
        throw InputError(fmt::format("{} and {} name the same file; give each its own", other_flag, flag));
    }
    earlier.emplace_back(flag, *file);
  }
}

void write_output_file(const std::string& output, std::string_view contents) {
  write_file(output, contents);
  fmt::print(stderr, "Wrote {}\n", printable(output));
}

std::string marked_as_output(OutputKind kind, std::string_view code) {
  const std::string mark = fmt::format("{}{}.\n", kCodeMark, version());
  // Nothing in an ELF file refers to bytes after its last section.
  return kind == OutputKind::cubin ? std::string(code) + mark : mark + std::string(code);
}

}  // namespace ubench
