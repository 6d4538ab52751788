#pragma once

#include "ubench/verify/proof/idle.hpp"

namespace ubench::symbolic {

/// What must be assumed, or why that would not do.
using Finding = std::variant<std::set<Assumption>, Diagnostic>;

/// The assumptions that what a form stores to overlaps nothing else that it accesses. They must hold for the
/// job's own buffers.
Finding find_buffers_apart(Terms& terms, const HostValues& host, const Summary& summary, const Form& form,
                           const Counts& counts);

/// Nothing if no two items can touch one word of a buffer with a store, given that buffers are apart.
/// Otherwise the buffer's name. Atomics of one kind do not disturb one another, nor do stores of one
/// constant. Only items that agree in `same_block` count.
std::optional<std::string> find_conflict(Terms& terms, Solver& solver, const HostValues& host,
                                         const Form& form, const Counts& counts, Traits same_block);

}  // namespace ubench::symbolic
