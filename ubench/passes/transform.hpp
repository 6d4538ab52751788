#pragma once

// passes/: a kernel's code or launch, changed so that each thread computes the same in another schedule. Each
// Transform is one file, and a Variant holds the numbers of those that it makes.

#include <set>
#include <span>

#include "geometry/variant.hpp"
#include "ubench/passes/hazards.hpp"
#include "ubench/passes/interleave.hpp"

namespace ubench {

/// What the transforms know of a kernel.
struct KernelFacts {
  Hazards hazards;
  std::size_t instructions = 0;
  /// By axis. Nothing where the blocks cannot be interleaved.
  std::array<std::optional<Repetition>, 3> repetitions{};
};

/// A launch to which a transform may be added.
struct StartingPoint {
  const DeviceLimits* limits = nullptr;
  Variant variant;
  Shape block;
  Grid kernel_grid;
  KernelResources resources;
  std::span<const Shape> other_blocks{};  ///< Those that are worth remapping it to.
  const Specialisation* known = nullptr;  ///< All that it may be specialised to.
  std::span<const ArgumentField> large_buffers{};
};

/// A kernel while the passes work on it.
struct Rewriting {
  const Hazards* hazards = nullptr;
  ptx::Function function;  ///< It has one end. If the variant `remaps_blocks`, it takes the `grid_words`.
  std::set<std::string_view> dropped{};  ///< Directives of the entry.
  std::string added_directives{};
};

struct Transform {
  std::string_view name;
  /// Whether the variant makes this change. `add_candidates` is for one that does not, and the rest for one
  /// that does.
  bool (*is_in)(const Variant& variant);
  /// Adds the starting point's variant with each form of this change that may pay.
  void (*add_candidates)(const StartingPoint& from, std::vector<Variant>& variants);
  /// `block` is the one that is launched.
  bool (*is_legal)(const KernelFacts& kernel, const Variant& variant, Shape block);
  /// Whether it is right only if no two threads touch one word with a store.
  bool (*assumes_race_freedom)(const Variant& variant);
  void (*rewrite)(Rewriting& kernel, const Variant& variant);
  /// A sentence.
  std::string (*describe)(const Variant& variant);
  /// C++ that does to the array `sides` what `launched_grid` does to a grid, and may set the last of `words`.
  std::string (*launch_code)(const Variant& variant) = [](const Variant&) { return std::string(); };
  /// Its part of the edit to paste, if it has one. `between_blocks` is a call, or empty.
  std::string (*edit_code)(const Variant& variant, const std::string& between_blocks) = nullptr;
};

extern const Transform kRemap;
extern const Transform kCoarsen;
extern const Transform kReorder;
extern const Transform kSpecialise;
extern const Transform kAlternate;
extern const Transform kPrefetch;
extern const Transform kStream;
extern const Transform kOverlap;
extern const Transform kRegisterCap;
extern const Transform kResidentLimit;

/// In the order in which they are applied. A limit holds only for the code that it was worked out for, so it
/// is last.
inline constexpr std::array kTransforms{&kRemap,  &kCoarsen,  &kReorder, &kSpecialise,  &kAlternate,
                                        &kStream, &kPrefetch, &kOverlap, &kRegisterCap, &kResidentLimit};
/// Those whose worth follows from a trace of the kernel as it is written.
inline constexpr std::array kScheduleTransforms{&kRemap, &kCoarsen, &kReorder, &kRegisterCap,
                                                &kResidentLimit};
using Transforms = std::span<const Transform* const>;

std::vector<const Transform*> transforms_in(const Variant& variant);
/// By any of them.
bool assumes_race_freedom(const Variant& variant);
/// Whether the lanes of each warp still run its instructions together, and in the order that they did.
bool keeps_lock_step(const Variant& variant);

}  // namespace ubench
