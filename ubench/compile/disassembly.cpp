#include "ubench/compile/disassembly.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <thread>

#include "geometry/shape.hpp"
#include "ubench/base/package.hpp"
#include "ubench/base/parallel.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/base/process.hpp"
#include "ubench/base/scratch.hpp"
#include "ubench/compile/compile_cache.hpp"
#include "ubench/compile/nvcc.hpp"
#include "ubench/ptx/module.hpp"

namespace ubench {
namespace {

constexpr std::size_t kMostListedTogether = 40;

struct Disassembler {
  std::string target;
  std::vector<std::string> nvcc_options;

  std::string listing_of(const std::string& ptx) const {
    const Scratch folder;
    folder.write("ubench.cubin", assemble_with_lines(ptx, target, nvcc_options));
    ProcessResult listed =
        run_process({toolkit_program("nvdisasm"), "-c", "-gp", "-hex", "ubench.cubin"}, folder.path());
    if (listed.status != 0) throw Error(listed.err);
    return std::move(listed.out);
  }

  /// An entry's log says by how much the listing's lines are ahead of those of `ptx`.
  Compiled cached_listing(std::string_view ptx, const std::function<Compiled()>& list) const {
    static const std::string version = run_process({toolkit_program("nvdisasm"), "--version"}).out;
    return cached(fmt::format("{}{}{} {}\n{}", version, toolkit_identity(), target, join(nvcc_options), ptx),
                  list);
  }
};

/// A module whose only code is one entry.
struct LoneEntry {
  std::string_view ptx;
  std::size_t begin = 0;
  std::size_t end = 0;
  std::string name;
  std::string declarations{};  ///< Of all but kernels, and without comments.
};

std::optional<LoneEntry> lone_entry_of(std::string_view ptx) {
  const PtxModule module = parse_ptx(ptx);
  if (!std::ranges::all_of(module.functions, &PtxFunction::is_entry) ||
      std::ranges::count(module.functions, true, &PtxFunction::has_body) != 1 ||
      ptx.find(".file") != std::string_view::npos)
    return std::nullopt;
  const PtxFunction& entry = *std::ranges::find_if(module.functions, &PtxFunction::has_body);
  LoneEntry lone{ptx, entry.begin, entry.end, entry.name};
  const std::string rest = keep_only_entry(ptx, module, {});
  for (const std::string_view line : split(rest, "\n")) {
    if (!line.empty() && !line.starts_with("//")) lone.declarations.append(line) += '\n';
  }
  return lone;
}

std::ptrdiff_t lines_in(std::string_view text) { return std::ranges::count(text, '\n'); }

/// The entries have the same declarations, and may have the same name.
std::vector<Compiled> list_together(const Disassembler& tool, std::span<const LoneEntry> entries) {
  const auto name_of = [](std::size_t at) { return fmt::format("ubench_entry_{}_", at); };
  std::string module = entries.front().declarations;
  std::vector<Compiled> listings;
  for (const LoneEntry& entry : entries) {
    std::string code(entry.ptx.substr(entry.begin, entry.end - entry.begin));
    code.replace(code.find(entry.name, code.find(".entry") + 6), entry.name.size(), name_of(listings.size()));
    listings.push_back(
        {.log = std::to_string(lines_in(module) - lines_in(entry.ptx.substr(0, entry.begin)))});
    module.append(code) += '\n';
  }
  const std::string all = tool.listing_of(module);
  for (std::size_t at = 0; at < listings.size(); ++at) {
    const std::size_t begin = all.find(fmt::format("\n{}:", name_of(at)));
    if (begin == std::string::npos) throw Error("nvdisasm left out a kernel");
    listings[at].output = all.substr(begin, all.find("\n//-----", begin) - begin);
  }
  return listings;
}

}  // namespace

Sass disassemble(const std::string& ptx, const std::string& target,
                 const std::vector<std::string>& nvcc_options) try {
  const Disassembler tool{target, nvcc_options};
  const Compiled listing = tool.cached_listing(ptx, [&] { return Compiled{tool.listing_of(ptx), "0"}; });
  Sass code = parse_sass(listing.output);
  const int ahead = std::stoi(listing.log);
  for (SassInstruction& instruction : code) instruction.ptx_line -= instruction.ptx_line > 0 ? ahead : 0;
  return code;
} catch (const Error&) {
  return {};
}

void disassemble_ahead(std::span<const std::string_view> ptx_texts, const std::string& target,
                       const std::vector<std::string>& nvcc_options) try {
  const std::set<std::string_view> distinct(ptx_texts.begin(), ptx_texts.end());
  const std::size_t cores = std::max(std::thread::hardware_concurrency(), 1U);
  if (distinct.size() <= cores) return;
  std::map<std::string, std::vector<LoneEntry>> by_declarations;
  for (const std::string_view ptx : distinct) {
    if (const auto entry = lone_entry_of(ptx)) by_declarations[entry->declarations].push_back(*entry);
  }
  const std::size_t most = std::min<std::size_t>(ceil_div(distinct.size(), cores), kMostListedTogether);
  std::vector<std::span<const LoneEntry>> groups;
  for (const auto& [declarations, entries] : by_declarations) {
    for (std::size_t first = 0; first < entries.size(); first += most)
      groups.push_back(std::span(entries).subspan(first, std::min(most, entries.size() - first)));
  }
  const Disassembler tool{target, nvcc_options};
  parallel_for(groups.size(), [&](std::size_t number) {
    std::vector<Compiled> listings;
    for (std::size_t at = 0; at < groups[number].size(); ++at) {
      tool.cached_listing(groups[number][at].ptx, [&] {
        if (listings.empty()) listings = list_together(tool, groups[number]);
        return listings[at];
      });
    }
  });
} catch (const Error&) {
  return;  // Each is then tried alone.
}

}  // namespace ubench
