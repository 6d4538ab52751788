// From the chapter "Instruction Set" of NVIDIA's PTX ISA, version 9.0.

#include "ubench/ptx/opcode_table.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <set>
#include <vector>

#include "ubench/base/parse.hpp"

namespace ubench::ptx {
namespace {

const std::vector<OpcodeRow>& opcode_rows() {
  using enum Opcode;
  using C = OpcodeClass;
  // clang-format off
  static const std::vector<OpcodeRow> rows{
      {"mov", mov, C::pure, "Da dA"},
      {"cvt", cvt, C::pure, "da daa daaa", "23", "$round rna rni rzi rmi rpi ftz sat satfinite relu pack"},
      {"cvta", cvta, C::pure, "da", "1", "to $space"},
      {"isspacep", isspacep, C::pure, "da", "0", "$space"},
      {"selp", selp, C::pure, "daap"},
      {"slct", slct, C::pure, "daaa", "2", "ftz"},
      {"set", set, C::pure, "daa daap", "2", "$compare and or xor ftz"},
      {"setp", setp, C::pure, "daa dqaa daap dqaap", "1", "$compare and or xor ftz"},
      {"testp", testp, C::pure, "da", "1", "finite infinite number notanumber normal subnormal"},
      {"add", add, C::pure, "daa", "1", "$round ftz sat cc"},
      {"sub", sub, C::pure, "daa", "1", "$round ftz sat cc"},
      {"mul", mul, C::pure, "daa", "1", "$round ftz sat lo hi wide"},
      {"mad", mad, C::pure, "daaa", "1", "$round ftz sat lo hi wide cc"},
      {"mul24", mul24, C::pure, "daa", "1", "lo hi"},
      {"mad24", mad24, C::pure, "daaa", "1", "lo hi sat"},
      {"fma", fma, C::pure, "daaa", "1", "$round ftz sat relu oob"},
      {"div", div, C::pure, "daa", "1", "$round ftz approx full"},
      {"rem", rem, C::pure, "daa"},
      {"min", min, C::pure, "daa daaa", "1", "ftz NaN xorsign abs relu"},
      {"max", max, C::pure, "daa daaa", "1", "ftz NaN xorsign abs relu"},
      {"abs", abs, C::pure, "da", "1", "ftz"},
      {"neg", neg, C::pure, "da", "1", "ftz"},
      {"sad", sad, C::pure, "daaa"},
      {"addc", addc, C::pure, "daa", "1", "cc"},
      {"subc", subc, C::pure, "daa", "1", "cc"},
      {"madc", madc, C::pure, "daaa", "1", "lo hi cc"},
      {"and", bit_and, C::pure, "dpp"},
      {"or", bit_or, C::pure, "dpp"},
      {"xor", bit_xor, C::pure, "dpp"},
      {"not", bit_not, C::pure, "dp"},
      {"cnot", cnot, C::pure, "da"},
      {"lop3", lop3, C::pure, "daaai dqaaaip", "1", "and or"},
      {"shl", shl, C::pure, "daa"},
      {"shr", shr, C::pure, "daa"},
      {"shf", shf, C::pure, "daaa", "1", "l r wrap clamp"},
      {"bfe", bfe, C::pure, "daaa"},
      {"bfi", bfi, C::pure, "daaaa"},
      {"bfind", bfind, C::pure, "da", "1", "shiftamt"},
      {"bmsk", bmsk, C::pure, "daa", "1", "wrap clamp"},
      {"brev", brev, C::pure, "da"},
      {"clz", clz, C::pure, "da"},
      {"fns", fns, C::pure, "daaa"},
      {"popc", popc, C::pure, "da"},
      {"prmt", prmt, C::pure, "daaa", "1", "f4e b4e rc8 ecl ecr rc16"},
      {"szext", szext, C::pure, "daa", "1", "wrap clamp"},
      {"dp2a", dp2a, C::pure, "daaa", "2", "lo hi"},
      {"dp4a", dp4a, C::pure, "daaa", "2"},
      {"$video", video, C::pure, "daa daaa", "23", "$compare sat add min max wrap clamp po shr7 shr15"},
      {"sqrt", sqrt, C::pure, "da", "1", "$round ftz approx"},
      {"rsqrt", rsqrt, C::pure, "da", "1", "ftz approx"},
      {"rcp", rcp, C::pure, "da", "1", "$round ftz approx"},
      {"sin", sin, C::pure, "da", "1", "ftz approx"},
      {"cos", cos, C::pure, "da", "1", "ftz approx"},
      {"ex2", ex2, C::pure, "da", "1", "ftz approx"},
      {"lg2", lg2, C::pure, "da", "1", "ftz approx"},
      {"tanh", tanh, C::pure, "da", "1", "approx"},
      {"copysign", copysign, C::pure, "daa"},
      {"createpolicy", createpolicy, C::pure, "d da", "1", "fractional $evict"},

      {"ld", ld, C::load, "Dm", "1", "$space $vector $order $evict $ahead L2::cache_hint nc ca cg cs lu cv"},
      {"ldu", ldu, C::load, "Dm", "1", "global $vector"},
      {"st", st, C::store, "mA", "1", "$space $vector $order $evict L2::cache_hint wb cg cs wt"},
      {"atom", atom, C::atomic, "DmA DmAA", "1", "$space $vector $order $reduce inc dec exch cas noftz L2::cache_hint"},
      {"red", red, C::atomic, "mA", "1", "$space $vector $order $reduce inc dec noftz L2::cache_hint"},
      {"cp.async", cp_async, C::async_copy, "mmi mmip", "0", "ca cg shared shared::cta global $ahead L2::cache_hint"},
      {"cp.async.commit_group", cp_async_commit, C::async_copy, "-", "0"},
      {"cp.async.wait_group", cp_async_wait, C::async_copy, "i", "0"},
      {"cp.async.wait_all", cp_async_wait, C::async_copy, "-", "0"},
      {"cp.async.bulk"},
      {"cp.async.mbarrier"},
      {"prefetch", prefetch, C::hint, "m", "0", "global local L1 L2 $evict"},
      {"prefetchu", prefetch, C::hint, "m", "0", "L1"},
      {"tex", tex, C::texture_read, "Dt DtA DtAA DtAAA Dqt DqtA DqtAA DqtAAA", "2", "$geometry $vector base level grad"},
      {"tld4", tld4, C::texture_read, "Dt DtA DtAA Dqt DqtA DqtAA", "2", "$geometry $vector r g b a"},
      {"txq", txq, C::texture_read, "dm dma", "1", "$query level"},
      {"suld", suld, C::texture_read, "Dt", "1", "$geometry $vector b ca cg cs cv trap clamp zero"},
      {"suq", suq, C::texture_read, "dm", "1", "$query"},
      {"sust", sust, C::surface_write, "tA", "1", "$geometry $vector b p wb cg cs wt trap clamp zero"},
      {"sured", sured, C::surface_write, "ta", "1", "$geometry $reduce b p trap clamp zero"},

      {"bar", bar, C::barrier, "a aa dap daap", "01", "cta sync arrive red popc and or"},
      {"barrier", bar, C::barrier, "a aa dap daap", "01", "cta sync arrive red popc and or aligned"},
      {"bar.warp", bar_warp, C::warp_wide, "a", "0", "sync"},
      {"shfl", shfl, C::warp_wide, "daaaa dqaaaa", "1", "sync up down bfly idx"},
      {"vote", vote, C::warp_wide, "dpa", "1", "sync all any uni ballot"},
      {"match", match, C::warp_wide, "daa dqaa", "1", "sync all any"},
      {"redux", redux, C::warp_wide, "daa", "1", "sync $reduce abs NaN"},
      {"activemask", activemask, C::warp_wide, "d"},
      {"elect", elect, C::warp_wide, "dqa", "0", "sync"},
      {"mma", mma, C::warp_wide, "DAAA", "4", "$matrix $round satfinite xor and popc"},
      {"wmma.load", wmma_load, C::warp_wide, "Dm Dma", "1", "$matrix $space a b c"},
      {"wmma.store", wmma_store, C::warp_wide, "mA mAa", "1", "$matrix $space d"},
      {"wmma.mma", wmma_mma, C::warp_wide, "DAAA", "24", "$matrix $round satfinite xor and popc"},
      {"ldmatrix", ldmatrix, C::warp_wide, "Dm", "1", "$matrix x1 x2 x4 trans shared shared::cta"},
      {"stmatrix", stmatrix, C::warp_wide, "mA", "1", "$matrix x1 x2 x4 trans shared shared::cta"},
      {"movmatrix", movmatrix, C::warp_wide, "da", "1", "$matrix trans"},

      {"fence", fence, C::fence, "-", "0", "sc acq_rel acquire release cta gpu sys"},
      {"membar", fence, C::fence, "-", "0", "cta gl sys"},
      {"nanosleep", nanosleep, C::fence, "a"},
      {"griddepcontrol", griddepcontrol, C::fence, "-", "0", "wait launch_dependents"},
      // Labels are not among the operands, and the decoder sees to those of a call.
      {"bra", bra, C::control, "-", "0", "uni"},
      {"brx", brx, C::control, "a", "0", "idx uni"},
      {"call", call, C::control, "-", "0", "uni"},
      {"ret", ret, C::control, "-", "0", "uni"},
      {"exit", exit, C::control, "-", "0"},
      {"trap", trap, C::control, "-", "0"},
      {"pragma", pragma, C::hint, "-", "0"},
  };
  // clang-format on
  return rows;
}

/// With each group's name replaced by its members.
std::set<std::string_view> words_in(std::string_view list) {
  // clang-format off
  static const std::map<std::string_view, std::string_view> groups{
      {"$round", "rn rz rm rp"},
      {"$space", "global shared shared::cta local const param param::entry param::func"},
      {"$compare", "eq ne lt le gt ge lo ls hi hs equ neu ltu leu gtu geu num nan"},
      {"$vector", "v2 v4 v8"},
      {"$order", "weak volatile relaxed acquire release acq_rel cta gpu sys"},
      {"$reduce", "add min max and or xor"},
      {"$evict", "L1::evict_normal L1::evict_unchanged L1::evict_first L1::evict_last L1::no_allocate "
                 "L2::evict_normal L2::evict_unchanged L2::evict_first L2::evict_last"},
      {"$ahead", "L2::64B L2::128B L2::256B"},
      {"$geometry", "1d 2d 3d a1d a2d cube acube 2dms a2dms"},
      {"$query", "width height depth channel_data_type channel_order normalized_coords array_size "
                 "num_mipmap_levels num_samples memory_layout"},
      {"$matrix", "sync aligned row col mnk"},
      {"$video", "vadd vsub vabsdiff vmin vmax vshl vshr vmad vset vadd2 vsub2 vavrg2 vabsdiff2 vmin2 vmax2 vset2 "
                 "vadd4 vsub4 vavrg4 vabsdiff4 vmin4 vmax4 vset4"}};
  // clang-format on
  std::set<std::string_view> words;
  for (const std::string_view word : split(list, " ")) {
    if (word.starts_with('$')) {
      words.merge(words_in(groups.at(word)));
    } else if (!word.empty()) {
      words.insert(word);
    }
  }
  return words;
}

struct OpcodeIndex {
  OpcodeIndex() {
    for (const OpcodeRow& row : opcode_rows()) {
      for (const std::string_view name : words_in(row.name)) by_name[name] = &row;
      words[&row] = words_in(row.words);
      classes.at(static_cast<std::size_t>(row.opcode)) = row.kind;
    }
  }

  std::map<std::string_view, const OpcodeRow*> by_name;
  std::map<const OpcodeRow*, std::set<std::string_view>> words;
  std::array<OpcodeClass, static_cast<std::size_t>(Opcode::pragma) + 1> classes{};
};

const OpcodeIndex& opcode_index() {
  static const OpcodeIndex index;
  return index;
}

struct TypeRow {
  std::string_view name;
  int bits;
};

// clang-format off
constexpr std::array<TypeRow, static_cast<std::size_t>(Type::narrow)> kTypeRows{{
    {"", 0}, {"pred", 1}, {"b8", 8}, {"b16", 16}, {"b32", 32}, {"b64", 64}, {"b128", 128}, {"u8", 8}, {"u16", 16},
    {"u32", 32}, {"u64", 64}, {"s8", 8}, {"s16", 16}, {"s32", 32}, {"s64", 64}, {"f16", 16}, {"bf16", 16},
    {"tf32", 32}, {"f32", 32}, {"f64", 64}, {"u16x2", 32}, {"s16x2", 32}, {"f16x2", 32}, {"bf16x2", 32}, {"f32x2", 64}}};
constexpr std::array<std::string_view, 16> kNarrowTypes{
    "b1", "s2", "u2", "s4", "u4", "e4m3", "e5m2", "e2m1", "e2m3", "e3m2", "e4m3x2", "e5m2x2", "e2m1x2", "e2m3x2",
    "e3m2x2", "ue8m0x2"};
// clang-format on

}  // namespace

const OpcodeRow& row_for(std::string_view spelling) {
  static constexpr OpcodeRow kUnknownRow;
  const auto& by_name = opcode_index().by_name;
  for (;; spelling = spelling.substr(0, spelling.rfind('.'))) {
    if (const auto found = by_name.find(spelling); found != by_name.end()) return *found->second;
    if (spelling.find('.') == std::string_view::npos) return kUnknownRow;
  }
}

bool allows_word(const OpcodeRow& row, std::string_view word) {
  const auto found = opcode_index().words.find(&row);
  return found != opcode_index().words.end() &&
         found->second.contains(matrix_shape_named(word)[0] > 0 ? "mnk" : word);
}

std::array<int, 3> matrix_shape_named(std::string_view word) {
  std::array<int, 3> sides{};
  for (std::size_t side = 0; side < 3 && word.starts_with("mnk"[side]); ++side)
    word = {std::from_chars(word.begin() + 1, word.end(), sides.at(side)).ptr, word.end()};
  return word.empty() && sides[0] > 0 && sides[1] > 0 ? sides : std::array<int, 3>{};
}

OpcodeClass class_of(Opcode opcode) { return opcode_index().classes[static_cast<std::size_t>(opcode)]; }

int bits_of(Type type) { return type == Type::narrow ? 0 : kTypeRows[static_cast<std::size_t>(type)].bits; }

std::optional<Type> type_named(std::string_view name) {
  const auto* found = std::ranges::find(kTypeRows.begin() + 1, kTypeRows.end(), name, &TypeRow::name);
  if (found != kTypeRows.end()) return static_cast<Type>(found - kTypeRows.begin());
  return std::ranges::count(kNarrowTypes, name) > 0 ? std::optional(Type::narrow) : std::nullopt;
}

std::string_view name_of(Type type) {
  return type == Type::narrow ? "" : kTypeRows[static_cast<std::size_t>(type)].name;
}

std::string_view name_of(StateSpace space) {
  constexpr std::array kNames{"", "global", "shared", "local", "const", "param"};
  return kNames.at(static_cast<std::size_t>(space));
}

}  // namespace ubench::ptx
