#pragma once

#include <cstddef>
#include <functional>

namespace ubench {

/// Each call of the result empties L2 of a kernel's data, by reading a buffer twice its size. Writing one
/// would leave dirty lines, and the next kernel would pay to write them back.
std::function<void()> make_l2_flush(std::size_t l2_bytes);

}  // namespace ubench
