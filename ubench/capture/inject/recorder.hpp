#pragma once

#include "ubench/base/stopwatch.hpp"
#include "ubench/capture/inject/capturer.hpp"
#include "ubench/capture/inject/historian.hpp"
#include "ubench/capture/inject/timed_graph.hpp"

namespace ubench {

/// Counts and times a process's launches in its log, and has some captured. All that it is given must outlive
/// it.
class Recorder {
 public:
  /// The PTX that the program compiles is kept in `code_folder`.
  Recorder(const CaptureOptions& options, const std::filesystem::path& folder,
           const std::filesystem::path& code_folder, ProcessLog& log, Modules& modules,
           Allocations& allocations);

  static bool follows(Api api);
  void follow(const ApiCall& call);

  /// These return the timing whose end must be recorded once the launch is made, and which the timer then
  /// takes.
  std::optional<LaunchTimer::Timing> before_launch(const LaunchCall& launch, const LoadedFunction& function,
                                                   const Context& context);
  /// It may put a copy of the graph into the call.
  std::optional<LaunchTimer::Timing> before_graph(ApiCall& call, const Context& context);
  LaunchTimer& timer() { return timer_; }
  Historian& historian() { return historian_; }

  /// Counts the launches that have ended, or that do within this time.
  void collect_times(double patience_s = 0);
  bool has_news() { return capturer_.has_news(); }
  /// Since the first launch, without the time that captures took.
  double seconds() const;
  /// For when the launches are not the program's own, and a copy of a graph would not have them.
  void stop_copying_graphs() { copies_graphs_ = false; }

 private:
  struct Node {
    CUgraphNode handle = nullptr;
    std::size_t group = 0;
    std::shared_ptr<const LoadedFunction> function{};
    LaunchShape shape{};
    std::vector<Bytes> parameters{};
    LaunchMode mode{};
  };

  /// The driver runs the launches of an executable graph one after another, on any streams. A copy must keep
  /// its place among them.
  struct LastLaunch {
    CUevent end = nullptr;  ///< Until it is known to have passed.
    bool was_copy = false;
  };

  struct Graph {
    std::shared_ptr<LastLaunch> last = std::make_shared<LastLaunch>();  ///< It outlasts an update.
    unsigned long long flags = 0;
    std::vector<Node> nodes;
    std::optional<TimedGraph> copy{};  ///< Until it has served.
    std::vector<double> times_us{};    ///< Of the nodes, once they are measured.
    int copy_launches = 0;
    bool is_copy_running = false;
    bool is_edited = false;
  };

  std::size_t group_for(const LoadedFunction* function, const LaunchShape& shape, const DeviceKey& device);
  void count(std::size_t group, const LaunchShape& shape);
  void credit(std::size_t group, const LaunchShape& shape, double time_us);
  Node node_for(const KernelNode& kernel);
  void add_graph(const GraphUpload& upload, bool is_update);
  void credit_graph(Graph& graph, double time_us, bool is_copy);
  static void drop_copy(Graph& graph);

  ProcessLog* log_;
  Modules* modules_;
  Allocations* allocations_;
  Compilers compilers_;
  LaunchTimer timer_;
  Capturer capturer_;
  Historian historian_;
  std::map<LaunchKey, std::size_t> groups_;
  std::map<CUgraphExec, std::shared_ptr<Graph>> graphs_;
  std::optional<Stopwatch> since_first_launch_;
  double early_capture_s_ = 0;  ///< What capturing had taken by then.
  bool copies_graphs_ = true;
};

}  // namespace ubench
