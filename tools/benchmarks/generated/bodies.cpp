// What a thread computes for a point, and the sinks that need no sum.

#include "tools/benchmarks/generated/draft.hpp"

namespace ubench::generated {
namespace {

struct Formula : Piece {
  bool reads_others = true;
};

/// With positive inputs these are positive, and with small integers they are small integers.
constexpr std::array kPlainValues{
    Formula{{"value: copy", 10, true, "in[i]"}, false},
    Formula{{"value: product", 5, true, "in[i] * in[i + 1] + 3"}},
    Formula{{"value: stencil", 5, true, "in[i] + in[i + 1] + in[i + pitch]"}},
    Formula{{"value: gather", 4, true, "in[index[i]]"}},
    Formula{{"value: select", 4, true, "in[i] > 4 ? in[i] : 1"}, false},
    Formula{{"value: constant", 4, true, "in[i] + (flags[x & 3] & 7)"}, false},
    Formula{{"value: inner loop", 3, true, "0; for (int k = 0; k <= (mode & 3); ++k) v += in[i + k]"}},
    Formula{{"value: hash of the point", 3, true, "in[i] + ((seed ^ i) * 2654435761u >> 28)"}, false},
    Formula{{"value: low bits of the thread", 1, false, "in[i] + (threadIdx.x & 7)"}, false},
    Formula{{"value: seed times thread", 1, false, "in[i] + (seed * threadIdx.x >> 28)"}, false},
    Formula{{"value: mode times block", 1, false, "in[i] + (mode * blockIdx.x & 7)"}, false},
    Formula{{"value: constant times width", 1, false, "in[i] + (flags[1] * blockDim.x >> 4 & 7)"}, false}};

/// ptxas chooses which of these products to fuse.
constexpr std::array kFusedValues{
    Formula{{"value: difference of products", 3, true, "in[i] * in[i + 1] - in[i + 2] * in[i + 3]"}},
    Formula{{"value: uniform product", 3, true, "a * weights[0] - in[i] * in[i]"}, false},
    Formula{{"value: product less a uniform one", 3, true, "in[i] * weights[1] - a * a"}, false},
    Formula{{"value: product used twice", 2, true, "in[i] * a; v = (v - in[i + 1]) * (in[i + 2] - v)"}},
    Formula{{"value: product of a row", 2, true, "in[x & 7] * a - in[i] * weights[2]"}}};

struct SharedValue : Piece {
  const char* use;
};

constexpr std::array kSharedValues{
    SharedValue{{"shared: table by a loop", 6, true,
                 "__shared__ $T table[32];\n  for (int k = t; k < 32; k += all) table[k] = in[k];\n  "
                 "__syncthreads();"},
                "table[index[i] & 31]"},
    SharedValue{{"shared: table by the first threads", 4, true,
                 "__shared__ $T table[32];\n  if (t < 32) table[t] = in[t];\n  __syncthreads();"},
                "table[index[i] & 31]"},
    SharedValue{{"shared: table by all threads", 1, false,
                 "__shared__ $T table[256];\n  table[t] = in[t];\n  __syncthreads();"},
                "table[index[i] % $ALL]"},
    SharedValue{{"shared: table read far by rare data", 1, false,
                 "__shared__ $T table[256];\n  table[t] = in[t];\n  __syncthreads();"},
                "table[in[i] > 1000 ? $ALL - 1 : 0]"},
    SharedValue{{"shared: one word", 2, true,
                 "__shared__ $T first;\n  if (t == 0) first = in[5];\n  __syncthreads();"},
                "first"},
    SharedValue{{"shared: the block's own word", 1, false,
                 "__shared__ $T first;\n  if (t == 0) first = in[blockIdx.x];\n  __syncthreads();"},
                "first"},
    SharedValue{{"shared: mirrored tile", 1, false,
                 "__shared__ $T tile[256];\n  tile[t] = in[t];\n  __syncthreads();"},
                "tile[all - 1 - t]"},
    SharedValue{{"shuffle: broadcast", 2, true, "const $T third = __shfl_sync(~0u, in[t % 32], 3);"},
                "third"},
    SharedValue{{"shuffle: next lane", 1, false, "const $T next = __shfl_xor_sync(~0u, in[t], 1);"}, "next"}};

/// All but the first are false when the kernel is judged.
constexpr std::array kTriggers{Piece{"test: always", 6, true, "true"},
                               Piece{"test: mode", 3, true, "mode != 0"},
                               Piece{"test: one mode", 1, true, "mode == 2"},
                               Piece{"test: seed", 1, true, "seed > 100000"},
                               Piece{"test: constant", 2, true, "flags[0] != 0"},
                               Piece{"test: large data", 3, true, "in[i] > 1000"},
                               Piece{"test: rare data", 1, true, "index[i] == 1023"}};

/// `$N` is a point, `$K` a block and `$J` a thread of the shipped launch.
constexpr std::array kPlaces{Piece{"place: one point", 7, true, "x == $N"},
                             Piece{"place: some points", 7, true, "i % 37 == 5"},
                             Piece{"place: the edge", 4, true, "x == nx - 1"},
                             Piece{"place: one block", 2, false, "blockIdx.@ == $K"},
                             Piece{"place: one thread", 3, false, "blockIdx.@ == $K && threadIdx.@ == $J"},
                             Piece{"place: the first thread", 2, true, "blockIdx.@ == 0 && threadIdx.@ == 0"},
                             Piece{"place: the last block", 1, false, "blockIdx.@ == gridDim.@ - 1"},
                             Piece{"place: the last thread", 1, false, "threadIdx.@ == blockDim.@ - 1"},
                             Piece{"place: some blocks", 1, false, "blockIdx.@ % 13 == 11"},
                             Piece{"place: beyond the block", 1, false, "t >= $ALL"},
                             Piece{"place: the block that mode names", 1, false, "blockIdx.@ + 1 == mode"},
                             Piece{"place: threads that mode masks", 1, false, "(threadIdx.@ & mode) != 0"}};

constexpr std::array kStores{Piece{"sink: store", 8, true, "out[i] = v;"},
                             Piece{"sink: update", 3, true, "out[i] += v;"},
                             Piece{"sink: conditional store", 2, true, "if (v > 5) out[i] = v;"},
                             Piece{"sink: two stores", 1, true, "out[i] = 1; if (index[i] & 1) out[i] = v;"}};

constexpr std::array kHistograms{
    Piece{"sink: global histogram", 3, true, "atomicAdd(&out[index[i] & 31], v);"},
    Piece{"sink: global maxima", 1, true, "atomicMax(&out[index[i] & 31], v);"},
    Piece{"sink: global bits", 1, true, "atomicXor(&out[index[i] & 31], v);"},
    Piece{"sink: shared histogram", 6, true, "atomicAdd(&bins[index[i] & 31], v);"},
    Piece{"sink: shared bits, added up", 1, false, "atomicOr(&bins[index[i] & 31], v);"}};

constexpr std::array kBinLoops{Piece{"bins: by a loop", 3, true, "for (int k = t; k < 32; k += all)"},
                               Piece{"bins: by the first threads", 2, true, "if (const int k = t; k < 32)"}};

constexpr std::array kFlushes{
    Piece{"bins: added", 6, true, "atomicAdd(&out[k], bins[k]);"},
    Piece{"bins: added unless empty", 2, true, "if (bins[k] != 0) atomicAdd(&out[k], bins[k]);"},
    Piece{"bins: narrowed", 1, false, "atomicAdd(&out[k], (unsigned short)bins[k]);"},
    Piece{"bins: saturated", 1, false, "atomicAdd(&out[k], min(bins[k], 100000u));"}};

void add_line(std::string& part, const std::string& line) { part += "    " + line + "\n"; }

}  // namespace

void add_value(Draft& draft) {
  const bool may_cancel =
      draft.kernel.is_float && draft.kernel.sum == FloatSum::none && draft.dice.chance(55);
  const Formula& formula = may_cancel ? draft.choose(kFusedValues) : draft.choose(kPlainValues);
  draft.reads_others = formula.reads_others;
  add_line(draft.body, "$T v = " + std::string(formula.code) + ";");
}

void add_shared_value(Draft& draft) {
  const SharedValue& shared = draft.choose(kSharedValues);
  draft.before += "  " + std::string(shared.code) + "\n";
  add_line(draft.body, "v += " + std::string(shared.use) + ";");
  draft.reads_others = true;
}

void add_rare_test(Draft& draft) {
  const GeneratedKernel& kernel = draft.kernel;
  Dice& dice = draft.dice;
  const int axis = dice.between(0, rank_of(kernel.block) - 1);
  std::string test = draft.choose(kTriggers).code;
  test += " && " + with(draft.choose(kPlaces).code, "@", std::string(1, "xyz"[axis]));
  test = with(test, "$N", dice.between(0, kernel.sizes[0] - 1));
  test = with(test, "$K", dice.between(0, static_cast<int>(kernel.grid[axis]) - 1));
  test = with(test, "$J", dice.between(0, kernel.block[axis] - 1));
  // A thread that leaves a loop drops its later points, which are others in another launch.
  const std::array actions{
      Piece{"then: add", 6, true, "v += 7;"},
      Piece{"then: add the thread", 1, false, "v += t & 63;"},
      Piece{"then: return", draft.cooperates || draft.has_loop ? 0 : 3, true, "return;"},
      Piece{"then: return in a loop", draft.cooperates || !draft.has_loop ? 0 : 4, false, "return;"},
      Piece{"then: break", draft.has_loop ? 3 : 0, false, "break;"},
      Piece{"then: continue", draft.has_loop ? 2 : 0, true, "continue;"}};
  add_line(draft.body, "if (" + test + ") " + draft.choose(actions).code);
}

void add_store(Draft& draft) {
  add_line(draft.body, draft.choose(kStores).code);
  draft.kernel.may_alias = !draft.reads_others;
}

void add_neighbour_update(Draft& draft) {
  const Shape block = draft.kernel.block;
  const bool pairs_rows = block.y > 1 && 2 * block.x <= kWarpSize;
  const std::array neighbours{
      Piece{"neighbour: the other of a pair", 3, true, "i ^ 1"},
      Piece{"neighbour: the last of four", 2, true, "i | 3"},
      Piece{"neighbour: the next of eight", 2, true, "x % 8 < 7 ? i + 1 : i"},
      Piece{"neighbour: the other row", pairs_rows ? 8 : 0, true, "y % 2 == 0 ? i + pitch : i - pitch"}};
  const std::string neighbour = draft.choose(neighbours).code;
  const std::array updates{
      Piece{"sink: neighbours in place", 3, true, "out[i] = v + out[$J];"},
      Piece{"sink: neighbours, in place by mode", 1, true, "out[i] = v + (mode != 0 ? out : in)[$J];"},
      Piece{"sink: neighbours, in place if aliased", 2, true, "out[i] = v + in[$J];"}};
  add_line(draft.body, with(draft.choose(updates).code, "$J", neighbour));
  draft.kernel.may_alias = !draft.reads_others;
}

void add_histogram(Draft& draft) {
  const std::string update = draft.choose(kHistograms).code;
  add_line(draft.body, update);
  if (update.find("bins") == std::string::npos) return;
  const std::string each = draft.choose(kBinLoops).code;
  draft.before += "  __shared__ unsigned bins[32];\n  " + each + " bins[k] = 0;\n  __syncthreads();\n";
  draft.after = "  __syncthreads();\n  " + each + " " + draft.choose(kFlushes).code + "\n";
}

}  // namespace ubench::generated
