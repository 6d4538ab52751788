#pragma once

#include <set>

#include "ubench/capture/inject/constants.hpp"
#include "ubench/capture/inject/graph_nodes.hpp"
#include "ubench/capture/inject/launch_timer.hpp"
#include "ubench/capture/inject/plan_code.hpp"
#include "ubench/capture/inject/shortcuts.hpp"
#include "ubench/capture/inject/trial.hpp"
#include "ubench/capture/plan_file.hpp"
#include "ubench/capture/process_log.hpp"

namespace ubench {

/// Changes the launches that match a plan, and counts them in the log. All that it is given must outlive it.
class Applier {
 public:
  struct Decision {
    std::optional<LaunchCall> changed{};  ///< Its parameters last until this thread's next launch.
    std::size_t entry = 0;
    LaunchTimer::Credit credit{};  ///< Set if the launch is to be timed.
  };

  Applier(const Plan& plan, const std::filesystem::path& size_cache, ProcessLog& log, Modules& modules,
          Allocations& allocations);

  /// Besides launches and modules. Each call that is followed takes longer, so only those that the plan
  /// needs.
  static bool follows(const Plan& plan, Api api);
  void follow(const ApiCall& call, const Context& context);
  /// The plan's module, if one is to be loaded in place of the image that this call names.
  const std::string* replacement(const ApiCall& call) const;
  /// For such a call, once the plan's module is loaded.
  void add_replaced(const ApiCall& call, const Context& context);

  Decision before_launch(const LaunchCall& launch, const std::shared_ptr<const LoadedFunction>& function,
                         const Context& context);
  /// For a changed launch that the driver refused. If it took the program's own, the entry is dropped.
  void take_back(std::size_t entry, CUresult refusal, bool was_cause);
  LaunchTimer& timer() { return timer_; }
  Shortcuts& shortcuts() { return shortcuts_; }
  PlanCode& code() { return code_; }
  /// Adds the launches that took a shortcut to the log.
  void count_shortcuts();

 private:
  struct Size {
    std::optional<ChangedShape> change;
    Trial* trial = nullptr;
    bool is_as_tuned = false;
  };

  /// One entry for one of the program's functions.
  struct Use {
    std::size_t entry = 0;
    std::set<ArgumentField> fields{};                  ///< That decide whether it serves a launch.
    CUfunction sibling = nullptr;                      ///< Its `symbol`, once that is found.
    std::map<CUfunction, int> allowed_shared_bytes{};  ///< By each code that is prepared.
    std::map<LaunchShape, Size> sizes{};
  };

  struct Match {
    Use* use = nullptr;  ///< Null if no entry serves the launch.
    const Size* size = nullptr;
    CUfunction cubin_code = nullptr;
    bool is_settled = true;  ///< The next launch that is the same would get the same.
  };

  /// One of the program's functions in one context.
  struct Binding {
    std::shared_ptr<const LoadedFunction> function;  ///< Keeps the key from being used again.
    std::vector<Use> uses;                           ///< Of the entries for its code and device.
  };

  Binding& binding_for(const std::shared_ptr<const LoadedFunction>& function, const Context& context);
  Size& size_for(Use& use, const LaunchShape& shape);
  /// The cubin's function for these parameters, which is null if the entry has no cubin, or nothing if there
  /// is no code for their values. A `launch`, which a graph's node has not, counts towards assembling some.
  std::optional<CUfunction> code_for(const Use& use, const Size& size, const Context& context,
                                     std::span<void* const> parameters, ProgramState& state,
                                     const LaunchCall* launch, bool& is_settled);
  /// A launch that no entry serves is counted as a miss.
  Match match(Binding& binding, const LaunchCall& launch, bool is_in_graph, const Context& context,
              std::span<void* const> parameters);
  std::optional<LaunchCall> changed(const Match& found, const Binding& binding, const LaunchCall& launch,
                                    std::vector<void*>& parameters);
  void add_shortcut(const Binding& binding, const Match& found, const LaunchCall& asked,
                    const LaunchCall& changed, const Context& context);
  void change_node(CUgraphExec executable, const KernelNode& node, const Context& context, bool can_be_set);
  void load_variants(const LoadedFunction& owner) const;
  void start(const Context& context);
  void await(Trial& trial, bool is_likely_faster);

  const Plan* plan_;
  ProcessLog* log_;
  Modules* modules_;
  Allocations* allocations_;
  Constants constants_;
  LaunchTimer timer_;
  Shortcuts shortcuts_;
  Patience patience_;
  PlanCode code_;
  std::vector<std::atomic<std::int64_t>> shortcut_counts_;  ///< By entry.
  bool watches_constants_;                                  ///< Then any launch may matter, by writing one.
  std::map<std::pair<ContextId, const LoadedFunction*>, Binding> bindings_;
  std::map<std::pair<std::size_t, int>, Trial> trials_;  ///< By entry and `size_class`.
  std::map<CUgraphExec, CUgraph> sources_;
  std::vector<LoadedFunction> replaced_;  ///< Each names only a module or a library.
  std::set<ContextId> started_;
};

}  // namespace ubench
