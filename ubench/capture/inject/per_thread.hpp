#pragma once

#include <pthread.h>

namespace ubench {

/// This thread's own value, one for each `Tag`. A program may launch as it exits, after the destructors of
/// `thread_local` objects have run. This one lasts until its thread ends, and is made again if it is wanted
/// then.
template <class Tag, class Value>
Value& per_thread() {
  thread_local Value* own = nullptr;
  if (own != nullptr) return *own;
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    pthread_key_create(&made, [](void* value) {
      delete static_cast<Value*>(value);
      own = nullptr;
    });
    return made;
  }();
  pthread_setspecific(key, own = new Value);
  return *own;
}

}  // namespace ubench
