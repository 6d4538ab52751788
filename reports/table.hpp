#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace ubench {

inline constexpr std::size_t kTerminalColumns = 110;

enum class Align { left, right };

struct Column {
  std::string heading;
  Align align = Align::left;
};

struct Table {
  std::vector<Column> columns;
  std::vector<std::vector<std::string>> rows;  ///< A row may leave out its last cells.
};

/// Aligned columns two spaces apart, under their headings if any has one. Cells are made `printable`, and
/// a last column that is aligned left wraps at kTerminalColumns.
std::string to_text(const Table& table);

/// With each control character written out as an escape, so that a file's text cannot drive the terminal.
std::string printable(std::string_view text);

/// The code points in UTF-8 text.
std::size_t text_width(std::string_view text);

/// `printable` lines that break between words to fit kTerminalColumns. Later lines are indented.
std::string paragraph(std::string_view text, std::size_t indent = 2);

}  // namespace ubench
