#pragma once

#include "ubench/verify/symbolic/terms.hpp"

namespace ubench::symbolic {

/// What one of a loop's exits says of its trips, which a counter numbers from 0.
struct TripCount {
  Term last = kZero;     ///< The trip in which the loop ends there, unless it ends sooner elsewhere.
  Wide most = 0;         ///< The largest value of `last`.
  Term may_run = kTrue;  ///< Holds if the counter is at most `last`.
  Term fact = kTrue;     ///< A bound on the index that follows from `may_run`, and that intervals can use.
};

/// A register that is live at a loop's header, as a trial of the body shows it.
struct LoopRegister {
  Term first = kZero;
  Term symbol = kZero;  ///< What it held at the start of the trial. `first` if the loop does not write it.
  Term next = kZero;
  int bits = 0;  ///< 1 for a predicate.
};

/// How the registers change from trip to trip.
struct LoopShape {
  std::vector<std::optional<Term>> steps;  ///< For each that moves steadily, or stays.
  std::vector<Range> ranges;               ///< For the others.
  std::optional<TripCount> trips{};
  Term counter = kZero;
  bool is_counted = false;  ///< It has no other exits than those of `trips`.
};

Term counter_symbol(Terms& terms, int height, Wide most);

/// `goes_on` is the condition for a further trip, in terms of the registers' symbols.
LoopShape find_loop_shape(Terms& terms, int height, std::span<const LoopRegister> registers, Term goes_on,
                          Term path);

/// The same if each choice between an index and zero took the index, as in all but the last trip of Python's
/// `range`, and if an `int` that is widened to a `size_t` kept its value. It is a guess, and nothing if there
/// is no cause for one or it leaves the loop uncounted.
std::optional<LoopShape> guess_loop_shape(Terms& terms, int height, std::vector<LoopRegister> registers,
                                          Term goes_on, Term path);

}  // namespace ubench::symbolic
