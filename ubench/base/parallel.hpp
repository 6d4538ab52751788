#pragma once

#include <cstddef>
#include <functional>

namespace ubench {

/// Calls `work` with every index below `count`, on one pool of threads that nested calls share.
/// Rethrows an exception that a call threw.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& work);

/// The same, in order, and with at most `workers` calls at a time.
void parallel_for(std::size_t count, std::size_t workers, const std::function<void(std::size_t)>& work);

}  // namespace ubench
