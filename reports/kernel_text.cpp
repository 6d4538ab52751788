#include "reports/kernel_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "reports/numbers.hpp"
#include "reports/table.hpp"
#include "ubench/base/document.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/kernel/expression.hpp"
#include "ubench/kernel/job_launch.hpp"
#include "ubench/sweep/record_json.hpp"

namespace ubench {
namespace {

constexpr std::size_t kListedShapes = 8;

std::string dim3_text(const auto& axes, int rank) {
  std::vector<std::string> sizes(static_cast<std::size_t>(rank));
  for (int axis = 0; std::string & size : sizes) size = std::to_string(axes[axis++]);
  return rank == 1 ? sizes.front() : fmt::format("dim3({})", join(sizes));
}

std::vector<std::string> grid_rule(const Kernel& kernel) {
  std::vector<std::string> sides = kernel.rule.grid;
  for (int axis = 0; kernel.rule.grid.empty() && axis < kernel.extent.rank; ++axis)
    sides.push_back(fmt::format("cdiv({}, {})", "XYZ"[axis], "xyz"[axis]));
  return sides;
}

std::span<const Shape> first_of(std::span<const Shape> shapes) {
  return shapes.first(std::min(kListedShapes, shapes.size()));
}

}  // namespace

std::string count_of(std::size_t count) { return format_count(static_cast<std::int64_t>(count)); }

std::vector<std::string> definitions(const KernelJob& job, Shape block) {
  std::vector<std::string> all;
  for (int axis = 0; const std::string& name : job.block_macros) {
    const std::string text = fmt::format("{}={}", name, block[axis++]);
    if (std::ranges::count(all, text) == 0) all.push_back(text);
  }
  return all;
}

std::vector<std::string> definitions_at(const KernelJob& job, const Config& config) {
  std::vector<std::string> all = definitions(job, config.kernel_block());
  for (const auto& [name, number] : job_at(job, config).macros)
    all.push_back(fmt::format("{}={}", name, number));
  return all;
}

std::string some_configs(std::span<const Config> configs, int rank) {
  std::vector<std::string> names;
  for (const Config& config : configs.first(std::min(kListedShapes, configs.size())))
    names.push_back(to_string(config, rank));
  return join(names) + (configs.size() > kListedShapes
                            ? fmt::format(" and {} more", count_of(configs.size() - kListedShapes))
                            : "");
}

std::string some_shapes(std::span<const Shape> shapes, int rank) {
  return some_configs(configs_of(shapes), rank);
}

std::string rule_text(const Kernel& kernel) {
  const LaunchRule& rule = kernel.rule;
  const Variables sides{{"X", kernel.extent.x}, {"Y", kernel.extent.y}, {"Z", kernel.extent.z}};
  std::vector<std::string> parts;
  std::vector<std::string> grid = grid_rule(kernel);
  for (std::string& side : grid) side = simplified(side, sides);
  parts.push_back("grid = " + join(grid));
  if (!rule.shared_bytes.empty()) parts.push_back("shared bytes = " + rule.shared_bytes);
  for (const auto& [position, spec] : rule.arguments)
    parts.push_back(fmt::format("argument {} = {}", position + 1, spec));
  return paragraph(fmt::format("Launch rule: {}", join(parts, "; ")));
}

Json launch_json(const Config& config, const Grid& grid, std::int64_t shared_bytes) {
  Json json = {{"block", config.block},
               {"grid", grid},
               {"shared_bytes", shared_bytes},
               {"parameters", Json::object()}};
  for (const auto& [name, number] : config.settings.parameters) json["parameters"][name] = number;
  return json;
}

std::string_view objection_to(Code code) {
  return gives_wrong_results(code) ? "wrong results"
         : is_unproven(code)       ? "unproven"
         : was_not_tried(code)     ? "not run"
                                   : "cannot launch";
}

std::string kernel_heading(const Kernel& kernel, const DeviceInfo& device) {
  return paragraph(fmt::format("{} over {} on {}: {} registers, {} bytes of static shared memory",
                               kernel.name, to_string(kernel.extent), device.name, kernel.resources.registers,
                               format_count(kernel.resources.static_shared_bytes)));
}

std::string left_out_text(const std::vector<Rejection>& rejections, const std::vector<std::string>& warnings,
                          int rank) {
  Table table{{{"left out", Align::right}, {"such as"}, {"verdict"}, {"because"}}, {}};
  for (const Rejection& group : rejections) {
    table.rows.push_back(
        {count_of(group.shapes.size()), to_string(Config(group.shapes.front(), group.settings), rank),
         std::string(objection_to(group.code)),
         group.detail.empty() ? group.reason : fmt::format("{} ({})", group.reason, group.detail)});
  }
  std::string text = rejections.empty() ? "" : "\n" + to_text(table);
  if (!warnings.empty()) text += '\n';
  for (const std::string& warning : warnings) text += paragraph("Warning: " + warning);
  return text;
}

std::string launch_line(const Launch& launch) {
  const Kernel& kernel = *launch.kernel;
  const int grid_rank =
      kernel.rule.grid.empty() ? kernel.extent.rank : static_cast<int>(kernel.rule.grid.size());
  const std::string grid = dim3_text(launch.grid, std::max(grid_rank, rank_of(launch.grid)));
  const std::string block = dim3_text(launch.block, kernel.block_rank());
  // A grid-wide barrier finds its memory through these registers, which only a cooperative launch sets.
  if (kernel.ptx.find("%envreg") != std::string::npos)
    return fmt::format("cudaLaunchCooperativeKernel((void*){}, {}, {}, arguments, {});", kernel.name, grid,
                       block, launch.shared_bytes);
  return fmt::format("{}<<<{}, {}{}>>>(...);", kernel.name, grid, block,
                     launch.shared_bytes > 0 ? fmt::format(", {}", launch.shared_bytes) : "");
}

std::string launch_line(const Kernel& kernel, Shape block) { return launch_line(resolve(kernel, block)); }

std::string launch_text_at(const KernelJob& job, const Kernel& kernel, const Config& config) {
  return fmt::format("  {}\n", printable(launch_line(resolve(kernel, config)))) +
         launch_needs(job, kernel, config);
}

std::string launch_needs(const KernelJob& job, const Kernel& kernel, const Config& config) {
  std::string text;
  if (const std::vector<std::string> macros = definitions_at(job, config); !macros.empty())
    text += fmt::format("  compiled with {}\n", join(macros));
  const Variables variables = launch_variables(kernel.extent, config, kernel.rule.sms);
  for (const auto& [position, spec] : kernel.rule.arguments)
    text += fmt::format("  with {} as argument {}\n", printable(substituted(spec, variables)), position + 1);
  return text;
}

std::string launch_text(const KernelJob& job, const Kernel& kernel, Shape block) {
  return launch_text_at(job, kernel, block);
}

Json kernel_head_json(const Kernel& kernel, const DeviceInfo& device, std::size_t legal_shapes) {
  return {{"kernel", kernel.name},
          {"device", device.name},
          {"extent", kernel.extent},
          {"rule", {{"grid", grid_rule(kernel)}, {"shared_bytes", text_or_null(kernel.rule.shared_bytes)}}},
          {"resources", kernel.resources},
          {"legal_shapes", legal_shapes}};
}

std::string closed_json(Json document, const std::vector<Rejection>& rejections,
                        const std::vector<std::string>& warnings) {
  Json& groups = document["rejected"] = Json::array();
  for (const Rejection& group : rejections) {
    groups.push_back({{"reason", group.reason},
                      {"verdict", objection_to(group.code)},
                      {"count", group.shapes.size()},
                      {"examples", first_of(group.shapes)},
                      {"detail", text_or_null(group.detail)}});
  }
  document["warnings"] = warnings;
  return to_text(document);
}

Json shape_map_json(const std::map<Shape, double>& times_us) {
  std::vector<Shape> blocks;
  std::vector<double> column;
  for (const auto& [block, time_us] : times_us) {
    blocks.push_back(block);
    column.push_back(time_us);
  }
  Json json = shape_columns(blocks);
  json["time_us"] = compact_column(column, 4);
  return json;
}

}  // namespace ubench
