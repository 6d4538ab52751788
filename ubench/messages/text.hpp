#pragma once

// messages/: a header of codes for each topic, and their sentences. A new code rebuilds only its topic's
// users.

#include "geometry/diagnostic.hpp"

namespace ubench {

std::string to_string(const Diagnostic& diagnostic);
/// One after another, as a paragraph.
std::string to_string(const std::vector<Diagnostic>& sentences);

template <class... Data>
std::string text_of(Code code, const Data&... data) {
  return to_string(Diagnostic(code, data...));
}

template <class Diagnostics>
std::vector<std::string> texts_of(const Diagnostics& diagnostics) {
  std::vector<std::string> texts;
  texts.reserve(diagnostics.size());
  for (const Diagnostic& diagnostic : diagnostics) texts.push_back(to_string(diagnostic));
  return texts;
}

}  // namespace ubench
