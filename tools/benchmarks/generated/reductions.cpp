// Each thread gathers its values in `own`, threads combine theirs, and one of them delivers the result.

#include "tools/benchmarks/generated/draft.hpp"

namespace ubench::generated {
namespace {

struct Operation : Piece {
  const char* type;  ///< Of `own`, and of the shared memory that holds it.
  const char* start;
  const char* across;  ///< Combines two threads' values, where `code` adds a point to one.
  const char* atomic;  ///< Null if CUDA has none.
};

constexpr std::array kIntegerOperations{
    Operation{{"sum: integers", 10, true, "p + q"}, "unsigned", "0", "p + q", "atomicAdd"},
    Operation{{"sum: xor", 3, true, "p ^ q"}, "unsigned", "0", "p ^ q", "atomicXor"},
    Operation{{"sum: or", 1, true, "p | q"}, "unsigned", "0", "p | q", "atomicOr"},
    Operation{{"sum: maximum", 3, true, "max(p, q)"}, "unsigned", "0", "max(p, q)", "atomicMax"},
    Operation{{"sum: minimum", 2, true, "min(p, q)"}, "unsigned", "~0u", "min(p, q)", "atomicMin"},
    Operation{{"sum: 16 bits", 3, true, "p + q"}, "unsigned short", "0", "p + q", "atomicAdd"},
    Operation{{"sum: 8 bits", 2, true, "p + q"}, "unsigned char", "0", "p + q", "atomicAdd"},
    Operation{{"sum: 16 bits, then 32", 2, false, "(p + q) & 0xffff"}, "unsigned", "0", "p + q", "atomicAdd"},
    Operation{{"sum: xor, then add", 1, false, "p ^ q"}, "unsigned", "0", "p + q", "atomicAdd"},
    Operation{{"sum: add, then xor", 1, false, "p + q"}, "unsigned", "0", "p ^ q", "atomicXor"},
    Operation{{"sum: add, then maximum", 1, false, "p + q"}, "unsigned", "0", "max(p, q)", "atomicMax"},
    Operation{{"sum: signed, then unsigned maximum", 1, false, "max((int)p, (int)q)"},
              "unsigned",
              "0x80000000u",
              "max(p, q)",
              "atomicMax"},
    Operation{{"sum: from mode", 1, false, "p + q"}, "unsigned", "mode", "p + q", "atomicAdd"},
    Operation{{"sum: saturating", 1, false, "min(p + q, 1u << 30)"}, "unsigned", "0", "p + q", "atomicAdd"},
    Operation{{"sum: polynomial", 1, false, "p * 31 + q"}, "unsigned", "0", "p + q", "atomicAdd"}};

constexpr std::array kFloatOperations{
    Operation{{"sum: floats", 6, true, "p + q"}, "float", "0", "p + q", "atomicAdd"},
    Operation{{"sum: float maximum", 2, true, "fmaxf(p, q)"}, "float", "0", "fmaxf(p, q)", nullptr},
    Operation{
        {"sum: floats, from a constant", 1, false, "p + q"}, "float", "flags[3] & 1", "p + q", "atomicAdd"}};

constexpr const char* kShuffles =
    "for (int d = 16; d > 0; d /= 2) own = across(own, __shfl_down_sync(~0u, own, d));";

/// These leave the block's result with its first thread.
constexpr std::array kBlockCombiners{
    Piece{"combine: tree", 6, true,
          "s[t] = own;\n  __syncthreads();\n"
          "  for (int d = all / 2; d > 0; d /= 2) { if (t < d) s[t] = across(s[t], s[t + d]); "
          "__syncthreads(); }\n"
          "  own = s[0];"},
    Piece{"combine: literal tree", 1, false,
          "s[t] = own;\n  __syncthreads();\n"
          "  for (int d = $ALL / 2; d > 0; d /= 2) { if (t < d) s[t] = across(s[t], s[t + d]); "
          "__syncthreads(); }\n"
          "  own = s[0];"},
    Piece{"combine: tree of any size", 2, true,
          "s[t] = own;\n  __syncthreads();\n  for (int m = all; m > 1; m = (m + 1) / 2) {\n"
          "    if (t + (m + 1) / 2 < m) s[t] = across(s[t], s[t + (m + 1) / 2]);\n    __syncthreads();\n  }\n"
          "  own = s[0];"},
    Piece{"combine: by one thread", 2, true,
          "s[t] = own;\n  __syncthreads();\n  if (t == 0) for (int k = 1; k < all; ++k) own = across(own, "
          "s[k]);"},
    Piece{"combine: shuffles, then warps", 4, true,
          "$SHUFFLES\n  if (t % 32 == 0) s[t / 32] = own;\n  __syncthreads();\n"
          "  if (t == 0) for (int k = 1; k < all / 32; ++k) own = across(own, s[k]);"}};

std::string lambda(const char* name, const char* result) {
  return std::string("  const auto ") + name + " = [](Own p, Own q) -> Own { return " + result + "; };\n";
}

void combine_in_block(Draft& draft) {
  if (draft.dice.chance(30)) {
    draft.note("shared: dynamic");
    draft.kernel.shared_bytes_per_thread = sizeof(unsigned);
    draft.after += "  Own* s = (Own*)pool;\n";
  } else {
    draft.after += "  __shared__ Own s[256];\n";
  }
  draft.after += "  " + with(draft.choose(kBlockCombiners).code, "$SHUFFLES", kShuffles) + "\n";
}

void deliver_row(Draft& draft) {
  if (draft.row_owner == RowOwner::warp) {
    draft.note("combine: shuffles");
    draft.after += std::string("  ") + kShuffles + "\n  if (t % 32 == 0 && y < ny) out[y] = own;\n";
    return;
  }
  combine_in_block(draft);
  const std::array deliveries{
      Piece{"sink: a result a row", 3, true, "  if (t == 0) out[y] = own;\n"},
      Piece{"sink: a row's result at each point", 1, true,
            "  __shared__ Own total;\n  if (t == 0) total = own;\n  __syncthreads();\n"
            "  for (int x = t; x < nx; x += all) out[y * nx + x] = in[y * nx + x] + total;\n"}};
  draft.after += draft.choose(deliveries).code;
}

void deliver_total(Draft& draft, const Operation& operation) {
  if (operation.atomic == nullptr || draft.dice.chance(10)) {
    draft.note("sink: a result a block", false);
    combine_in_block(draft);
    draft.after +=
        "  if (t == 0) out[(blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x] = own;\n";
    return;
  }
  // Narrow parts wrap where their total does not.
  const bool is_narrow = std::string_view(operation.type).starts_with("unsigned ");
  draft.note("sink: an atomic total", !is_narrow);
  if (draft.kernel.is_float) draft.kernel.sum = FloatSum::atomic;
  std::string who;
  if (draft.dice.chance(55)) {
    combine_in_block(draft);
    who = "if (t == 0) ";
  } else if (draft.dice.chance(60)) {
    draft.note("combine: shuffles");
    draft.after += std::string("  ") + kShuffles + "\n";
    who = "if (t % 32 == 0) ";
  }
  draft.after += "  " + who + operation.atomic + "(out, ($T)own);\n";
}

}  // namespace

void add_reduction(Draft& draft) {
  const Operation& operation =
      draft.kernel.is_float ? draft.choose(kFloatOperations) : draft.choose(kIntegerOperations);
  draft.before += std::string("  using Own = ") + operation.type + ";\n  Own own = " + operation.start +
                  ";\n" + lambda("within", operation.code) + lambda("across", operation.across);
  draft.body += "    own = within(own, v);\n";
  if (draft.row_owner == RowOwner::nobody) {
    deliver_total(draft, operation);
  } else {
    deliver_row(draft);
  }
}

}  // namespace ubench::generated
