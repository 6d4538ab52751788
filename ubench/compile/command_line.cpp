#include "ubench/compile/command_line.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "ubench/base/error.hpp"
#include "ubench/base/files.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/compile/nvcc_options.hpp"

namespace ubench {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t kMaxOptionsFileBytes = 4 << 20;
constexpr int kMaxOptionsFiles = 64;

/// An option that takes a value, after "=" or as the next word.
struct Spelling {
  std::string_view brief;
  std::string_view name;
  bool may_touch = false;  ///< The value may also follow at once, as in "-Iinclude".
};

constexpr std::array<Spelling, 23> kSpellings{{{"I", "include-path", true},
                                               {"iquote", "include-path", true},
                                               {"isystem", "system-include", true},
                                               {"idirafter", "system-include", true},
                                               {"D", "define-macro", true},
                                               {"U", "undefine-macro", true},
                                               {"include", "pre-include"},
                                               {"optf", "options-file"},
                                               {"Xcompiler", "compiler-options"},
                                               {"Xptxas", "ptxas-options"},
                                               {"Xlinker", "linker-options"},
                                               {"Xcicc", "Xcicc"},
                                               {"Ofc", "Ofast-compile"},
                                               {"jtd", "jump-table-density"},
                                               {"rdc", "relocatable-device-code"},
                                               {"std", "std"},
                                               {"arch", "gpu-architecture"},
                                               {"gencode", "generate-code"},
                                               {"maxrregcount", "maxrregcount"},
                                               {"fmad", "fmad"},
                                               {"ftz", "ftz"},
                                               {"prec-div", "prec-div"},
                                               {"prec-sqrt", "prec-sqrt"}}};

/// nvcc splits a value at commas, unless they are escaped or in quotes.
std::vector<std::string> nvcc_list(std::string_view value) {
  std::vector<std::string> items(1);
  bool is_quoted = false;
  for (std::size_t at = 0; at < value.size(); ++at) {
    is_quoted = is_quoted != (value[at] == '"');
    if (value[at] == ',' && !is_quoted) {
      items.emplace_back();
    } else {
      items.back() += value[value.substr(at).starts_with("\\,") ? ++at : at];
    }
  }
  std::erase(items, "");
  return items;
}

/// The nearest of the standards that nvcc has: "gnu++2a" is "c++20".
std::string nvcc_standard(std::string_view standard) {
  const std::string_view year = standard.substr(standard.rfind('+') + 1);
  if (year == "98" || year == "03" || year == "0x" || year == "11") return "c++11";
  if (year == "1y" || year == "14") return "c++14";
  return year.starts_with('2') ? "c++20" : "c++17";
}

class CommandReader {
 public:
  CommandReader(const std::vector<std::string>& words, fs::path folder) : folder_(std::move(folder)) {
    const auto is_nvcc = [](const fs::path& word) {
      return word.stem() == "nvcc" || word.stem() == "nvcc_wrapper";
    };
    read(words, std::any_of(words.begin(),
                            std::ranges::find_if(
                                words, [](const std::string& word) { return word.starts_with('-'); }),
                            is_nvcc));
    flags_.include.insert(flags_.include.end(), system_folders_.begin(), system_folders_.end());
  }

  const CodeFlags& flags() const { return flags_; }

 private:
  void read(std::vector<std::string> words, bool is_nvcc) {
    std::erase(words, "-Xclang");  // It comes between an option and its value too.
    for (std::size_t at = 0; at < words.size(); ++at) {
      const std::string_view word = words[at];
      if (word.starts_with('@')) read_options_file(word.substr(1), is_nvcc);
      if (!word.starts_with('-')) continue;
      const std::string_view option = word.substr(word.starts_with("--") ? 2 : 1);
      const std::string_view name = option.substr(0, option.find('='));
      const auto* known = std::ranges::find_if(kSpellings, [&](const Spelling& spelling) {
        return name == spelling.brief || name == spelling.name ||
               (spelling.may_touch && option.starts_with(spelling.brief));
      });
      if (known == kSpellings.end()) {
        take_flag(word, option);
        continue;
      }
      std::string_view value = option.substr(name == known->name ? name.size() : known->brief.size());
      if (value.empty() && at + 1 < words.size()) {
        value = words[++at];
      } else if (value.starts_with('=')) {
        value.remove_prefix(1);
      }
      take(known->name, value, is_nvcc);
    }
  }

  void read_options_file(std::string_view name, bool is_nvcc) {
    const fs::path file = folder_ / name;
    if (++options_files_ > kMaxOptionsFiles)
      throw InputError(
          fmt::format("{}: a command may read at most {} files of options", file.string(), kMaxOptionsFiles));
    read(shell_words(read_file(file, kMaxOptionsFileBytes), file.string()), is_nvcc);
  }

  void take_flag(std::string_view word, std::string_view option) {
    constexpr std::array<std::string_view, 8> kLeftOut{
        "G", "device-debug", "dlto", "lto", "fdevice-sanitize", "fpack-struct", "imacros", "Wp"};
    if (option == "use_fast_math" || option == "restrict" || option == "extra-device-vectorization")
      set(option, {});
    if (option == "dc" || option == "device-c" || option == "fgpu-rdc") set("rdc", "true");
    if (option == "dw" || option == "device-w" || option == "fno-gpu-rdc") set("rdc", "false");
    if (shapes_device_code(word)) flags_.nvcc_options.push_back(fmt::format("host={}", word));
    if (std::ranges::count(kLeftOut, option.substr(0, option.find_first_of("=,"))) > 0)
      flags_.left_out.emplace_back(word);
  }

  void take_ptxas_option(std::string_view word) {
    constexpr std::array<std::string_view, 7> kHarmless{"v",        "verbose",           "O3", "w", "Werror",
                                                        "lineinfo", "generate-line-info"};
    const std::string_view option = word.substr(std::min(word.find_first_not_of('-'), word.size()));
    const std::string_view name = name_before_value(option);
    const std::string_view value = option.substr(std::min(name.size() + 1, option.size()));
    const std::string_view brief = name == "def-load-cache"    ? "dlcm"
                                   : name == "def-store-cache" ? "dscm"
                                                               : name;
    if (!value.empty() && (brief == "dlcm" || brief == "dscm" || brief == "maxrregcount"))
      return set(brief, value);
    if (std::ranges::count(kHarmless, option) == 0 && option.find("warn") == std::string_view::npos)
      flags_.left_out.push_back(fmt::format("-Xptxas {}", word));
  }

  void take(std::string_view name, std::string_view value, bool is_nvcc) {
    if (name == "gpu-architecture" || name == "generate-code") return take_architectures(value);
    const std::vector<std::string> items =
        is_nvcc || name == "ptxas-options" ? nvcc_list(value) : std::vector{std::string(value)};
    if (name == "compiler-options") return read(shell_words(join(items, " "), "-Xcompiler"), false);
    for (const std::string& item : items) {
      if (name == "options-file") {
        read_options_file(item, is_nvcc);
      } else if (name == "ptxas-options") {
        for (const std::string& word : shell_words(item, "-Xptxas")) take_ptxas_option(word);
      } else if (!item.empty() && name != "linker-options") {
        take_item(name, item);
      }
    }
  }

  void take_item(std::string_view name, const std::string& item) {
    if (name == "include-path" || name == "system-include") {
      (name == "include-path" ? flags_.include : system_folders_).push_back(folder_ / item);
    } else if (name == "define-macro" || name == "undefine-macro") {
      std::erase_if(flags_.define, [&](const std::string& earlier) {
        return name_before_value(earlier) == name_before_value(item);
      });
      if (name == "define-macro") return flags_.define.push_back(item);
      flags_.nvcc_options.push_back("undefine-macro=" + item);
    } else if (name == "pre-include") {
      std::error_code unreadable;
      flags_.nvcc_options.push_back(
          "pre-include=" + (fs::exists(folder_ / item, unreadable) ? (folder_ / item).string() : item));
    } else if (name == "Xcicc" || name == "Ofast-compile" || name == "jump-table-density") {
      flags_.left_out.push_back(fmt::format("--{} {}", name, item));
    } else if (name == "relocatable-device-code") {
      set("rdc", item);
    } else {
      set(name, name == "std" ? nvcc_standard(item) : item);
    }
  }

  /// The virtual architectures, for which the source is compiled. With "native" or "all" it is the device's.
  void take_architectures(std::string_view value) {
    const std::vector<std::string_view> parts = split(value, "=,[]\"");
    const auto key = std::ranges::find(parts, "arch");
    const std::string_view target = parts.end() - key > 1 ? key[1] : parts.front();
    if (target.starts_with("sm_") || target.starts_with("compute_"))
      flags_.nvcc_options.push_back(fmt::format("arch={}", target));
  }

  void set(std::string_view name, std::string_view value) {
    std::erase_if(flags_.nvcc_options,
                  [&](const std::string& earlier) { return name_before_value(earlier) == name; });
    flags_.nvcc_options.push_back(fmt::format("{}{}{}", name, value.empty() ? "" : "=", value));
  }

  fs::path folder_;
  CodeFlags flags_;
  std::vector<fs::path> system_folders_;
  int options_files_ = 0;
};

}  // namespace

std::vector<std::string> shell_words(std::string_view command, std::string_view what) {
  std::vector<std::string> words;
  bool is_in_word = false;
  char quote = 0;
  for (std::size_t at = 0; at < command.size(); ++at) {
    const char letter = command[at];
    if (quote != '\'' && command.substr(at).starts_with("\\\n")) {
      ++at;
      continue;
    }
    const bool was_in_word =
        std::exchange(is_in_word, quote != 0 || std::isspace(static_cast<unsigned char>(letter)) == 0);
    if (!is_in_word) continue;
    if (!was_in_word) words.emplace_back();
    const bool escapes =
        letter == '\\' && quote != '\'' && at + 1 < command.size() &&
        (quote == 0 || std::string_view("\"\\$`").find(command[at + 1]) != std::string_view::npos);
    if (quote != 0 && letter == quote) {
      quote = 0;
    } else if (quote == 0 && (letter == '"' || letter == '\'')) {
      quote = letter;
    } else {
      words.back() += command[escapes ? ++at : at];
    }
  }
  if (quote != 0) throw InputError(fmt::format("{}: a {} is not closed", what, quote));
  return words;
}

CodeFlags code_flags_of(const std::vector<std::string>& words, const fs::path& folder) {
  return CommandReader(words, folder).flags();
}

std::string_view name_before_value(std::string_view setting) {
  return trim(setting.substr(0, setting.find_first_of("=(")));
}

}  // namespace ubench
