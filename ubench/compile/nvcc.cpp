#include "ubench/compile/nvcc.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "ubench/base/files.hpp"
#include "ubench/base/package.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/base/process.hpp"
#include "ubench/base/scratch.hpp"
#include "ubench/compile/compile_cache.hpp"
#include "ubench/compile/nvcc_options.hpp"

namespace ubench {
namespace {

namespace fs = std::filesystem;

struct Toolkit {
  std::string identity;  ///< Everything outside a request that changes the compiler's output.
  std::vector<int> architectures;
};

/// nvcc gives its tools' paths to a shell, between double quotes.
fs::path folder_for_nvcc() {
  const fs::path folder = fs::canonical(temporary_folder());
  return folder.string().find_first_of("$`\"\\\n") == std::string::npos ? folder : "/tmp";
}

/// Its own temporary files go into the folder too, so none outlives it.
ProcessResult run_nvcc(std::vector<std::string> words, const fs::path& folder = folder_for_nvcc()) try {
  words.insert(words.begin(), toolkit_program("nvcc"));
  return run_process(std::move(words), folder, {"TMPDIR=" + folder.string()});
} catch (const Error& failure) {
  throw Error(
      fmt::format("{}; put the CUDA Toolkit's bin folder on PATH, or with pip install the extra ubench[nvcc]",
                  failure.what()));
}

Toolkit find_toolkit() {
  Toolkit found{run_nvcc({"--version"}).out, {}};
  for (const char* name :
       {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "CPATH", "CPLUS_INCLUDE_PATH"}) {
    if (const char* setting = std::getenv(name)) found.identity += fmt::format("{}={}\n", name, setting);
  }
  const std::string list = run_nvcc({"--list-gpu-arch"}).out;
  for (const std::string_view word : split(list, "_\n")) {
    if (word.find_first_of("123456789") == 0) found.architectures.push_back(std::stoi(std::string(word)));
  }
  if (found.architectures.empty())
    throw Error("`nvcc --list-gpu-arch` names no architecture; check the CUDA Toolkit");
  std::ranges::sort(found.architectures);
  return found;
}

const Toolkit& toolkit() {
  static const Toolkit found = find_toolkit();
  return found;
}

/// The host compiler reads `@FILE` as words, in which a backslash keeps the next character.
std::string response_file(const std::vector<std::string>& options) {
  std::string text = "-MD -MF inputs.d\n";
  for (const std::string& option : options) {
    for (const char c : option) text.append(1, '\\') += c;
    text += '\n';
  }
  return text;
}

/// The absolute paths in a Makefile rule. The others are in the scratch folder.
std::vector<fs::path> prerequisites(std::string_view rule) {
  std::vector<fs::path> paths;
  std::string word;
  for (std::size_t at = 0; at < rule.size(); ++at) {
    const std::string_view pair = rule.substr(at, 2);
    if (pair == "\\ " || pair == "\\#" || pair == "$$") {
      word += rule[++at];
    } else if (rule[at] != ' ' && rule[at] != '\n') {
      word += rule[at];
    } else {
      if (word.starts_with('/')) paths.emplace_back(word);
      word.clear();
    }
  }
  return paths;
}

/// Where a new header would be found before one of `inputs`: under the same name in a folder of `options`, or
/// beside one of the user's files. The name by which an input was included is some tail of its path.
std::vector<fs::path> shadowing_paths(const std::vector<fs::path>& inputs,
                                      const std::vector<std::string>& options) {
  std::set<fs::path> folders;
  for (const std::string& option : options) {
    if (option.starts_with("-I") || option.starts_with("-iquote"))
      folders.insert(option.substr(option.find('/')));
  }
  const std::set<fs::path> searched = folders;
  const auto is_users = [&](const fs::path& input) {
    return std::ranges::any_of(
        searched, [&](const fs::path& folder) { return input.string().starts_with(folder.string()); });
  };
  for (const fs::path& input : inputs) {
    if (is_users(input)) folders.insert(input.parent_path());
  }
  std::set<fs::path> paths;
  for (const fs::path& folder : folders) {
    for (const fs::path& input : inputs) {
      for (fs::path name = input.filename(), rest = input.parent_path(); rest.has_relative_path();
           name = rest.filename() / name, rest = rest.parent_path()) {
        // The first part of the path that is missing stands for all below it.
        fs::path path = folder;
        for (auto part = name.begin(); part != name.end() && fs::exists(path); ++part) path /= *part;
        if (!fs::exists(path)) paths.insert(path);
      }
    }
  }
  return {paths.begin(), paths.end()};
}

using Files = std::vector<std::pair<std::string, std::string_view>>;

/// A run of nvcc in a folder that holds `files`, the first of which is its input.
struct NvccRun {
  std::string name;
  std::vector<std::string> words;
  Files files;
  std::vector<std::string> search{};  ///< The preprocessor's options.

  std::string recipe() const {
    std::string text = toolkit().identity + join(words, " ");
    for (const auto& [file, contents] : files) text.append(1, '\0').append(contents);
    return text;
  }

  Compiled operator()(const std::vector<std::string>& further = {}) const {
    const Scratch folder(folder_for_nvcc());
    for (const auto& [file, text] : files) folder.write(file, text);
    std::vector<std::string> all = words;
    all.insert(all.end(), further.begin(), further.end());
    all.insert(all.end(), {files.front().first, "-o", "output"});
    const ProcessResult run = run_nvcc(all, folder.path());
    const std::string log = run.out + run.err;
    if (run.status != 0) throw CompileError(fmt::format("{} does not compile:\n{:.4000}", name, trim(log)));
    const fs::path rule = folder.path() / "inputs.d";
    Compiled result{read_file(folder.path() / "output"), log};
    if (fs::exists(rule)) result.inputs = prerequisites(read_file(rule));
    result.absent = shadowing_paths(result.inputs, search);
    return result;
  }
};

struct Dialect {
  std::string standard;
  bool is_relocatable = false;
};

bool says(const CompileError& failure, std::string_view words) {
  return std::string_view(failure.what()).find(words) != std::string_view::npos;
}

std::size_t error_count(std::string_view log) {
  std::size_t count = 0;
  for (std::size_t at = 0; (at = log.find("error", at + 1)) != std::string_view::npos;) ++count;
  return count;
}

Dialect first_guess(const CompileRequest& request) {
  Dialect dialect{request.looks_like_cxx20 ? "c++20" : "c++17"};
  for (const std::string& standard : values_of_option(request.nvcc_options, "std"))
    dialect.standard = standard;
  for (const std::string& answer : values_of_option(request.nvcc_options, "rdc")) {
    if (answer != "true" && answer != "false") throw InputError("--nvcc rdc: write rdc=true or rdc=false");
    dialect.is_relocatable = answer == "true";
  }
  return dialect;
}

/// Tries what the user has left open. If nothing serves, it reports the attempt with the fewest errors.
Compiled in_any_dialect(const NvccRun& run, const CompileRequest& request) {
  // What last served for each file, so that only its first compilation for many shapes pays for a wrong
  // guess.
  static std::map<std::string, std::optional<Dialect>> dialects;
  static std::mutex mutex;
  const auto is_open = [&](std::string_view option) {
    return values_of_option(request.nvcc_options, option).empty();
  };
  const std::string key = request.name + join(request.preprocessor_options) + join(request.nvcc_options);
  std::unique_lock lock(mutex);
  const std::optional<Dialect> known = dialects[key];
  lock.unlock();
  Dialect dialect = known.value_or(first_guess(request));
  std::string complaint;
  for (bool has_other_standard = is_open("std");;) {
    try {
      Compiled result = run({"--std=" + dialect.standard, fmt::format("-rdc={}", dialect.is_relocatable)});
      lock.lock();
      dialects[key] = dialect;
      return result;
    } catch (const CompileError& failure) {
      if (is_open("rdc") && !dialect.is_relocatable &&
          (says(failure, "separate compilation") || says(failure, "-rdc="))) {
        dialect.is_relocatable = true;
        continue;
      }
      if (complaint.empty() || error_count(failure.what()) < error_count(complaint))
        complaint = failure.what();
      // A file that compiled for one shape and asserts against another would do so in any standard.
      const bool is_final =
          says(failure, "No such file or directory") || (known && says(failure, "static assertion"));
      if (!has_other_standard || is_final) throw CompileError(complaint);
      has_other_standard = false;
      dialect.standard = dialect.standard == "c++17" ? "c++20" : "c++17";
    }
  }
}

/// PTX from a newer compiler, such as Numba's or a captured program's, seldom uses what its version added.
/// Where it does, ptxas names that.
Compiled in_known_version(NvccRun run) try { return run(); } catch (const CompileError& failure) {
  const std::vector<std::string_view> parts = split(failure.what(), "'");
  const auto before =
      std::ranges::find_if(parts, [](std::string_view part) { return part.ends_with("current version is"); });
  std::string ptx(run.files.front().second);
  const std::size_t at = ptx.find(".version ");
  if (parts.end() - before < 2 || at == std::string::npos) throw;
  run.files.front().second = ptx.replace(at, ptx.find('\n', at) - at, fmt::format(".version {}", before[1]));
  return run();
}

/// The "90" or "90a" of compute_90a. Of those that the options name, a device runs the newest that it can,
/// and that one decides `__CUDA_ARCH__`.
std::string virtual_architecture(const std::vector<std::string>& options, int architecture) {
  std::vector<std::string> usable;
  for (const std::string& target : values_of_option(options, "arch")) {
    if (!target.starts_with("sm_") && !target.starts_with("compute_"))
      throw InputError(fmt::format("--nvcc arch={}: name an architecture, such as sm_90a", target));
    const std::string named = target.substr(target.find('_') + 1);
    const auto is_named = [&](int known) { return known <= architecture && named == std::to_string(known); };
    if (has_special_features_of(target, architecture) ||
        std::ranges::any_of(toolkit().architectures, is_named))
      usable.push_back(named);
  }
  if (usable.empty()) return std::to_string(architecture);
  return std::ranges::max(usable, {}, [](const std::string& named) {
    return std::tuple(std::stoi(named), named.ends_with('a'), named.ends_with('f'));
  });
}

Compiled compile_source(const CompileRequest& request, int architecture) {
  const std::string options = response_file(request.preprocessor_options);
  // Asked of the preprocessor itself, the list of headers costs nothing; nvcc's -MD would run it twice.
  NvccRun run{request.name,
              code_options(request.nvcc_options),
              {{"ubench.cu", request.text}, {"options", options}},
              request.preprocessor_options};
  run.words.insert(run.words.end(),
                   {"-ptx", "-arch=compute_" + virtual_architecture(request.nvcc_options, architecture),
                    "-Xcompiler=@options", "--expt-relaxed-constexpr", "--extended-lambda", "-w"});
  if (request.optimisation == Optimisation::none)
    run.words.insert(run.words.end(), {"-lineinfo", "-Xcicc=-O0"});
  run.files.insert(run.files.end(), request.headers.begin(), request.headers.end());
  // One entry stands for all the attempts, so a later run repeats none that failed.
  return cached(run.recipe() + '\0' + join(request.nvcc_options),
                [&] { return in_any_dialect(run, request); });
}

/// From `heading` and the entry's name up to the next such heading.
std::string_view section_of(std::string_view log, const std::string& heading, const std::string& entry) {
  const std::size_t begin = log.find(heading + entry + "'");
  if (begin == std::string_view::npos) return {};
  return log.substr(begin, log.find(heading, begin + 1) - begin);
}

/// The largest number that ptxas printed before `unit`, as in "Used 10 registers, used 1 barriers".
int reported(std::string_view log, std::string_view unit) {
  int most = 0;
  for (std::size_t at = 0; (at = log.find(unit, at + 1)) != std::string_view::npos;) {
    const std::size_t begin = log.find_last_not_of("0123456789", at - 1) + 1;
    if (begin < at) most = std::max(most, std::stoi(std::string(log.substr(begin, at - begin))));
  }
  return most;
}

/// Empty if the PTX is a whole program. A kernel that launches others needs the device runtime. In
/// relocatable code a call follows the ABI, which can double a kernel's registers.
std::vector<std::string> link_words(const std::string& ptx, const std::vector<std::string>& nvcc_options) {
  if (ptx.find("__cudaCDP") != std::string::npos) return {"-dlink", "-rdc=true"};
  const std::vector<std::string> answers = values_of_option(nvcc_options, "rdc");
  if (answers.empty() || answers.back() != "true" || ptx.find(".func") == std::string::npos) return {};
  return {"-dlink", "-rdc=true", "-cudadevrt=none"};
}

/// For sm_90 alone, nvlink counts the KiB that the driver reserves in a block that uses shared memory.
int linked_shared_bytes(std::string_view log, const std::string& target) {
  return reported(log, " bytes smem") - (target.starts_with("sm_90") ? 1024 : 0);
}

}  // namespace

int nearest_architecture(std::span<const int> known, int capability) {
  // Code for a Tegra chip runs on that chip alone.
  constexpr std::array kTegras{53, 62, 72, 87, 88, 101, 110};
  int nearest = known.front();
  for (const int some : known) {
    if (some == capability || (some < capability && std::ranges::count(kTegras, some) == 0)) nearest = some;
  }
  return nearest;
}

bool has_special_features_of(std::string_view target, int capability) {
  const std::string_view named = target.substr(target.find('_') + 1);
  if (named == fmt::format("{}a", capability)) return true;
  // A family is the later chips of one major version. 10.1, which became 11.0, is a family of its own.
  for (int first = capability / 10 * 10; first <= capability; ++first) {
    if (named == fmt::format("{}f", first) && (first == 101) == (capability == 101)) return true;
  }
  return false;
}

int architecture_for(const DeviceLimits& limits) {
  return nearest_architecture(toolkit().architectures, limits.capability());
}

std::string compile_to_ptx(const CompileRequest& request, int architecture) {
  return compile_source(request, architecture).output;
}

std::vector<fs::path> files_compiled(const CompileRequest& request, int architecture) {
  std::vector<fs::path> files = compile_source(request, architecture).inputs;
  files.insert(files.end(), request.originals.begin(), request.originals.end());
  return files;
}

MachineCode assemble(const std::string& name, const std::string& ptx, const std::string& target,
                     const std::vector<std::string>& nvcc_options, const std::string& entry) {
  if (leading_identifier(target) != target)
    throw InputError(fmt::format("{} has the .target '{:.40}', which is no architecture", name, target));
  NvccRun run{name, code_options(nvcc_options), {{"ubench.ptx", ptx}}};
  run.words.insert(run.words.end(), {"-cubin", "-arch=" + target, "-Xptxas=-v"});
  if (const std::vector<std::string> linking = link_words(ptx, nvcc_options); !linking.empty()) {
    run.words.insert(run.words.end(), linking.begin(), linking.end());
    run.words.emplace_back("-Xnvlink=-v");
  }
  Compiled built = cached(run.recipe(), [&] {
    try {
      return in_known_version(run);
    } catch (const CompileError& failure) {
      if (!says(failure, "Unresolved extern") && !says(failure, "Undefined reference")) throw;
      throw CompileError(
          fmt::format("{}\nThe kernel uses code from another file. Write a .cu file that #includes both, and "
                      "name that one",
                      failure.what()));
    }
  });
  const std::string heading = "Compiling entry function '";
  std::string_view log = built.log;
  if (!entry.empty() && log.find(heading) != log.rfind(heading)) log = section_of(log, heading, entry);
  log = log.substr(0, log.find("nvlink "));
  const std::string_view linked = section_of(built.log, "Function properties for '", entry);
  const KernelResources resources{
      .registers = std::max(reported(log, " registers"), reported(linked, " registers")),
      .static_shared_bytes = std::max(reported(log, " bytes smem"), linked_shared_bytes(linked, target)),
      .local_bytes = std::max({reported(log, " bytes stack frame"), reported(log, " bytes cumulative stack"),
                               reported(linked, " stack")}),
      .barriers = std::max(reported(log, " barriers"), reported(linked, " barriers"))};
  if (resources.registers == 0)
    throw Error(fmt::format("ptxas gave no register count for {}:\n{}", name, built.log));
  return {std::move(built.output), resources};
}

std::string assemble_with_lines(const std::string& ptx, const std::string& target,
                                const std::vector<std::string>& nvcc_options) {
  NvccRun run{"the kernel", code_options(nvcc_options), {{"ubench.ptx", ptx}}};
  run.words.insert(run.words.end(), {"-cubin", "-arch=" + target, "-lineinfo"});
  return cached(run.recipe(), [&] { return in_known_version(run); }).output;
}

const std::string& toolkit_identity() { return toolkit().identity; }

}  // namespace ubench
