#pragma once

#include <cstddef>
#include <string_view>

namespace ubench {

/// Splits PTX into words ("ld.global.f32", "%tid.x", "0f3F800000"), quoted strings and single marks.
class PtxLexer {
 public:
  PtxLexer(std::string_view text, std::string_view source);

  /// Empty at the end of the text.
  std::string_view peek() const { return token_; }
  /// Throws InputError at the end of the text.
  std::string_view take();
  bool accept(std::string_view token);
  void expect(std::string_view token);
  /// For the few directives that end with their line.
  std::string_view take_line();

  int line() const { return line_; }
  std::size_t token_begin() const { return position_ - token_.size(); }
  std::size_t previous_end() const { return previous_end_; }
  [[noreturn]] void reject(std::string_view problem) const;

 private:
  void skip_blanks();
  void advance();

  std::string_view text_;
  std::string_view source_;
  std::string_view token_;
  std::size_t position_ = 0;
  std::size_t previous_end_ = 0;
  int line_ = 1;
};

}  // namespace ubench
