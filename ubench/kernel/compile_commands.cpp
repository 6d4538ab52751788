#include "ubench/kernel/compile_commands.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "ubench/base/error.hpp"
#include "ubench/base/files.hpp"
#include "ubench/base/json.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/compile/command_line.hpp"
#include "ubench/compile/nvcc_options.hpp"

namespace ubench {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDatabaseName = "compile_commands.json";

struct BuildCommand {
  Field entry;
  fs::path folder;
  fs::path file;

  std::vector<std::string> words(const fs::path& database) const {
    const std::optional<Field> listed = entry.find("arguments");
    return listed ? listed->texts()
                  : shell_words(entry["command"].text(),
                                fmt::format("{}: the command for {}", database.string(), file.string()));
  }
};

std::vector<BuildCommand> commands_in(const Field& root, const fs::path& database) {
  std::vector<BuildCommand> commands;
  for (const Field& entry : root.items()) {
    const fs::path folder = fs::absolute(database).parent_path() / entry["directory"].text();
    commands.push_back({entry, folder, folder / entry["file"].text()});
  }
  return commands;
}

/// A header has no command, so it takes that of the CUDA file that lies nearest.
const BuildCommand* nearest_command(const std::vector<BuildCommand>& commands, const fs::path& header) {
  const fs::path wanted = fs::weakly_canonical(header);
  const BuildCommand* nearest = nullptr;
  std::pair<std::ptrdiff_t, bool> closest{};
  for (const BuildCommand& command : commands) {
    if (command.file.extension() != ".cu") continue;
    std::error_code unreadable;
    const fs::path file = fs::weakly_canonical(command.file, unreadable);
    const std::pair shared(
        std::distance(file.begin(),
                      std::mismatch(file.begin(), file.end(), wanted.begin(), wanted.end()).first),
        file.stem() == wanted.stem());
    if (shared <= closest) continue;
    closest = shared;
    nearest = &command;
  }
  return nearest;
}

/// CMake puts a target's objects in CMakeFiles/TARGET.dir, and with several configurations in a folder for
/// each.
void keep_target(std::vector<BuildCommand>& commands, const std::string& target, const fs::path& database) {
  const std::size_t slash = std::min(target.find('/'), target.size());
  const std::string folder =
      fmt::format("CMakeFiles/{}.dir{}/", target.substr(0, slash), target.substr(slash));
  std::erase_if(commands, [&](const BuildCommand& command) {
    const std::vector<std::string> words = command.words(database);
    const auto flag = std::ranges::find(words, "-o");
    return words.end() - flag < 2 || flag[1].find(folder) == std::string::npos ||
           command.file.extension() == ".c" || command.file.filename().string().starts_with("cmake_pch");
  });
  if (commands.empty())
    throw InputError(fmt::format("{} has no CUDA or C++ command of the target {}, so its flags are not known",
                                 database.string(), target));
}

void add_flags(KernelJob& job, const CodeFlags& flags) {
  // Every option is checked before the job changes.
  std::vector<std::string> options;
  for (const std::string& option : flags.nvcc_options) {
    const std::string name = parse_nvcc_option(option).name;
    const bool adds_up = name == "pre-include" || name == "undefine-macro" || name == "host";
    if (adds_up || values_of_option(job.nvcc_options, name).empty()) options.push_back(option);
  }
  job.nvcc_options.insert(job.nvcc_options.begin(), options.begin(), options.end());
  // The last definition of a macro wins, and the first folder that has a header.
  std::vector<std::string> define = flags.define;
  for (const std::string& name : values_of_option(
           {job.nvcc_options.begin() + std::ssize(options), job.nvcc_options.end()}, "undefine-macro"))
    std::erase_if(define, [&](const std::string& macro) { return name_before_value(macro) == name; });
  job.define.insert(job.define.begin(), define.begin(), define.end());
  // A compiler passes over a folder that the build has yet to make.
  std::ranges::copy_if(flags.include, std::back_inserter(job.include), [](const fs::path& folder) {
    std::error_code unreadable;
    return fs::is_directory(folder, unreadable);
  });
}

/// False if the database has no command for the source.
bool apply_database(KernelJob& job, const fs::path& database, bool may_borrow,
                    std::vector<std::string>& notes) {
  const Json document = parse_json(read_file(database), database.string());
  std::vector<BuildCommand> commands = commands_in(Field(document, database.string()), database);
  const bool has_target = !job.build_target.empty();
  if (has_target) keep_target(commands, job.build_target, database);
  const auto own = std::ranges::find_if(commands, [&](const BuildCommand& command) {
    std::error_code absent;
    return fs::equivalent(command.file, job.source, absent);
  });
  const bool is_borrowed = own == commands.end();
  if (is_borrowed && !may_borrow && !has_target) return false;
  const BuildCommand* command = is_borrowed ? nearest_command(commands, fs::absolute(job.source)) : &*own;
  if (command == nullptr && has_target) command = commands.data();
  if (command == nullptr) return false;
  const CodeFlags flags = code_flags_of(command->words(database), command->folder);
  if (has_target && !flags.left_out.empty())
    throw InputError(fmt::format(
        "the target {} is compiled with {}, which changes the code and which ubench cannot pass on. "
        "Build it without that, or make the header with `ubench recommend --emit header`",
        job.build_target, join(flags.left_out)));
  add_flags(job, flags);
  job.options_left_out = flags.left_out;
  notes.push_back(fmt::format("The compiler's flags are those of {} in {}{}",
                              command->file.filename().string(), database.string(),
                              flags.left_out.empty() ? "" : ", without " + join(flags.left_out)));
  return true;
}

void search_for_database(KernelJob& job, std::vector<std::string>& notes) {
  for (fs::path folder = fs::absolute(job.source).lexically_normal(); folder.has_relative_path();) {
    folder = folder.parent_path();
    for (const fs::path& database : {folder / kDatabaseName, folder / "build" / kDatabaseName}) {
      try {
        if (std::error_code absent;
            fs::exists(database, absent) && apply_database(job, database, false, notes))
          return;
      } catch (const InputError& failure) {
        notes.push_back(fmt::format("{} is ignored: {}", database.string(), failure.what()));
      }
    }
  }
}

}  // namespace

void apply_compile_commands(KernelJob& job, const std::optional<fs::path>& database,
                            std::vector<std::string>& notes) {
  if (is_ptx(job)) {
    if (database)
      notes.push_back(
          fmt::format("{} is ignored: {} is compiled already", database->string(), job.source.string()));
    return;
  }
  // Checked first, so that a mistake in the user's own options is not blamed on the database.
  std::ranges::for_each(job.nvcc_options, parse_nvcc_option);
  if (!database) return search_for_database(job, notes);
  std::error_code absent;
  const fs::path file = fs::is_directory(*database, absent) ? *database / kDatabaseName : *database;
  if (!apply_database(job, file, lower_case(job.source.extension().string()) != ".cu", notes))
    throw InputError(
        fmt::format("{} has no command for {}; if the file is new or has moved, configure the build again",
                    file.string(), job.source.string()));
}

}  // namespace ubench
