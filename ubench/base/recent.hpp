#pragma once

#include <algorithm>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "ubench/base/lazy.hpp"

namespace ubench {

/// Keeps the values that were last asked for, each made once from a text and a name. Any thread may ask.
template <class Value>
class Recent {
 public:
  template <class Make>
  std::shared_ptr<const Value> get(std::string_view text, std::string_view name, const Make& make) {
    return entry_for(text, name)->value.get(make);
  }

 private:
  /// Enough for a kernel and its variants. The limit on bytes holds for all but the newest.
  static constexpr std::size_t kMostEntries = 32;
  static constexpr std::size_t kMostTextBytes = std::size_t{16} << 20;

  struct Entry {
    std::string text;
    std::string name;
    Lazy<std::shared_ptr<const Value>> value;
  };

  std::shared_ptr<Entry> entry_for(std::string_view text, std::string_view name) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find_if(
        entries_, [&](const auto& entry) { return entry->name == name && entry->text == text; });
    if (found != entries_.end()) {
      entries_.splice(entries_.begin(), entries_, found);
      return entries_.front();
    }
    for (text_bytes_ += text.size();
         !entries_.empty() && (entries_.size() >= kMostEntries || text_bytes_ > kMostTextBytes);
         entries_.pop_back())
      text_bytes_ -= entries_.back()->text.size();
    const auto& entry = entries_.emplace_front(std::make_shared<Entry>());
    entry->text = text;
    entry->name = name;
    return entry;
  }

  std::mutex mutex_;
  std::list<std::shared_ptr<Entry>> entries_;  ///< The newest first.
  std::size_t text_bytes_ = 0;
};

}  // namespace ubench
