#include "ubench/compile/nvcc_options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "ubench/base/error.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/base/parse.hpp"

namespace ubench {
namespace {

enum class OptionValue { none, word, text, host_option };

struct KnownOption {
  std::string_view name;
  OptionValue value;
  bool is_passed_on;  ///< nvcc hands these to a shell, so none of them takes free text.
};

constexpr std::array<KnownOption, 16> kKnownOptions{{{"use_fast_math", OptionValue::none, true},
                                                     {"restrict", OptionValue::none, true},
                                                     {"extra-device-vectorization", OptionValue::none, true},
                                                     {"maxrregcount", OptionValue::word, true},
                                                     {"fmad", OptionValue::word, true},
                                                     {"ftz", OptionValue::word, true},
                                                     {"prec-div", OptionValue::word, true},
                                                     {"prec-sqrt", OptionValue::word, true},
                                                     {"dlcm", OptionValue::word, false},
                                                     {"dscm", OptionValue::word, false},
                                                     {"host", OptionValue::host_option, false},
                                                     {"std", OptionValue::word, false},
                                                     {"rdc", OptionValue::word, false},
                                                     {"arch", OptionValue::word, false},
                                                     {"undefine-macro", OptionValue::word, false},
                                                     {"pre-include", OptionValue::text, false}}};

const KnownOption* known_option(std::string_view name) {
  const auto* found = std::ranges::find(kKnownOptions, name, &KnownOption::name);
  return found == kKnownOptions.end() ? nullptr : found;
}

bool suits(OptionValue kind, std::string_view value) {
  if (kind == OptionValue::none || value.empty()) return false;
  if (kind == OptionValue::host_option) return shapes_device_code(value);
  if (kind == OptionValue::text) return value.find_first_of("\"\n\r") == std::string_view::npos;
  return std::ranges::all_of(value,
                             [](unsigned char c) { return std::isalnum(c) != 0 || c == '+' || c == '_'; });
}

}  // namespace

bool shapes_device_code(std::string_view host_option) {
  constexpr std::array<std::string_view, 7> kOptions{"-ffast-math",       "-fopenmp",        "-fshort-enums",
                                                     "-fshort-wchar",     "-funsigned-char", "-fsigned-char",
                                                     "-ffinite-math-only"};
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("-=+._").find(c) != std::string_view::npos;
  };
  const bool names_processor = host_option.starts_with("-march=") || host_option.starts_with("-mcpu=") ||
                               host_option.starts_with("-mavx") || host_option.starts_with("-msse") ||
                               host_option == "-mfma";
  return std::ranges::count(kOptions, host_option) > 0 ||
         (names_processor && std::ranges::all_of(host_option, is_plain));
}

NvccOption parse_nvcc_option(std::string_view given) {
  const std::string_view option = given.substr(std::min(given.find_first_not_of('-'), given.size()));
  const std::size_t equals = option.find('=');
  const bool has_value = equals != std::string_view::npos;
  NvccOption parsed{std::string(trim(option.substr(0, equals))),
                    std::string(has_value ? trim(option.substr(equals + 1)) : "")};
  const KnownOption* known = known_option(parsed.name);
  if (known != nullptr && (has_value ? suits(known->value, parsed.value) : known->value == OptionValue::none))
    return parsed;
  std::vector<std::string> names = map_to_vector(kKnownOptions, [&](const KnownOption& each) {
    return fmt::format("{}{}", each.name, each.value == OptionValue::none ? "" : "=");
  });
  throw InputError(fmt::format("--nvcc '{}': the options passed on are {}", given, join(names)));
}

std::vector<std::string> values_of_option(const std::vector<std::string>& options, std::string_view name) {
  std::vector<std::string> values;
  for (const std::string& given : options) {
    if (const NvccOption option = parse_nvcc_option(given); option.name == name)
      values.push_back(option.value);
  }
  return values;
}

std::vector<std::string> code_options(const std::vector<std::string>& options) {
  std::vector<std::string> words;
  for (const std::string& given : options) {
    const NvccOption option = parse_nvcc_option(given);
    if (known_option(option.name)->is_passed_on)
      words.push_back("--" + option.name + (option.value.empty() ? "" : "=" + option.value));
    if (option.name == "dlcm" || option.name == "dscm")
      words.push_back(fmt::format("-Xptxas=-{}={}", option.name, option.value));
  }
  return words;
}

}  // namespace ubench
