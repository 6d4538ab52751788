#pragma once

// Terms without the branches that a path does not take.

#include "ubench/verify/symbolic/solver.hpp"

namespace ubench::symbolic {

/// What a register or a word holds before anything is written to it.
/// Each call gives another.
Term unset_value(Terms& terms);

/// Without its unset values, if the path takes no branch that has one.
Term on_path(Terms& terms, Term term, Term path);

/// Whether some part of it is a quotient by a count of threads.
bool divides_by_count(const Terms& terms, Term term);

/// Whether it follows from how many trips a loop that strides over the grid makes.
bool follows_trip_count(const Terms& terms, Term term);

/// Without the choices on such a count that the path settles. Python's `range` makes one in each trip.
Term with_trips_settled(Terms& terms, Solver& solver, Term term, Term path);

}  // namespace ubench::symbolic
