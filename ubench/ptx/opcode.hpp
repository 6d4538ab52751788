#pragma once

// ptx/: the IR. This file has the words that an instruction's name is made of.

#include <bitset>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

namespace ubench::ptx {

// clang-format off
/// Named as PTX does, except where C++ has taken the word.
enum class Opcode : std::uint8_t {
  unknown,
  mov, cvt, cvta, isspacep, selp, slct, set, setp, testp,
  add, sub, mul, mad, mul24, mad24, fma, div, rem, min, max, abs, neg, sad, addc, subc, madc,
  bit_and, bit_or, bit_xor, bit_not, cnot, lop3, shl, shr, shf,
  bfe, bfi, bfind, bmsk, brev, clz, fns, popc, prmt, szext, dp2a, dp4a,
  video,  ///< vadd, vabsdiff4 and their like.
  sqrt, rsqrt, rcp, sin, cos, ex2, lg2, tanh, copysign, createpolicy,
  ld, ldu, st, atom, red,
  cp_async,  ///< From global to shared memory, not bulk. See `AsyncCopy`.
  cp_async_commit, cp_async_wait,
  prefetch,
  tex, tld4, txq, suld, sust, sured, suq,
  bar,       ///< `bar` and `barrier`, of a block.
  bar_warp,  ///< `bar.warp.sync`.
  shfl, vote, match, redux, activemask, elect,
  mma, wmma_load, wmma_store, wmma_mma, ldmatrix, stmatrix, movmatrix,
  fence,  ///< `fence` and `membar`.
  nanosleep, griddepcontrol,
  bra, brx, call,
  ret,  ///< The kernel's own. That of an inlined function has become a `bra`.
  exit, trap,
  pragma,  ///< `.pragma "nounroll"`, which does nothing.
};

enum class OpcodeClass : std::uint8_t {
  unknown,
  pure,  ///< Its results follow from its inputs alone, and from the carry flag if it `reads_carry`.
  load, store, atomic,
  async_copy,    ///< The copy, its commit and its wait.
  texture_read,  ///< Of a texture or a surface, or of its size.
  surface_write,
  barrier,
  warp_wide,  ///< `wmma_load`, `wmma_store`, `ldmatrix` and `stmatrix` access memory too.
  fence,      ///< Also `nanosleep` and `griddepcontrol`: they matter only to what others do meanwhile.
  control,
  hint,  ///< No effect on any value.
};

enum class Type : std::uint8_t {
  none, pred,
  b8, b16, b32, b64, b128, u8, u16, u32, u64, s8, s16, s32, s64,
  f16, bf16, tf32, f32, f64,
  u16x2, s16x2, f16x2, bf16x2, f32x2,
  narrow,  ///< Under 8 bits, or a float of 8: b1, s4, e4m3, e5m2x2. Only the spelling says which.
};

enum class StateSpace : std::uint8_t { generic, global, shared, local, constant, param };

/// `lo`, `ls`, `hi` and `hs` are read as `lt`, `le`, `gt` and `ge`; the type says whether it is signed.
enum class Comparison : std::uint8_t { none, eq, ne, lt, le, gt, ge, equ, neu, ltu, leu, gtu, geu, num, nan };

enum class Rounding : std::uint8_t { none, rn, rna, rz, rm, rp, rni, rzi, rmi, rpi };

/// What an atomic or a reduction does, or how `set` and `setp` combine with their last input.
enum class Operation : std::uint8_t {
  none, add, min, max, inc, dec, bit_and, bit_or, bit_xor, exch, cas, popc,
};

enum class Modifier : std::uint8_t {
  lo, hi, wide, cc, sat, satfinite, relu, ftz, noftz, approx, full, nan, xorsign, abs, oob, pack,
  shiftamt, left, right, wrap, clamp, f4e, b4e, rc8, ecl, ecr, rc16,
  to,  ///< Of `cvta`: from a generic address.
  weak, is_volatile, relaxed, acquire, release, acq_rel, sc, mmio, cta, cluster, gpu, sys,
  nc, ca, cg, cs, lu, cv, wb, wt,
  cache_hint,  ///< The last input is a cache policy.
  sync, arrive, red, aligned, uni,
  up, down, bfly, idx, all, any, ballot,
  trans, row, col, x1, x2, x4, fragment_a, fragment_b,
  count,
};

enum class Special : std::uint8_t {
  unknown,
  tid, ntid, ctaid, nctaid,  ///< With an axis.
  laneid, lanemask_eq, lanemask_le, lanemask_lt, lanemask_ge, lanemask_gt,
  warpid, nwarpid, smid, nsmid, gridid,
  clock,      ///< Any clock or timer.
  smem_size,  ///< %dynamic_smem_size and %total_smem_size.
  envreg,     ///< The driver's, as for a grid-wide barrier.
  cluster,    ///< Any that tells of the cluster.
};
// clang-format on

class Modifiers {
 public:
  bool has(Modifier modifier) const { return bits_[static_cast<std::size_t>(modifier)]; }
  void add(Modifier modifier) { bits_[static_cast<std::size_t>(modifier)] = true; }
  /// Whether there is none but these.
  bool are_among(std::initializer_list<Modifier> allowed) const {
    auto rest = bits_;
    for (const Modifier modifier : allowed) rest[static_cast<std::size_t>(modifier)] = false;
    return rest.none();
  }

 private:
  std::bitset<static_cast<std::size_t>(Modifier::count)> bits_;
};

OpcodeClass class_of(Opcode opcode);

/// 1 for a predicate; 0 for `none` and `narrow`.
int bits_of(Type type);
inline int bytes_of(Type type) { return bits_of(type) / 8; }
inline bool is_signed(Type type) { return type >= Type::s8 && type <= Type::s64; }
/// Bits, unsigned or signed, and not packed.
inline bool is_integer(Type type) { return type >= Type::b8 && type <= Type::s64; }
inline bool is_packed(Type type) { return type >= Type::u16x2 && type <= Type::f32x2; }
/// Packed ones too.
inline bool is_float(Type type) {
  return (type >= Type::f16 && type <= Type::f64) || (type >= Type::f16x2 && type <= Type::f32x2);
}
/// Without the dot.
std::optional<Type> type_named(std::string_view name);
std::string_view name_of(Type type);
std::string_view name_of(StateSpace space);

}  // namespace ubench::ptx
