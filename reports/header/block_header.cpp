#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "reports/block_header.hpp"
#include "reports/cpp_text.hpp"
#include "reports/header/header_template.hpp"
#include "reports/header/proof_checks.hpp"
#include "reports/launcher.hpp"
#include "reports/table.hpp"
#include "ubench/base/build_info.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/kernel/expression.hpp"
#include "ubench/sweep/record_json.hpp"

namespace ubench {
namespace {

constexpr std::string_view kProvedPromise =
    "// It gives a faster launch where that is proved to compute what yours does, and else yours. Where your "
    "grid is\n"
    "// not known, or is too large, it refuses: `launch` is then false, and all zeros.\n";
constexpr std::string_view kProbePromise =
    "// The blocks were chosen for a probe. Whether your kernel is right with any block is for you to "
    "know.\n";

std::string triple(const auto& sides) { return fmt::format("{{{},{},{}}}", sides[0], sides[1], sides[2]); }

std::string conjunction(const std::vector<std::string>& conditions) {
  if (std::ranges::count(conditions, "false") > 0) return "false";
  return conditions.empty() ? "true" : join(conditions, " &&\n               ");
}

class HeaderWriter {
 public:
  HeaderWriter(const BlockTable& table, const std::string& name)
      : table_(&table), name_(namespace_for(table.kernel, name)) {
    for (const DeviceBlocks& device : table.devices)
      add_device(device, string_literal(device.name),
                 device.provenance == Provenance::measured ? "From a measured device."
                                                           : "Estimated: the model was not measured.");
    add_device(table.unknown, "nullptr", "For any other device: small blocks that do well on all of those.");
  }

  std::string text() {
    const BlockTable& table = *table_;
    const std::string variant = variant_choice();
    const std::vector<std::string> extents = map_to_vector(table.extents, triple<Extent>);
    std::string checks;
    for (std::size_t number = 0; const std::string& check : checks_)
      checks += fmt::format("      case {}:\n{}", ++number, check);
    return fmt::format(
               fmt::runtime(kHeaderTemplate), fmt::arg("version", version()), fmt::arg("name", name_),
               fmt::arg("promise", promise()), fmt::arg("kernel", string_literal(table.kernel)),
               fmt::arg("is_bit_exact", is_bit_exact_), fmt::arg("parameters", parameters_code()),
               fmt::arg("extents", join(extents)), fmt::arg("arrays", arrays_), fmt::arg("devices", devices_),
               fmt::arg("shipped", choice_code(table.fallback.value_or(Shape{0, 0, 0}), 0, 0)),
               fmt::arg("variant", variant), fmt::arg("bounded", !table.needs_whole_blocks),
               fmt::arg("serves_others", !table.shipped || table.shipped_rule.has_value()),
               fmt::arg("by_rule", sides_code(table.rule.grid, table.parameters)),
               fmt::arg("as_shipped", shipped_sides()), fmt::arg("for_variant", variant_sides()),
               fmt::arg("checks", checks), fmt::arg("check_helpers", kCheckHelpers),
               fmt::arg("sms", table.rule.sms), fmt::arg("count_check", count_check()),
               fmt::arg("variant_for", table.variant ? fmt::format(fmt::runtime(kVariantForTemplate),
                                                                   fmt::arg("count_check", count_check()))
                                                     : "")) +
           launcher();
  }

 private:
  static std::string choice_code(Shape block, std::size_t extent, std::size_t proof) {
    return fmt::format("{{{},{},{},{},{}}}", block.x, block.y, block.z, extent, proof);
  }

  /// The checks' case number in the header, from 1. Proofs with the same checks share one.
  std::size_t number_of(const ProofChecks& checks) {
    const std::string code = fmt::format("        if (a == nullptr) return {};\n        return {};\n",
                                         conjunction(checks.by_extent), conjunction(checks.by_arguments));
    if (std::ranges::count(checks_, code) == 0) checks_.push_back(code);
    return std::ranges::find(checks_, code) - checks_.begin() + 1;
  }

  std::size_t number_of(const Proof& proof, std::size_t extent) {
    is_bit_exact_ = is_bit_exact_ && proof.is_bit_exact;
    return number_of(proof_checks(proof, table_->kernels.at(extent)));
  }

  void add_device(const DeviceBlocks& device, const std::string& name, std::string_view comment) {
    std::vector<std::string> choices;
    for (std::size_t extent = 0; extent < device.best.size(); ++extent) {
      std::vector<Shape> blocks = device.reserves;
      std::erase(blocks, device.best[extent]);
      blocks.insert(blocks.begin(), device.best[extent]);
      for (const Shape block : blocks) {
        if (device.proofs.empty()) {
          choices.push_back(choice_code(block, extent, number_of({})));
        } else if (const auto found = device.proofs.at(extent).find(block);
                   found != device.proofs[extent].end()) {
          choices.push_back(
              choice_code(block, extent, found->second == nullptr ? 0 : number_of(*found->second, extent)));
        }
      }
    }
    choices.push_back(choice_code({0, 0, 0}, 0, 0));
    const std::size_t number = device_count_++;
    arrays_ += fmt::format("\n// {}\n", comment) +
               paragraph(fmt::format("constexpr Choice kChoices{}[] = {{{}}};", number, join(choices)), 4);
    const bool counts_sms = table_->shipped_rule && mentions(join(*table_->shipped_rule), "sms");
    devices_ += fmt::format("    {{{}, {}, {}, kChoices{}}},\n", name, triple(device.max_grid),
                            !counts_sms || device.sms == table_->rule.sms, number);
  }

  std::string shared_code(const std::vector<Parameter>& parameters) const {
    const KernelResources& resources = table_->resources;
    const std::string& further = table_->rule.shared_bytes;
    return fmt::format("{} + {} * threads{}", resources.dynamic_shared_bytes,
                       resources.dynamic_shared_bytes_per_thread,
                       further.empty() ? "" : " + (" + expression_code(further, parameters) + ')');
  }

  std::string sides_code(std::vector<std::string> grid, const std::vector<Parameter>& parameters) const {
    if (grid.empty()) grid = {"cdiv(X, x)", "cdiv(Y, y)", "cdiv(Z, z)"};
    grid.resize(3, "1");
    for (std::string& side : grid) side = expression_code(side, parameters);
    return fmt::format("Sides{{{}, {}}}", join(grid), shared_code(parameters));
  }

  std::string shipped_sides() const {
    std::string code;
    if (!table_->shipped) return "Sides()";
    const std::vector<Parameter>& parameters = table_->shipped->settings.parameters;
    if (table_->shipped_rule) return sides_code(*table_->shipped_rule, parameters);
    for (std::size_t extent = 0; const Grid& grid : table_->shipped_grids)
      code += fmt::format("{} ? Sides{{{}, {}, {}, {}}} : ", is_extent_code(table_->extents.at(extent++)),
                          grid.x, grid.y, grid.z, shared_code(parameters));
    return code + "Sides()";
  }

  /// Whether the variant's code sees the shipped grid and block.
  bool variant_is_as_shipped() const { return table_->variant->config.as_written() == table_->shipped; }

  std::string variant_sides() const {
    if (!table_->variant) return "Sides()";
    return variant_is_as_shipped()
               ? "as_shipped()"
               : sides_code(table_->rule.grid, table_->variant->config.settings.parameters);
  }

  std::string variant_choice() {
    if (!table_->variant) return choice_code({0, 0, 0}, 0, 0);
    const LaunchVerdict& verdict = table_->variant->verdict;
    const Shape block = table_->variant->config.as_written().block;
    // A launch that was only tested is valid at its own extent alone.
    if (!verdict.is_proved()) return choice_code(block, 0, number_of(Proof{}, 0));
    // The shipped launch needs no proof, and the launcher checks what the variant's own changes assume.
    return choice_code(block, 0, variant_is_as_shipped() ? number_of({}) : number_of(*verdict.proof, 0));
  }

  std::string launcher() const {
    if (!table_->variant) return "";
    VariantOffer offer = *table_->variant;
    offer.code.kernel.origin = table_->kernels.at(0).origin;
    return launcher_code(offer, name_, variant_is_as_shipped());
  }

  std::string promise() const {
    const bool is_tested = table_->variant && !table_->variant->verdict.is_proved();
    return std::string(table_->shipped ? kProvedPromise : kProbePromise) +
           (is_tested || table_->has_tested_block ? "// At the recorded extent it also gives a launch that "
                                                    "is not proved, as `--accept tested` allowed.\n"
                                                  : "");
  }

  std::string parameters_code() const {
    std::string code;
    for (const auto& [name, number] : table_->parameters)
      code += fmt::format("constexpr long long k_{} = {};\n", name, number);
    for (const auto& [position, spec] : table_->rule.arguments)
      code += fmt::format("constexpr char kArgument{}[] = {};  // It follows the block.\n", position + 1,
                          string_literal(spec));
    return code;
  }

  std::string count_check() const {
    if (table_->kernels.empty()) return "";
    return fmt::format(
        "  static_assert(sizeof...(Arguments) == {0}, \"give all {0} of the kernel's arguments\");\n",
        table_->kernels.front().arguments.size());
  }

  const BlockTable* table_;
  std::string name_;
  std::string arrays_;
  std::string devices_;
  std::size_t device_count_ = 0;
  std::vector<std::string> checks_;
  bool is_bit_exact_ = true;
};

}  // namespace

std::string block_header(const BlockTable& table, const std::string& name) {
  return HeaderWriter(table, name).text();
}

std::vector<std::string> header_notes(const BlockTable& table) {
  std::vector<std::string> notes;
  if (table.shipped && !table.fallback)
    notes.emplace_back("Your own launch needs other parameters, so the header refuses where no proof holds.");
  if (table.fallback && !table.shipped_rule)
    notes.emplace_back(
        "Your grid is known at this extent alone, so at any other the header refuses unless a proof holds. "
        "State the rule with --grid, and it gives your launch there.");
  const DeviceBlocks& device = table.devices.at(0);
  const std::shared_ptr<const Proof> proof =
      device.proofs.empty() ? nullptr : device.proofs[0].at(device.best[0]);
  if (proof != nullptr && conjunction(proof_checks(*proof, table.kernels[0]).by_extent) == "false")
    notes.emplace_back(
        "The best block rests on arguments that do not follow the extent, so `block_for` cannot give it. "
        "Call `launch_for`, which checks them, or write the sizes with X, Y and Z.");
  return notes;
}

std::string block_header_json(const BlockTable& table, const std::string& name) {
  Json devices = Json::array();
  for (const DeviceBlocks& device : table.devices)
    devices.push_back({{"device", device.name},
                       {"provenance", device.provenance == Provenance::measured ? "predicted" : "estimated"},
                       {"blocks", device.best}});
  return to_text(Json{{"kernel", table.kernel},
                      {"extents", table.extents},
                      {"devices", devices},
                      {"unknown_device", table.unknown.best},
                      {"doubts", texts_of(table.warnings)},
                      {"header", block_header(table, name)}});
}

}  // namespace ubench
