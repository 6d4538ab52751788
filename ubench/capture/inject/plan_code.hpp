#pragma once

#include <atomic>

#include "ubench/base/stopwatch.hpp"
#include "ubench/capture/inject/driver.hpp"
#include "ubench/capture/inject/patience.hpp"
#include "ubench/capture/process_log.hpp"
#include "ubench/capture/size_cache.hpp"

namespace ubench {

/// A plan's cubins, loaded into each context. Loading waits for the context's kernels, and those may wait for
/// this thread. So it is done before the first launch, or when no kernel can be running. All that it is given
/// must outlive it.
class PlanCode {
 public:
  PlanCode(const Plan& plan, ProcessLog& log, const std::filesystem::path& cache, Patience& patience);

  /// Sets the `failure` of an entry whose code cannot be loaded.
  void load(const Context& context);
  /// Of an entry that has a cubin. Null if it has none for these sizes.
  CUfunction find(ContextId context, std::size_t entry, const std::optional<Specialisation>& sizes) const;
  /// For a launch that found none. Once the sizes recur it asks for their code, and later loads that.
  /// Returns whether it is worth calling again at the very next such launch.
  bool miss(ContextId context, std::size_t entry, const Specialisation& sizes, CUstream stream);
  /// For every launch, of a kernel or of a graph. It needs no lock.
  void note_stream(CUstream stream);

 private:
  using Key = std::tuple<ContextId, std::size_t, std::optional<Specialisation>>;

  struct Wanted {
    std::int64_t launches = 0;
    Stopwatch since_looking{};
    int waits = 0;
  };

  void load_one(ContextId context, std::size_t entry, const std::optional<Specialisation>& sizes,
                const std::string& cubin);

  const Plan* plan_;
  ProcessLog* log_;
  Patience* patience_;
  std::map<std::size_t, SizeCache> caches_;  ///< By entry.
  std::map<Key, CUfunction> loaded_;
  std::map<Key, Wanted> wanted_;
  std::size_t requests_ = 0;
  std::atomic<std::uintptr_t> only_stream_;  ///< Or one of two marks.
};

}  // namespace ubench
