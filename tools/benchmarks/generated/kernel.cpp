#include "tools/benchmarks/generated/kernel.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tools/benchmarks/generated/draft.hpp"

namespace ubench::generated {
namespace {

enum class Sink : std::uint8_t { store, neighbours, histogram, reduction };

std::string source_of(Draft& draft) {
  const GeneratedKernel& kernel = draft.kernel;
  const std::array places{"threadIdx.x, all = blockDim.x",
                          "threadIdx.y * blockDim.x + threadIdx.x, all = blockDim.x * blockDim.y",
                          "(threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x, "
                          "all = blockDim.x * blockDim.y * blockDim.z"};
  const bool is_restricted = !kernel.may_alias && !draft.pairs_lanes && draft.dice.chance(40);
  const auto open = std::ranges::count(draft.walk, '{') - std::ranges::count(draft.walk, '}');
  std::string text = fmt::format(
      "extern \"C\" __global__ void {0}($T* {1}out, const $T* {1}in, const int* {1}index,\n"
      "    int nx, int ny, int nz, int pitch, int mode, unsigned seed, float a) {{\n"
      "  const int t = {2};\n{3}{4}{5}  {6}\n{7}}}\n",
      kernel.name, is_restricted ? "__restrict__ " : "", places.at(rank_of(kernel.block) - 1),
      draft.row_loop + draft.before, draft.walk, draft.body, std::string(open, '}'),
      draft.after + (draft.row_loop.empty() ? "" : "  __syncthreads();\n  }\n"));
  text = with(std::move(text), "$ALL", kernel.block.threads());
  return with(std::move(text), "$T", kernel.is_float ? "float" : "unsigned");
}

}  // namespace

std::string with(std::string text, std::string_view name, std::string_view replacement) {
  for (std::size_t at = 0; (at = text.find(name, at)) != std::string::npos; at += replacement.size())
    text.replace(at, name.size(), replacement);
  return text;
}

GeneratedKernel generate_kernel(std::uint64_t seed) {
  Draft draft(seed);
  GeneratedKernel& kernel = draft.kernel;
  kernel.seed = seed;
  kernel.name = fmt::format("k{}", seed);
  using enum Sink;
  const Sink sink = draft.dice.one_of(
      {store, store, store, store, store, neighbours, histogram, reduction, reduction, reduction});
  kernel.is_float = sink != histogram && draft.dice.chance(40);
  draft.note(kernel.is_float ? "type: float" : "type: unsigned");
  draft.cooperates = sink == histogram || sink == reduction || (sink == store && draft.dice.chance(20));
  draft.pairs_lanes = sink == neighbours;
  if (sink == reduction && kernel.is_float) kernel.sum = FloatSum::ordered;
  if (sink == reduction && draft.dice.chance(45))
    draft.row_owner = draft.dice.chance(65) ? RowOwner::block : RowOwner::warp;

  add_walk(draft);
  add_value(draft);
  if (draft.cooperates && (sink == store || draft.dice.chance(10))) add_shared_value(draft);
  // A branch before the update could end the warp's lock step.
  if (sink != neighbours && draft.dice.chance(35)) add_rare_test(draft);
  const std::array sinks{add_store, add_neighbour_update, add_histogram, add_reduction};
  sinks.at(static_cast<std::size_t>(sink))(draft);
  kernel.source = source_of(draft);
  return kernel;
}

}  // namespace ubench::generated
