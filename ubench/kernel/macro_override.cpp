#include "ubench/kernel/macro_override.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>
#include <sstream>
#include <utility>

#include "ubench/base/files.hpp"
#include "ubench/base/parse.hpp"

namespace ubench {
namespace {

namespace fs = std::filesystem;

/// What follows the directive, if the line is that one.
std::optional<std::string_view> after_directive(std::string_view line, std::string_view name) {
  line = trim(line);
  if (!line.starts_with('#')) return std::nullopt;
  line = trim(line.substr(1));
  if (leading_identifier(line) != name) return std::nullopt;
  return trim(line.substr(name.size()));
}

/// The marks that leave the next line inside a comment, or end one, as this line does.
std::string_view comment_marks(std::string_view line) {
  const std::size_t first = line.find("/*");
  if (line.find("//") < first) line = line.substr(0, line.find("//"));
  const std::size_t open = line.rfind("/*");
  const bool closes = line.find("*/") < first;
  const bool opens = open != std::string_view::npos && line.find("*/", open + 2) == std::string_view::npos;
  if (closes) return opens ? " */ /*" : " */";
  return opens ? " /*" : "";
}

struct Inclusion {
  std::size_t line = 0;
  std::size_t file = 0;
  bool is_beside = false;  ///< Found in the includer's folder, where a copy of the includer would not look.
};

struct ScannedFile {
  fs::path path;
  std::vector<std::string> lines;
  std::vector<Inclusion> inclusions{};
  bool computes_names = false;  ///< It looks for a header in a way that only the preprocessor can follow.
  bool is_copied = false;
};

/// Follows every #include, whatever conditions stand around it, since those may depend on the macros.
class IncludeScan {
 public:
  IncludeScan(const std::string& text, const std::vector<Parameter>& macros,
              const std::vector<fs::path>& folders)
      : macros_(&macros), folders_(&folders) {
    add({}, text);
    for (std::size_t done = 0; done < files_.size();) scan(files_[done++]);
    for (bool has_spread = true; has_spread;) {
      has_spread = false;
      for (ScannedFile& file : files_) {
        if (file.is_copied) continue;
        file.is_copied = std::ranges::any_of(file.inclusions,
                                             [&](const Inclusion& of) { return files_[of.file].is_copied; });
        has_spread = has_spread || file.is_copied;
      }
    }
  }

  void apply_to(CompileRequest& request) const {
    request.text = edited(files_.front());
    for (std::size_t number = 1; number < files_.size(); ++number) {
      const ScannedFile& file = files_[number];
      if (!file.is_copied) continue;
      request.originals.push_back(file.path);
      request.headers.emplace_back(copy_name(number),
                                   fmt::format("#line 1 \"{}\"\n{}", file.path.string(), edited(file)));
      if (file.computes_names)
        request.preprocessor_options.push_back("-iquote" + file.path.parent_path().string());
    }
  }

  std::string all_text() const {
    std::string text;
    for (const ScannedFile& file : files_) text += join(file.lines, "\n") + '\n';
    return text;
  }

 private:
  static std::string copy_name(std::size_t number) { return fmt::format("ubench_copy_{}.h", number); }

  void add(const fs::path& path, std::string text) {
    if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
    ScannedFile& file = files_.emplace_back(ScannedFile{path, {}});
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) file.lines.push_back(line);
  }

  std::optional<std::size_t> number_of(const fs::path& path) {
    std::error_code unreadable;
    if (!fs::is_regular_file(path, unreadable) || path.string().find_first_of("\"\n\r") != std::string::npos)
      return std::nullopt;
    const auto [found, is_new] = numbers_.emplace(fs::canonical(path), files_.size());
    if (is_new) add(path, read_file(path));
    return found->second;
  }

  void follow(ScannedFile& file, std::size_t line, std::string_view operand) {
    const bool is_quoted = operand.starts_with('"');
    const std::size_t end = operand.find(is_quoted ? '"' : '>', 1);
    if (end == std::string_view::npos) {
      file.computes_names = true;
      return;
    }
    const fs::path name = operand.substr(1, end - 1);
    if (const auto beside =
            is_quoted && !file.path.empty() ? number_of(file.path.parent_path() / name) : std::nullopt)
      return file.inclusions.push_back({line, *beside, true});
    for (std::size_t at = is_quoted ? 0 : 1; at < folders_->size(); ++at) {
      if (const auto found = number_of((*folders_)[at] / name))
        return file.inclusions.push_back({line, *found});
    }
  }

  void redefine(ScannedFile& file, std::size_t line, std::string_view definition) const {
    const auto macro = std::ranges::find(*macros_, leading_identifier(definition), &Parameter::name);
    if (macro == macros_->end()) return;
    std::string whole = file.lines[line];
    for (std::size_t next = line + 1; trim(whole).ends_with('\\') && next < file.lines.size(); ++next)
      whole = whole.substr(0, whole.rfind('\\')) + std::exchange(file.lines[next], "");
    file.lines[line] = fmt::format("#define {} {}{}", macro->name, macro->value, comment_marks(whole));
    file.is_copied = true;
  }

  void scan(ScannedFile& file) {
    for (std::size_t line = 0; line < file.lines.size(); ++line) {
      const std::string& text = file.lines[line];
      if (text.find("__has_include") != std::string::npos) file.computes_names = true;
      if (const auto operand = after_directive(text, "include")) {
        follow(file, line, *operand);
      } else if (const auto definition = after_directive(text, "define")) {
        redefine(file, line, *definition);
      }
    }
  }

  std::string edited(const ScannedFile& file) const {
    std::vector<std::string> lines = file.lines;
    for (const auto& [line, number, is_beside] : file.inclusions) {
      const ScannedFile& header = files_[number];
      if (header.is_copied || is_beside)
        lines[line] =
            fmt::format("#include \"{}\"{}", header.is_copied ? copy_name(number) : header.path.string(),
                        comment_marks(lines[line]));
    }
    return join(lines, "\n") + "\n\n";
  }

  const std::vector<Parameter>* macros_;
  const std::vector<fs::path>* folders_;
  std::deque<ScannedFile> files_;  ///< The request's own text comes first. Adding one moves none.
  std::map<fs::path, std::size_t> numbers_;
};

}  // namespace

std::string with_headers(const std::string& text, const std::vector<fs::path>& folders) {
  const std::vector<Parameter> no_macros;
  return IncludeScan(text, no_macros, folders).all_text();
}

void override_macros(CompileRequest& request, const std::vector<Parameter>& macros,
                     const std::vector<fs::path>& folders) {
  IncludeScan(request.text, macros, folders).apply_to(request);
  // Unlike -D, these lines leave CUDA's own headers alone.
  for (const auto& [name, value] : macros) {
    request.text = fmt::format(
        "#undef {0}\n#define {0} {1}\n{2}#if defined({0}) && ({0}) != {1}\n#error a header redefines {0}, "
        "and no plain "
        "#include leads to it; put #ifndef {0} around that\n#endif\n",
        name, value, request.text);
  }
}

}  // namespace ubench
