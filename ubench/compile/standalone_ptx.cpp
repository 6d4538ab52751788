#include "ubench/compile/standalone_ptx.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "ubench/base/parse.hpp"
#include "ubench/compile/nvcc_options.hpp"
#include "ubench/ptx/lexer.hpp"
#include "ubench/ptx/module.hpp"

namespace ubench {
namespace {

/// As for nvcc, the last one counts.
std::string last_value(const std::vector<std::string>& options, std::string_view name) {
  const std::vector<std::string> values = values_of_option(options, name);
  return values.empty() ? "" : values.back();
}

/// ptxas fuses a product and a sum only if neither names its rounding.
bool may_be_fused(std::string_view opcode) {
  constexpr std::array<std::string_view, 4> kRoundings{"rn", "rz", "rm", "rp"};
  const std::vector<std::string_view> parts = split(opcode, ".");
  return parts.size() > 1 && (parts[0] == "mul" || parts[0] == "add" || parts[0] == "sub") &&
         (parts.back().starts_with('f') || parts.back().starts_with("bf")) &&
         std::ranges::find_first_of(parts, kRoundings) == parts.end();
}

std::string unfused(std::string_view ptx) {
  std::string text;
  std::size_t copied = 0;
  for (PtxLexer lexer(ptx, "PTX"); !lexer.peek().empty(); lexer.take()) {
    if (!may_be_fused(lexer.peek())) continue;
    const std::size_t dot = ptx.find('.', lexer.token_begin());
    text.append(ptx.substr(copied, dot - copied)).append(".rn");
    copied = dot;
  }
  return text.append(ptx.substr(copied));
}

/// A kernel's own cap or launch bounds override -maxrregcount.
bool limits_registers(std::string_view directives) {
  for (PtxLexer lexer(directives, "PTX"); !lexer.peek().empty();) {
    const std::string_view word = lexer.take();
    if (word == ".maxnreg" || word == ".maxntid" || word == ".reqntid") return true;
  }
  return false;
}

}  // namespace

std::vector<std::string> options_lost_in_ptx(const std::vector<std::string>& nvcc_options) {
  std::vector<std::string> lost;
  for (const char* name : {"dlcm", "dscm"}) {
    if (const std::string value = last_value(nvcc_options, name); !value.empty())
      lost.push_back(fmt::format("{}={}", name, value));
  }
  return lost;
}

std::string standalone_ptx(std::string ptx, const std::string& entry,
                           const std::vector<std::string>& nvcc_options) {
  if (last_value(nvcc_options, "fmad") == "false") ptx = unfused(ptx);
  const std::string cap = last_value(nvcc_options, "maxrregcount");
  if (cap.empty() || cap == "0") return ptx;
  const PtxModule module = parse_ptx(ptx);
  const PtxFunction& function = *module.find(entry);
  const std::size_t begin = function.directives_begin;
  if (!limits_registers(std::string_view(ptx).substr(begin, function.body_begin - begin)))
    ptx.insert(begin, fmt::format("\n.maxnreg {}\n", cap));
  return ptx;
}

}  // namespace ubench
