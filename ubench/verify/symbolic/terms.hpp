#pragma once

// symbolic/: what a thread computes, as terms over its indices, the arguments and what it loads.
//
// A term is an exact integer or a condition. A register of w bits holds a term that equals its value modulo
// 2^w, and `wrapped` recovers the value wherever the width matters. Terms are normalised and stored once, so
// two equal `Term`s compute the same value.

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "geometry/diagnostic.hpp"
#include "ubench/verify/symbolic/range.hpp"

namespace ubench::symbolic {

using Term = std::uint32_t;
inline constexpr Term kFalse = 0;
inline constexpr Term kTrue = 1;
inline constexpr Term kZero = 2;
inline constexpr Term kOne = 3;

/// Ends an attempt at a proof.
struct NotProved : std::exception {
  explicit NotProved(Diagnostic why) : cause(std::move(why)) {}
  Diagnostic cause;
};

/// Throws NotProved for code whose meaning is not known.
[[noreturn]] void not_followed(std::string_view what);
/// Throws NotProved for what a block's threads exchange at this line.
[[noreturn]] void give_up_at(int line);

/// What a term depends on, as bits.
using Traits = std::uint64_t;
inline constexpr int kMostDimensions = 6;
inline constexpr int kMostLoopDepth = 8;

namespace trait {
inline constexpr Traits kThread = 1U << 0;     ///< `threadIdx`.
inline constexpr Traits kBlock = 1U << 1;      ///< `blockIdx`.
inline constexpr Traits kShape = 1U << 2;      ///< `blockDim` or `gridDim`, other than in a count of threads.
inline constexpr Traits kScalar = 1U << 3;     ///< An argument or a `__constant__` value.
inline constexpr Traits kData = 1U << 4;       ///< What was loaded, or came from other threads.
inline constexpr Traits kMutable = 1U << 5;    ///< The same, where asking twice may give two answers.
inline constexpr Traits kPolled = 1U << 6;     ///< A volatile or acquiring load.
inline constexpr Traits kOrder = 1U << 7;      ///< What an atomic returned.
inline constexpr Traits kUnset = 1U << 8;      ///< A register or shared memory that was never written.
inline constexpr Traits kExchanged = 1U << 9;  ///< A value for each thread of the block.
inline constexpr Traits kLane = 1U << 10;      ///< A term as one particular thread has it.
inline constexpr Traits kAllLanes = 1U << 11;  ///< A reduction over the block's threads.
inline constexpr Traits kTotal = 1U << 12;     ///< The same, as a reduction over items.
constexpr Traits count(int dimension) { return Traits{1} << (16 + dimension); }
constexpr Traits index(int dimension) { return Traits{1} << (24 + dimension); }
constexpr Traits item(int dimension) { return Traits{1} << (32 + dimension); }
/// Loops are told apart by their height: 0 for one with no loop inside.
constexpr Traits counter(int height) { return Traits{1} << (40 + height); }
constexpr Traits carried(int height) { return Traits{1} << (48 + height); }
constexpr Traits loop(int height) { return counter(height) | carried(height); }
inline constexpr Traits kCounts = Traits{0xff} << 16;
inline constexpr Traits kIndices = Traits{0xff} << 24;
inline constexpr Traits kItems = Traits{0xff} << 32;
inline constexpr Traits kCounters = Traits{0xff} << 40;
inline constexpr Traits kCarried = Traits{0xff} << 48;
}  // namespace trait

enum class Kind : std::uint8_t {
  // Conditions are reduced, ordered binary decision diagrams.
  truth,
  decision,  ///< A test, the condition if it holds, and the condition if not.
  // Tests. An `operation`, a `symbol`, an `after` or a `lane` may be one too.
  nonnegative,
  zero,
  // Integers.
  constant,
  sum,      ///< Monomials, with their coefficients in `numbers`. `kOne` is the constant's.
  product,  ///< A monomial of several factors.
  symbol,
  quotient,   ///< Rounded down. A divisor under 1 counts as 1.
  remainder,  ///< What that quotient leaves.
  wrapped,    ///< The congruent value in the node's range, whose size is a power of two.
  choice,     ///< A condition, the value if it holds, and the value if not.
  minimum,
  maximum,
  operation,  ///< A function that is not interpreted. Its tag names an Operation.
  result,  ///< Of the event that the tag counts: its operands, and then the counters of the loops around it.
  loop,    ///< See `LoopParts`. The tag is the height.
  after,   ///< A term in a loop's last trip, and that loop.
  lane,    ///< A term as the thread that the tag counts has it.
  all_lanes,  ///< A term, reduced over the block's threads by the Operation that the tag names.
};

/// How values may be regrouped.
enum class Algebra : std::uint8_t {
  none,
  integer_sum,
  integer_minimum,
  integer_maximum,
  bit_and,
  bit_or,
  bit_xor,
  float_sum,
  float_extreme,
  // These are terms of a float_sum.
  float_difference,
  float_fused,
  float_product,
  float_widening,
};

/// ptxas may contract a sum and a product that have no `.rn`.
enum class Fusion : std::uint8_t { none, sum, sign, product };

struct Operation {
  std::string name;  ///< Equal names are equal functions.
  int bits = 0;      ///< Of its result, which is not negative.
  Algebra algebra = Algebra::none;
  Fusion fusion = Fusion::none;
  Traits traits = 0;
  int sum = -1;  ///< For the last four algebras: the float_sum of its operands' type.
  Wide (*compute)(Wide a, Wide b, int bits) = nullptr;  ///< If set, it folds constant operands.

  bool is_integer_extreme() const {
    return algebra == Algebra::integer_minimum || algebra == Algebra::integer_maximum;
  }
};

struct Node {
  Kind kind = Kind::truth;
  int tag = 0;
  std::vector<Term> operands{};
  std::vector<Wide> numbers{};
  Range range{};
  Traits traits = 0;
  int depth = 0;  ///< How deeply its operands are nested.
};

/// Coefficients by monomial, ascending, and none of them 0.
using Polynomial = std::vector<std::pair<Term, Wide>>;
Polynomial combined(const Polynomial& a, const Polynomial& b, Wide times_b);
/// From parts in any order, which may repeat a monomial. Adding them one by one would take quadratic time.
Polynomial collected(Polynomial parts);
/// The greatest common divisor of its coefficients and `start`.
Wide divisor_of(const Polynomial& polynomial, Wide start = 0);
/// With each coefficient divided. The divisor must go into all of them.
Polynomial over(Polynomial polynomial, Wide divisor);

/// The operands of a `loop`. After these comes each carried value's symbol, first value and next value.
enum LoopParts : std::uint8_t {
  kGoesOn,     ///< The condition for a further trip.
  kCounter,    ///< The symbol that counts trips from 0.
  kMayRun,     ///< A condition on the counter that holds in every trip,
  kIsCounted,  ///< and `kTrue` if it holds in no other.
  kFirstCarried,
};

struct Literal {
  Term test = 0;
  bool holds = true;

  friend auto operator<=>(const Literal&, const Literal&) = default;
};

class Terms {
 public:
  Terms();

  const Node& operator[](Term term) const { return nodes_[term]; }
  bool has(Term term, Traits traits) const { return (nodes_[term].traits & traits) != 0; }
  std::optional<Wide> value_of(Term term) const;
  bool is_condition(Term term) const { return nodes_[term].kind <= Kind::decision; }
  /// How many terms were asked for, as a measure of work that does not depend on the machine.
  std::size_t work() const { return work_; }
  void charge(std::size_t work) { work_ += work; }
  /// Past this, asking for a term throws NotProved.
  void limit_work(std::size_t most) { most_work_ = most; }

  // terms.cpp
  Term constant(Wide value);
  /// The same name and range give the same symbol.
  Term symbol(const std::string& name, Range range, Traits traits);
  /// A symbol that equals no other.
  Term unknown(Range range, Traits traits) {
    return intern({Kind::symbol, --unknowns_, {}, {}, range, traits});
  }
  int declare(const Operation& operation);
  const Operation& operation(int tag) const { return operations_[tag]; }
  /// The operation at the term's root. If there is none, one with no algebra and no fusion.
  const Operation& operation_of(Term term) const;
  int integer_operation(Algebra algebra) {
    return declare({"integers " + std::to_string(static_cast<int>(algebra)), 64, algebra});
  }
  Term apply(int operation, std::vector<Term> operands);
  Term apply(const Operation& operation, std::vector<Term> operands) {
    return apply(declare(operation), std::move(operands));
  }
  /// For the kinds that nothing normalises. The node gets its operands' traits too, other than `bound`.
  Term make(Node node, Traits bound = 0);
  Term after(Term term, Term loop);
  Term all_lanes(int operation, Term term);
  Term in_lane(Term term, int lane);

  // integers.cpp
  Polynomial polynomial(Term term) const;
  Term sum(const Polynomial& polynomial);
  std::vector<Term> factors(Term monomial) const;
  Term add(Term a, Term b, Wide times_b = 1);
  Term subtract(Term a, Term b) { return add(a, b, -1); }
  Term offset(Term a, Wide by) { return add(a, kOne, by); }
  Term scaled(Term a, Wide by) { return add(kZero, a, by); }
  Term multiply(Term a, Term b);
  /// Nothing unless every monomial is a multiple of the divisor, which must be one monomial.
  std::optional<Term> exact_quotient(Term a, Term divisor);
  Term quotient(Term a, Term b);
  Term remainder(Term a, Term b);
  Term choice(Term condition, Term a, Term b);
  Term extreme(Kind kind, Term a, Term b);
  /// A simpler term that is congruent modulo 2^bits.
  Term reduced(Term term, int bits);
  /// The value of that many bits. The result is right wherever `path` holds.
  Term wrapped(Term term, int bits, bool is_signed, Term path = kTrue);
  /// From now on, a monomial with all these factors has the symbol in their place.
  void name_products(std::vector<std::pair<std::vector<Term>, Term>> products) {
    named_products_ = std::move(products);
  }

  // conditions.cpp
  Term condition(Term test);
  Term nonnegative(Term term);
  Term is_zero(Term term);
  Term less(Term a, Term b) { return nonnegative(offset(subtract(b, a), -1)); }
  Term decide(Term condition, Term if_so, Term if_not);
  Term negated(Term a) { return decide(a, kFalse, kTrue); }
  Term both(Term a, Term b) { return decide(a, b, kFalse); }
  Term either(Term a, Term b) { return decide(a, kTrue, b); }
  /// A condition that is the same wherever `path` holds.
  Term given(Term condition, Term path);
  /// What holds if the condition does, for some outcome of the tests that are dropped.
  Term without(Term condition, const std::function<bool(Term test)>& is_dropped);
  const std::vector<Literal>& implied(Term condition);
  /// The range of a term wherever `path` holds.
  Range bounds(Term term, Term path);

  // rewrite.cpp
  using Replace = std::function<std::optional<Term>(Term)>;
  using Memo = std::unordered_map<Term, Term>;
  /// With the parts that `replace` names replaced, and the rest normalised anew. Only parts that have one of
  /// `touched` are looked at.
  Term rewritten(Term term, Traits touched, const Replace& replace, Memo& memo);
  /// The same, where `memo` already has all the replacements.
  Term with_replacements(Term term, Traits touched, Memo& memo) {
    return rewritten(
        term, touched, [](Term) { return std::nullopt; }, memo);
  }
  Term substituted(Term term, Term symbol, Term value);
  Term with_operands(Term term, std::vector<Term> operands);
  /// Calls `visit` once with each part that has one of `wanted`, and goes inside if it returns true.
  void visit(std::span<const Term> roots, Traits wanted, const std::function<bool(Term)>& visit) const;
  /// The first part in that order for which `matches` is true.
  std::optional<Term> find_part(std::span<const Term> roots, Traits wanted, const auto& matches) const {
    std::optional<Term> found;
    visit(roots, wanted, [&](Term part) {
      if (!found && matches(part)) found = part;
      return !found;
    });
    return found;
  }

 private:
  struct Division {
    Polynomial whole;  ///< What the divisor goes into exactly.
    Polynomial rest;
  };

  Term intern(Node node);
  Range range_of(const Polynomial& polynomial) const;
  Term monomial(std::vector<Term> factors);
  Division divided(Term a, Term divisor);
  Term constant_quotient(Term rest, Wide divisor);
  Term bitwise(int operation, Term a, Term b);
  Term decision(Term test, Term if_so, Term if_not);
  std::pair<Term, Term> branches(Term condition, Term test) const;
  Wide least(Polynomial polynomial, std::span<const Polynomial> facts) const;

  std::deque<Node> nodes_;
  std::unordered_multimap<std::uint64_t, Term> by_hash_;
  std::deque<Operation> operations_;
  std::unordered_map<std::string, int> operation_tags_;
  std::unordered_map<std::string, int> symbol_tags_;
  std::vector<std::pair<std::vector<Term>, Term>> named_products_;
  std::map<std::array<Term, 3>, Term> decided_;
  std::unordered_map<std::uint64_t, Term> given_;
  std::unordered_map<Term, std::vector<Literal>> implied_;
  int unknowns_ = 0;
  std::size_t work_ = 0;
  std::size_t most_work_ = SIZE_MAX;
};

}  // namespace ubench::symbolic
