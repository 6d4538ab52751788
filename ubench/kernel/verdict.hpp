#pragma once

// Whether a launch computes what the shipped one does, and on what that rests. docs/verdicts.md is the
// statement for users.

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "geometry/variant.hpp"
#include "ubench/messages/text.hpp"

namespace ubench {

/// Bytes from a pointer on, up to but not including `end`.
struct ByteRange {
  std::int64_t first = 0;
  std::int64_t end = 0;

  friend auto operator<=>(const ByteRange&, const ByteRange&) = default;
};

/// What the kernel accesses through one pointer.
struct Pointee {
  ArgumentField pointer;
  std::optional<ByteRange>
      reach{};  ///< Nothing if the data decides it: then any of the pointer's allocation.

  friend auto operator<=>(const Pointee&, const Pointee&) = default;
};

namespace assume {

/// Read as a signed integer, it is from `low` to `high`.
struct InRange {
  ArgumentField size;
  std::int64_t low = 0;
  std::int64_t high = 0;

  friend auto operator<=>(const InRange&, const InRange&) = default;
};

/// It is at most the extent's side along `axis`, which is `side` for the extent that was asked about.
struct WithinExtent {
  ArgumentField size;
  int axis = 0;
  std::int64_t side = 0;

  friend auto operator<=>(const WithinExtent&, const WithinExtent&) = default;
};

/// It shares no byte with any of the others: they lie in other allocations, or their reaches are disjoint.
struct Apart {
  Pointee written;
  std::vector<Pointee> others;

  friend auto operator<=>(const Apart&, const Apart&) = default;
};

struct SamePointer {
  ArgumentField one;
  ArgumentField other;

  friend auto operator<=>(const SamePointer&, const SamePointer&) = default;
};

/// These bytes are allocated, so that threads which the shipped launch lacks may read them.
struct Readable {
  ArgumentField pointer;
  ByteRange reach;

  friend auto operator<=>(const Readable&, const Readable&) = default;
};

/// The job sizes this buffer by the launch. It holds a part for each block, and only what the parts come to
/// together is the same.
struct PartsCombined {
  ArgumentField pointer;

  friend auto operator<=>(const PartsCombined&, const PartsCombined&) = default;
};

/// The code has this value in it.
struct Specialised {
  FixedValue value;

  friend auto operator<=>(const Specialised&, const Specialised&) = default;
};

/// It is a multiple of `kWidestAccessBytes`.
struct Aligned {
  ArgumentField pointer;

  friend auto operator<=>(const Aligned&, const Aligned&) = default;
};

}  // namespace assume

using Assumption =
    std::variant<assume::InRange, assume::WithinExtent, assume::Apart, assume::SamePointer, assume::Readable,
                 assume::Aligned, assume::Specialised, assume::PartsCombined>;

/// It covers all paths, blocks and data, and all arguments that meet the assumptions.
struct Proof {
  std::vector<Assumption> assumes{};
  bool is_bit_exact = true;  ///< False if a floating-point sum may be added up in another order.
  /// If set, it also holds at any extent up to this one, where the grid follows the rule and the shipped
  /// launch has a thread for each point, or strides over them. If not, it holds for these two launches alone.
  std::optional<Extent> largest_extent{};
  bool holds_at_any_size = false;  ///< It is of a variant of the shipped launch, and assumes no size.

  friend bool operator==(const Proof&, const Proof&) = default;
};

/// What holds where both do.
Proof joint_proof(Proof joint, const Proof& other);

struct LaunchVerdict {
  enum class Kind : std::uint8_t {
    unknown,
    wrong,   ///< There is a counterexample.
    tested,  ///< Not proved, and its output on the GPU was equal for the data that was given.
    proved,
  };

  Kind kind = Kind::unknown;
  std::shared_ptr<const Proof> proof{};  ///< Set if it is proved. A family of launches shares one.
  Diagnostic reason{Code::other, ""};    ///< Why it is not proved.

  static LaunchVerdict by(std::shared_ptr<const Proof> proof) { return {Kind::proved, std::move(proof)}; }
  bool is_proved() const { return kind == Kind::proved; }
};

}  // namespace ubench
