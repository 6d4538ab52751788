#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "geometry/legality.hpp"
#include "tools/cli/command.hpp"
#include "ubench/base/json.hpp"
#include "ubench/base/parse.hpp"
#include "ubench/kernel/shape_filter.hpp"
#include "ubench/model/bundled.hpp"

namespace ubench {
namespace {

Json space_json(const ShapeSpace& space, bool with_refusals) {
  Json json = {
      {"count", space.legal.size()}, {"refused_count", space.refused.size()}, {"shapes", space.legal}};
  if (!with_refusals) return json;
  Json& refused = json["refused"] = Json::array();
  for (const Refusal& refusal : space.refused)
    refused.push_back({{"block", refusal.block}, {"reason", to_string(refusal.reason)}});
  return json;
}

class Shapes : public Command {
 public:
  std::vector<Option> options() override {
    return {{"--model", "MODEL", &model_, "A model file or a bundled id, for the device's limits", true},
            {"--rank", "N", &rank_, "The axes that a block may use: 1, 2 or 3 (default: the extent's, or 3)"},
            {"--extent", "X[xY[xZ]]", &extent_, "Leave out blocks whose grid over this extent is too large"},
            {"--registers", "N", &registers_, "The kernel's registers a thread"},
            {"--shared-bytes", "N", &shared_bytes_, "The kernel's shared memory a block"},
            {"--shapes", "SET", &filter_, "all (default), warps, pow2, spread, or a list such as 32x8,16x16"},
            {"--refused", "", &refused_, "List the shapes that cannot be launched, each with its reason"},
            {"--count", "", &count_, "Print only how many there are"}};
  }

  int run() override {
    const Extent extent = chosen_extent();
    const KernelResources kernel{
        .registers = parse_int_flag(registers_, "--registers", 0, 4096),
        .static_shared_bytes = parse_int_flag(shared_bytes_, "--shared-bytes", 0, 1 << 30)};
    const DeviceLimits limits = load_model(model_).device.limits;
    const ShapeSpace space =
        split_by_legality(limits, kernel, extent, select_shapes(filter_, limits, extent.rank));
    if (count_) {
      const std::size_t count = refused_ ? space.refused.size() : space.legal.size();
      fmt::print("{}", json ? to_text(Json{{"count", count}}) : fmt::format("{}\n", count));
    } else if (json) {
      fmt::print("{}", to_text(space_json(space, refused_)));
    } else {
      print_list(space, extent.rank);
    }
    return 0;
  }

 private:
  /// Without --extent, a single thread: no grid is then too large.
  Extent chosen_extent() const {
    const int rank = rank_ ? parse_int_flag(*rank_, "--rank", 1, 3) : 3;
    if (!extent_) return {1, 1, 1, rank};
    const Extent extent = parse_extent(*extent_);
    if (rank_ && rank != extent.rank) {
      throw InputError(fmt::format("--rank {} disagrees with --extent {}, whose rank is {}; leave --rank out",
                                   rank, to_string(extent), extent.rank));
    }
    return extent;
  }

  void print_list(const ShapeSpace& space, int rank) const {
    if (refused_) {
      for (const Refusal& refusal : space.refused)
        fmt::print("{:<11} {}\n", to_string(refusal.block, rank), to_string(refusal.reason));
      return;
    }
    for (const Shape block : space.legal) fmt::print("{}\n", to_string(block, rank));
    if (!space.refused.empty())
      fmt::print(stderr, "{} refused; --refused gives the reasons\n", space.refused.size());
  }

  std::string model_;
  std::optional<std::string> rank_;
  std::optional<std::string> extent_;
  std::string registers_ = "0";
  std::string shared_bytes_ = "0";
  std::string filter_ = "all";
  bool refused_ = false;
  bool count_ = false;
};

const RegisterCommand<Shapes> kShapes(40, "shapes", "List the block shapes that a device can launch",
                                      {"ubench shapes --model h100 --rank 2 --count",
                                       "ubench shapes --model h100 --registers 96 --shapes pow2 --refused"});

}  // namespace
}  // namespace ubench
