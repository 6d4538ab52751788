#pragma once

#include <atomic>

#include "geometry/variant.hpp"
#include "ubench/capture/inject/launch_call.hpp"

namespace ubench {

/// What becomes of a function's launches, while their shape and some bytes of their parameters stay the same.
struct Shortcut {
  static constexpr std::size_t kMostParameters = 64;

  struct Word {
    std::size_t parameter = 0;
    std::size_t offset = 0;
    std::size_t bytes = 0;
    std::uint64_t bits = 0;

    friend bool operator==(const Word&, const Word&) = default;
  };

  CUfunction function = nullptr;
  CUfunction code = nullptr;  ///< Null if all its launches are left alone. Then the rest is not used.
  ContextId context = 0;
  LaunchShape asked{};
  LaunchShape changed{};
  std::size_t parameters = 0;
  std::vector<std::uint32_t> extra_arguments{};
  std::vector<Word> words{};
  bool suits_any_grid = false;  ///< It is launched with the grid that is asked for.
  bool alternates = false;
  bool overlaps = false;
  std::atomic<std::int64_t>* count = nullptr;

  void depend_on(const ArgumentField& field, void* const* given);
};

/// Each thread's latest shortcuts. They serve most launches with no lock and no search.
class Shortcuts {
 public:
  /// Makes this thread's table, which its first launch would otherwise wait for.
  static void prepare();
  void add(Shortcut shortcut);
  /// For every thread.
  void forget_all() { ++generation_; }
  /// Whether it has made the launch, and set the call's `result`.
  bool take(ApiCall& call, const LaunchCall& asked);

 private:
  std::atomic<unsigned> generation_ = 1;
};

}  // namespace ubench
