#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <utility>

#include "tools/cli/command.hpp"
#include "ubench/base/build_info.hpp"
#include "ubench/base/error.hpp"
#include "ubench/base/parse.hpp"

namespace ubench {

std::vector<CommandEntry>& commands() {
  static std::vector<CommandEntry> entries;
  return entries;
}

namespace {

void add_option(CLI::App& app, const Option& option) {
  const auto add = [&]<class T>(T* target) {
    if constexpr (std::is_same_v<T, bool>) {
      app.add_flag(option.names, *target, option.help);
    } else {
      CLI::Option* added = app.add_option(option.names, *target, option.help);
      added->type_name(option.value_name)->required(option.required);
      // Otherwise `--arg A FILE` would take FILE as a second value.
      if (option.names.starts_with('-')) added->allow_extra_args(false);
    }
  };
  std::visit(add, option.target);
}

/// CLI11 would list all the words after a misspelt command, backwards.
void require_known_command(std::string_view word) {
  if (word.starts_with('-') || std::ranges::count(commands(), word, &CommandEntry::name) > 0) return;
  throw InputError(fmt::format("'{}' is no command; `ubench --help` lists them", word));
}

}  // namespace

int parse_int_flag(std::string_view text, std::string_view flag, int low, int high) {
  return static_cast<int>(parse_integer(text, flag, low, high));
}

int parse_device_flag(std::string_view text) { return parse_int_flag(text, "--device", 0, 1023); }

int run_command_line(int argc, char** argv) {
  CLI::App app("Measures how thread-block shape affects a GPU, and chooses launch configurations.", "ubench");
  app.set_version_flag("--version", "ubench " + version());
  app.require_subcommand(0, 1);
  app.footer("Exit status: 0 done, 1 failed, 2 bad usage or input, 3 no usable GPU.");

  if (argc > 1) require_known_command(argv[1]);
  std::ranges::sort(commands(), {}, &CommandEntry::order);
  std::vector<std::pair<CLI::App*, std::unique_ptr<Command>>> offered;
  for (const CommandEntry& entry : commands()) {
    auto& [parser, command] =
        offered.emplace_back(app.add_subcommand(entry.name, entry.summary), entry.make());
    parser->footer("Examples:\n  " + join(entry.examples, "\n  "));
    for (const Option& option : command->options()) add_option(*parser, option);
    parser->add_flag("--json", command->json, "Print the result as JSON");
  }
  char** const dashes = std::find(argv, argv + argc, std::string_view("--"));
  for (const auto& [parser, command] : offered) {
    if (dashes == argv + argc || parser->get_name() != argv[1] || command->program() == nullptr) continue;
    command->program()->assign(dashes + 1, argv + argc);
    argc = static_cast<int>(dashes - argv);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& failure) {
    if (failure.get_exit_code() == 0) return app.exit(failure);
    throw InputError(fmt::format("{}\nRun with --help for more information.", failure.what()));
  }
  for (const auto& [parser, command] : offered) {
    if (!parser->parsed()) continue;
    const int status = command->run();
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
      throw Error("cannot write the result to standard output");
    return status;
  }
  fmt::print(stderr, "{}", app.help());
  return kBadInput;
}

}  // namespace ubench
