#include "ubench/kernel/job_launch.hpp"

#include <fmt/core.h>

#include <cctype>

#include "geometry/baselines.hpp"
#include "ubench/base/error.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/kernel/expression.hpp"
#include "ubench/kernel/launch.hpp"

namespace ubench {
namespace {

constexpr std::array kBlockNames{"x", "y", "z", "threads"};
/// Stands in for the device's count where an expression is only checked.
constexpr int kSomeSms = 128;
constexpr std::size_t kMostCombinations = 256;
constexpr std::string_view kBlockDim = "blockDim.";
/// For a stated grid that names `waves` in a job with no such parameter. The first counts as shipped; 8
/// blocks of 256 threads fill an SM of 2,048.
constexpr std::string_view kUsualWaves = "waves=8,1,2,4,16,32,64";

/// The expressions between braces in a kernel's name, with the text around them: text comes first and last.
std::vector<std::string_view> name_pieces(std::string_view name) {
  // The braces in "each<f()::{lambda(int)#1}>" are the demangler's.
  if (name.find('#') != std::string_view::npos) return {name};
  std::vector<std::string_view> pieces;
  for (std::size_t open = name.find('{'); open != std::string_view::npos; open = name.find('{')) {
    const std::size_t close = name.find('}', open);
    if (close == std::string_view::npos) break;
    pieces.insert(pieces.end(), {name.substr(0, open), name.substr(open + 1, close - open - 1)});
    name.remove_prefix(close + 1);
  }
  pieces.push_back(name);
  return pieces;
}

bool is_template_argument(const KernelJob& job, std::string_view variable) {
  const std::vector<std::string_view> pieces = name_pieces(job.kernel);
  for (std::size_t at = 1; at < pieces.size(); at += 2) {
    if (mentions(pieces[at], variable)) return true;
  }
  return false;
}

bool is_macro(const KernelJob& job, const std::string& name) {
  if (is_template_argument(job, name)) return false;
  const auto names_it = [&](const std::string& text) { return mentions(text, name); };
  const bool is_in_expression =
      names_it(job.rule.shared_bytes) || std::ranges::any_of(job.rule.grid, names_it) ||
      std::ranges::any_of(job.rule.cluster, names_it) ||
      std::ranges::any_of(job.rule.arguments, [&](const auto& entry) { return names_it(entry.second); });
  return !is_in_expression ||
         (!is_ptx(job) && std::ranges::none_of(name, [](unsigned char c) { return std::islower(c) != 0; }));
}

Config usual_config(const KernelJob& job) {
  return shipped_config(job, job.reference.value_or(usual_block(job.block_rank())));
}

/// "blockDim.x" is another spelling of "x".
std::string with_short_block_names(std::string spec) {
  for (std::size_t at = 0; (at = spec.find(kBlockDim, at)) != std::string::npos; ++at) {
    if (std::string_view("xyz").find(spec[at + kBlockDim.size()]) != std::string_view::npos)
      spec.erase(at, kBlockDim.size());
  }
  return spec;
}

/// Release 0.2 took an argument's x, y and z for the extent in a job that has none of this.
bool has_launch_rule(const KernelJob& job, std::span<const std::string> specs) {
  return job.reference_grid || !job.rule.grid.empty() || !job.rule.shared_bytes.empty() ||
         !job.parameters.empty() || name_pieces(job.kernel).size() > 1 ||
         std::ranges::any_of(specs, [](const std::string& spec) {
           return !trim(spec).starts_with('@') && (mentions(spec, "threads") || mentions(spec, "cdiv") ||
                                                   spec.find(kBlockDim) != std::string::npos);
         });
}

/// Called for a spec in which x, y and z are not known to mean the block, so that an old job does not change
/// its meaning unseen. `otherwise` ends the message.
void refuse_block_sides(std::string_view kind, std::string_view spec, std::string_view otherwise) {
  const std::string capital = with_capital_sides(spec);
  if (capital != spec)
    throw InputError(
        fmt::format("{} '{:.200}': x, y and z are the block's sides, but here they once meant the extent's. "
                    "For the extent, write '{:.200}'. {}",
                    kind, spec, capital, otherwise));
}

/// Split at the commas outside parentheses.
std::vector<std::string> axis_expressions(std::span<const std::string> sides, std::string_view subject) {
  const std::string list = join({sides.begin(), sides.end()}, ",");
  const std::vector<std::string_view> axes = split_list(list, "(", ")");
  if (axes.size() > 3) throw InputError(fmt::format("{} has at most three axes", subject));
  return map_to_vector(axes, [](std::string_view side) { return with_short_block_names(std::string(side)); });
}

Variables sides_of(const Extent& extent) { return {{"X", extent.x}, {"Y", extent.y}, {"Z", extent.z}}; }

}  // namespace

void set_grid(KernelJob& job, std::span<const std::string> sides, std::string_view what) {
  job.rule.grid = axis_expressions(sides, fmt::format("{}: a grid", what));
}

void set_cluster(KernelJob& job, std::span<const std::string> sides, std::string_view what) {
  job.rule.cluster = axis_expressions(sides, fmt::format("{}: a cluster", what));
}

void set_shared_bytes(KernelJob& job, std::string_view text, std::string_view what) {
  const bool is_number = text.find_first_not_of("0123456789+-,_ ") == std::string_view::npos &&
                         trim(text).find_first_of("+-", 1) == std::string_view::npos;
  job.shared_bytes = is_number ? static_cast<int>(parse_integer(text, what, 0, kMaxSharedBytes)) : 0;
  job.rule.shared_bytes = is_number ? "" : with_short_block_names(std::string(trim(text)));
}

void set_parameter(KernelJob& job, std::string_view text, std::string_view what) {
  const std::vector<std::string_view> sides = split(text, "=");
  Tunable parameter{std::string(sides.front())};
  const std::string& name = parameter.name;
  if (sides.size() != 2 || !is_identifier(name))
    throw InputError(fmt::format("{} '{:.80}': write NAME=V1,V2,...", what, text));
  constexpr std::array kTaken{"x", "y", "z", "threads", "X", "Y", "Z", "sms", "cdiv", "min", "max"};
  if (std::ranges::count(kTaken, name) > 0)
    throw InputError(
        fmt::format("{}: '{}' already has a meaning in expressions; choose another name", what, name));
  for (const std::string_view item : split(sides[1], ",")) {
    const std::int64_t number = parse_integer(item, fmt::format("{} {}", what, name), INT32_MIN, INT32_MAX);
    if (std::ranges::count(parameter.values, number) == 0) parameter.values.push_back(number);
  }
  std::erase_if(job.parameters, [&](const Tunable& other) { return other.name == name; });
  job.parameters.push_back(std::move(parameter));
  std::size_t combinations = 1;
  for (const Tunable& some : job.parameters) combinations *= some.values.size();
  if (combinations > kMostCombinations)
    throw InputError(fmt::format("{}: the values make {} combinations; the limit is {}", what, combinations,
                                 kMostCombinations));
}

Grid parse_grid(std::string_view text, std::string_view what) {
  const Extent sides = parse_extent(text, what);
  return {sides.x, sides.y, sides.z};
}

void complete_launch(KernelJob& job) {
  if (job.reference_grid && !job.reference)
    throw InputError("--reference-grid needs --reference, the block that is launched with that grid");
  if (!job.has_own_extent) {
    if (!job.reference_grid)
      throw InputError(
          "--extent is missing: say how many threads the launch covers, such as 4096x4096, or give the "
          "launch that "
          "you ship with --reference-grid and --reference");
    const Grid grid = *job.reference_grid;
    const Shape block = job.reference.value_or(Shape{});
    job.rule.block_rank = std::max({rank_of(block), std::min(static_cast<int>(job.block_macros.size()), 3)});
    job.extent = parse_extent(fmt::format("{}x{}x{}", grid.x * block.x, grid.y * block.y, grid.z * block.z),
                              "--reference-grid");
    job.extent.rank = std::max(rank_of(grid), job.rule.block_rank);
    // The extent may later be inferred from the code, so X, Y and Z are fixed now at the sides that the user
    // gave.
    job.rule.shared_bytes = substituted(job.rule.shared_bytes, sides_of(job.extent));
    for (std::string& side : job.rule.cluster) side = substituted(side, sides_of(job.extent));
  } else if (job.reference && (job.reference_grid || !job.rule.grid.empty())) {
    job.rule.block_rank = rank_of(*job.reference) > job.extent.rank ? rank_of(*job.reference) : 0;
  }
  if (std::ranges::any_of(job.rule.grid, [](const std::string& side) { return mentions(side, "waves"); }) &&
      std::ranges::count(job.parameters, "waves", &Tunable::name) == 0)
    set_parameter(job, kUsualWaves, "--grid");
  const Config config = usual_config(job);
  const Variables variables = launch_variables(job.extent, config, kSomeSms);
  for (const std::string& side : job.rule.grid)
    evaluate_with(side, fmt::format("--grid '{:.200}'", side), variables);
  for (const std::string& side : job.rule.cluster)
    evaluate_with(side, fmt::format("--cluster '{:.200}'", side), variables);
  if (const std::string& bytes = job.rule.shared_bytes; !bytes.empty())
    evaluate_with(bytes, fmt::format("--shared-bytes '{:.200}'", bytes), variables);
}

void set_arguments(KernelJob& job, std::span<const std::string> specs, const ArraySource& arrays) {
  job.arguments.clear();
  job.rule.arguments.clear();
  std::erase_if(job.sizes, [](const SizeFormula& size) { return size.symbol.empty(); });
  const Config config = usual_config(job);
  const Variables variables = launch_variables(job.extent, config, kSomeSms);
  const bool is_about_blocks = has_launch_rule(job, specs);
  for (const std::string& spec : specs) {
    const bool has_file = spec.find('@') != std::string::npos;
    const std::string sized =
        has_file ? spec : substituted(with_short_block_names(spec), sides_of(job.extent));
    const std::string plain = has_file ? spec : substituted(sized, variables);
    if (!has_file && mentions(plain, "waves"))
      throw InputError(
          fmt::format("argument '{:.200}' names waves, which only --grid or --param defines", spec));
    if (has_file) {
      refuse_block_sides("argument", spec, "An argument that holds a file cannot follow the block");
    } else if (!is_about_blocks || with_capital_sides(plain) != plain) {
      refuse_block_sides("argument", spec,
                         "For the block, write blockDim.x, blockDim.y or blockDim.z, and multiply with *");
    }
    if (plain != sized) job.rule.arguments[job.arguments.size()] = sized;
    std::vector<SizeFormula> sizes;
    // One that follows the launch is read again at each, when the extent's sides must be numbers already.
    job.arguments.push_back(plain == sized ? parse_argument(spec, arrays, job.extent, &sizes)
                                           : parse_argument(plain, arrays, std::nullopt, &sizes));
    for (const SizeFormula& size : sizes) job.sizes.emplace_back(size).argument = job.arguments.size() - 1;
  }
}

void set_symbols(KernelJob& job, std::span<const std::string> specs, const ArraySource& arrays) {
  for (const std::string& spec : specs) {
    std::vector<SizeFormula> sizes;
    Symbol symbol = parse_symbol(spec, arrays, job.extent, &sizes);
    refuse_block_sides(fmt::format("symbol {:.200} with", symbol.name), spec.substr(spec.find('=') + 1),
                       "A variable cannot follow the block");
    std::erase_if(job.sizes, [&](const SizeFormula& size) { return size.symbol == symbol.name; });
    for (const SizeFormula& size : sizes) job.sizes.emplace_back(size).symbol = symbol.name;
    std::erase_if(job.symbols, [&](const Symbol& other) { return other.name == symbol.name; });
    job.symbols.push_back(std::move(symbol));
  }
}

Config shipped_config(const KernelJob& job, Shape block) {
  Config config(block);
  for (const Tunable& parameter : job.parameters)
    config.settings.parameters.push_back({parameter.name, parameter.values.at(0)});
  return config;
}

void require_reference_on_rule(const KernelJob& job) {
  const auto follows_grid_by = [&](const char* name) {
    const auto names_it = [&](const std::string& text) { return mentions(text, name); };
    return std::ranges::any_of(job.rule.grid, names_it) &&
           (names_it(job.rule.shared_bytes) || is_template_argument(job, name) ||
            std::ranges::any_of(job.rule.arguments,
                                [&](const auto& entry) { return names_it(entry.second); }));
  };
  if (!job.reference_grid || !(follows_grid_by("waves") || follows_grid_by("sms"))) return;
  const Grid ruled = grid_of(job.rule, job.extent, usual_config(job));
  if (ruled != *job.reference_grid)
    throw InputError(
        fmt::format("--reference-grid has {} blocks, but --grid gives the launch that you ship {} on {} SMs, "
                    "and an argument "
                    "follows that. Give the value that you ship first in --param waves=..., or leave out "
                    "--reference-grid",
                    job.reference_grid->blocks(), ruled.blocks(), job.rule.sms));
}

bool compiles_each_block(const KernelJob& job) {
  return !job.block_macros.empty() ||
         std::ranges::any_of(kBlockNames, [&](const char* name) { return is_template_argument(job, name); });
}

bool changes_code(const KernelJob& job, const Tunable& parameter) {
  return is_template_argument(job, parameter.name) || is_macro(job, parameter.name);
}

KernelJob job_at(KernelJob job, const Config& config) {
  for (const Parameter& parameter : config.settings.parameters) {
    if (std::ranges::count(job.parameters, parameter.name, &Tunable::name) > 0 &&
        is_macro(job, parameter.name))
      job.macros.push_back(parameter);
  }
  const Variables variables = launch_variables(job.extent, config, job.rule.sms);
  std::string name;
  for (std::size_t at = 0; const std::string_view piece : name_pieces(job.kernel))
    name += at++ % 2 == 0 ? std::string(piece) : std::to_string(evaluate_with(piece, "--kernel", variables));
  job.kernel = name;
  return job;
}

}  // namespace ubench
