#include "ubench/ptx/lexer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "ubench/base/error.hpp"

namespace ubench {
namespace {

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$' || c == '%' || c == '.';
}

std::size_t token_length(std::string_view rest) {
  if (rest.empty()) return 0;
  if (rest.front() == '"') return std::min(rest.find_first_of("\"\n", 1), rest.size() - 1) + 1;
  std::size_t length = 0;
  while (length < rest.size()) {
    if (is_word_character(rest[length])) {
      ++length;
    } else if (length > 0 && rest.substr(length).starts_with("::")) {  // As in ld.global.L2::128B.
      length += 2;
    } else {
      break;
    }
  }
  return std::max<std::size_t>(length, 1);
}

}  // namespace

PtxLexer::PtxLexer(std::string_view text, std::string_view source) : text_(text), source_(source) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text_.starts_with(kByteOrderMark)) position_ = kByteOrderMark.size();
  advance();
}

void PtxLexer::reject(std::string_view problem) const {
  throw InputError(fmt::format("{}, line {}: {}", source_, line_, problem));
}

void PtxLexer::skip_blanks() {
  while (position_ < text_.size()) {
    const std::string_view rest = text_.substr(position_);
    std::size_t length = 1;
    if (rest.starts_with("//")) {
      length = std::min(rest.find('\n'), rest.size());
    } else if (rest.starts_with("/*")) {
      length = std::min(rest.find("*/", 2), rest.size() - 2) + 2;
    } else if (std::isspace(static_cast<unsigned char>(rest.front())) == 0 && rest.front() != '\0') {
      return;  // PTX saved from NVRTC ends with a zero byte.
    }
    line_ += static_cast<int>(std::ranges::count(rest.substr(0, length), '\n'));
    position_ += length;
  }
}

void PtxLexer::advance() {
  previous_end_ = position_;
  skip_blanks();
  token_ = text_.substr(position_, token_length(text_.substr(position_)));
  position_ += token_.size();
}

std::string_view PtxLexer::take() {
  if (token_.empty()) reject("the PTX ends in the middle of a statement");
  const std::string_view token = token_;
  advance();
  return token;
}

bool PtxLexer::accept(std::string_view token) {
  if (token_ != token) return false;
  advance();
  return true;
}

void PtxLexer::expect(std::string_view token) {
  if (!token_.empty() && token_ != token)
    reject(fmt::format("expected '{}' but found '{:.40}'", token, token_));
  take();
}

std::string_view PtxLexer::take_line() {
  const std::size_t begin = token_begin();
  position_ = std::min(text_.find('\n', begin), text_.size());
  const std::string_view line = text_.substr(begin, position_ - begin);
  advance();
  return line;
}

}  // namespace ubench
