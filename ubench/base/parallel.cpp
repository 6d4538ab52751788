#include "ubench/base/parallel.hpp"

#include <oneapi/tbb/parallel_for.h>

#include <algorithm>
#include <atomic>

namespace ubench {

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& work) {
  tbb::parallel_for(std::size_t{0}, count, work);
}

void parallel_for(std::size_t count, std::size_t workers, const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  parallel_for(std::max<std::size_t>(workers, 1), [&](std::size_t /*worker*/) {
    for (std::size_t at = next++; at < count; at = next++) work(at);
  });
}

}  // namespace ubench
