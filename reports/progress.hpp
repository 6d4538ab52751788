#pragma once

#include <cstdio>
#include <string>
#include <string_view>

#include "ubench/base/stopwatch.hpp"

namespace ubench {

/// A bar with the time left. On a terminal it redraws one line; elsewhere it prints a line for each stage.
class ProgressBar {
 public:
  explicit ProgressBar(std::FILE* stream = stderr);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void update(std::string_view stage, double fraction_done);
  /// A line that stays.
  void note(std::string_view text);

 private:
  void erase();

  std::FILE* stream_;
  bool is_terminal_;
  Stopwatch watch_;
  double drawn_at_s_ = 0;
  double first_fraction_ = -1;
  std::string stage_;
};

/// While one is set, every bar gives its updates to it and draws nothing. It may be called from any thread,
/// and may throw to stop the work.
using ProgressListener = void (*)(std::string_view stage, double fraction_done);
void set_progress_listener(ProgressListener listener);

/// "[#####...............]  25%  2:10 left  copy:bytes=4". Pass a negative time if it is not known yet.
std::string progress_line(std::string_view stage, double fraction_done, double seconds_left);

}  // namespace ubench
