#pragma once

#include <mutex>
#include <optional>

namespace ubench {

/// A value that the first thread to ask for it makes. If that throws, the next one tries again.
template <class Value>
class Lazy {
 public:
  template <class Make>
  const Value& get(const Make& make) const {
    const std::scoped_lock lock(mutex_);
    if (!value_) value_.emplace(make());
    return *value_;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::optional<Value> value_;
};

}  // namespace ubench
