#pragma once

#include "ubench/verify/symbolic/terms.hpp"

namespace ubench::symbolic {

/// What one of a loop's exits says of its trips, which a counter numbers from 0.
struct TripCount {
  Term last = kZero;     ///< The trip in which the loop ends there, unless it ends sooner elsewhere.
  Wide most = 0;         ///< That `last` can be.
  Term may_run = kTrue;  ///< That the counter is at most `last`.
  Term fact = kTrue;     ///< It follows from that, and bounds the index in a way that intervals can use.
};

/// `goes_on` is what must hold in trip `counter` for there to be another. Nothing unless it compares an index
/// that moves steadily with a bound that stays, and the index provably gets there without a wrap.
std::optional<TripCount> count_trips(Terms& terms, Literal goes_on, Term counter, Term path);

}  // namespace ubench::symbolic
