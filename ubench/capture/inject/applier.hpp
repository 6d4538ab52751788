#pragma once

#include <future>
#include <set>

#include "ubench/capture/inject/changed_nodes.hpp"
#include "ubench/capture/inject/constants.hpp"
#include "ubench/capture/inject/launch_call.hpp"
#include "ubench/capture/inject/modules.hpp"
#include "ubench/capture/plan_file.hpp"
#include "ubench/capture/process_log.hpp"

namespace ubench {

/// Changes the launches that match a plan, and counts them in the log.
class Applier {
 public:
  Applier(Plan plan, ProcessLog& log);

  /// The calls to follow besides launches. Each slows the program, so only those that the plan needs.
  std::vector<CUpti_CallbackId> calls() const;
  void follow(const ApiCall& call);

  void before_launch(const ApiCall& call, const LaunchCall& launch,
                     const std::shared_ptr<const LoadedFunction>& function, const DeviceKey& device);
  /// Whether the driver refused the launch that this thread has just changed. It needs no lock.
  static bool was_refused(const ApiCall& call);
  /// Makes that launch as the program asked for it, and drops its entry.
  void recover(const ApiCall& call);
  void forget(CUcontext context);

 private:
  /// One of the program's functions in one context.
  struct Binding {
    std::shared_ptr<const LoadedFunction> function;  ///< Keeps the key from being used again.
    std::vector<std::size_t> entries;                ///< Those for its code and device.
    std::map<std::size_t, CUfunction> prepared;      ///< What each launches.
    bool has_set_attributes = false;
    std::optional<int> set_carveout;
    int own_carveout = 0;  ///< The program's, while another is set.
  };

  Binding& binding_for(CUcontext context, const std::shared_ptr<const LoadedFunction>& function,
                       const DeviceKey& device);
  /// An `EntryUse` with no mismatch if the entry serves this launch of its shape.
  EntryUse check(const PlanEntry& entry, const LaunchCall& launch, std::span<void* const> parameters,
                 ProgramState& state) const;
  std::optional<std::size_t> match(CUcontext context, const Binding& binding, const LaunchCall& launch,
                                   std::span<void* const> parameters);
  void change(const ApiCall& call, const LaunchCall& launch, Binding& binding,
              std::vector<void*>& parameters);
  void start(CUcontext context, const DeviceKey& device);
  bool can_change_launches(CUcontext context);
  void repeat_attribute(CUcontext context, const cuKernelSetAttribute_params& set);
  CUfunction prepare(CUcontext context, const Binding& binding, std::size_t number);
  static void use_carveout(Binding& binding, std::optional<int> percent);

  Plan plan_;
  ProcessLog* log_;
  Allocations allocations_;
  Constants constants_;
  ChangedNodes changed_nodes_;
  std::map<std::pair<CUcontext, const LoadedFunction*>, Binding> bindings_;
  std::map<std::pair<CUcontext, std::size_t>, CUfunction> rewritten_;  ///< By entry.
  std::set<CUcontext> started_;
  std::future<std::string> self_test_;
  std::optional<bool> has_passed_;
};

}  // namespace ubench
