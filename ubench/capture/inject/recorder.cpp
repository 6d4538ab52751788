#include "ubench/capture/inject/recorder.hpp"

#include "geometry/legality.hpp"
#include "ubench/base/error.hpp"
#include "ubench/base/map_to_vector.hpp"
#include "ubench/capture/inject/per_thread.hpp"

namespace ubench {
namespace {

/// Any more count as the nearest.
constexpr std::size_t kMostSizes = 1024;
/// The first launch of a graph also uploads it.
constexpr int kCopyLaunches = 2;

bool can_be_launched(const LaunchShape& shape) {
  const DeviceLimits limits;
  return !check_block(limits, shape.block) && !check_grid(limits, shape.grid) &&
         std::min({shape.grid.x, shape.grid.y, shape.grid.z}) > 0 && shape.shared_bytes >= 0 &&
         shape.shared_bytes <= 1 << 20;
}

LaunchTotal& total_at(LaunchGroup& group, const LaunchShape& shape) {
  if (group.sizes.size() < kMostSizes) return group.sizes[shape];
  const auto next = group.sizes.lower_bound(shape);
  return (next == group.sizes.end() ? std::prev(next) : next)->second;
}

}  // namespace

Recorder::Recorder(const CaptureOptions& options, const std::filesystem::path& folder,
                   const std::filesystem::path& code_folder, ProcessLog& log, Modules& modules,
                   Allocations& allocations)
    : log_(&log),
      modules_(&modules),
      allocations_(&allocations),
      compilers_(code_folder),
      capturer_(options, folder, log, compilers_, allocations, timer_),
      historian_(log) {}

bool Recorder::follows(Api api) { return Compilers::follows(api) || is_among(api, Api::allocate, Api::wait); }

void Recorder::follow(const ApiCall& call) {
  compilers_.follow(call);
  if (is_among(call.api, Api::launch_graph, Api::wait)) historian_.break_chain();
  // At `exit` the driver may already be gone, so times are collected wherever the program waits.
  if (call.api == Api::wait || call.api == Api::write_at || call.api == Api::free ||
      call.api == Api::end_context)
    collect_times();
  if (call.api == Api::end_context && !call.is_exit()) {
    timer_.forget_events();
    for (const auto& [handle, graph] : graphs_) {
      graph->copy.reset();
      *graph->last = {};
    }
  }
  if (const std::optional<GraphUpload> upload = read_upload(call))
    return add_graph(*upload, call.api == Api::update_graph);
  if (!call.has_succeeded() || !is_among(call.api, Api::set_kernel_node, Api::destroy_graph)) return;
  const auto found = graphs_.find(call.argument<CUgraphExec>(0));
  if (found == graphs_.end()) return;
  Graph& graph = *found->second;
  graph.is_edited = true;
  drop_copy(graph);
  if (const std::optional<KernelNode> edit = read_node_edit(call)) {
    const auto node = std::ranges::find(graph.nodes, edit->node, &Node::handle);
    if (node != graph.nodes.end()) *node = node_for(*edit);
  }
  if (call.api == Api::destroy_graph) graphs_.erase(found);
}

std::size_t Recorder::group_for(const LoadedFunction* function, const LaunchShape& shape,
                                const DeviceKey& device) {
  const LaunchKey key{function != nullptr ? function->entry : "",
                      function != nullptr && function->image ? function->image->hash() : "", device, shape};
  const auto [known, is_new] = groups_.try_emplace(at_any_size(key), log_->groups.size());
  if (is_new) {
    LaunchGroup& group = log_->groups.emplace_back(LaunchGroup{key});
    capturer_.add_group(function);
    try {
      if (function != nullptr) group.resources = function->resources();
    } catch (const Error&) {
      group.resources.reset();  // The program's launch of it will fail too.
    }
  }
  return known->second;
}

double Recorder::seconds() const {
  if (!since_first_launch_) return 0;
  return std::max(since_first_launch_->seconds() - (log_->capture_s - early_capture_s_), 0.0);
}

void Recorder::count(std::size_t group, const LaunchShape& shape) {
  if (!since_first_launch_) {
    since_first_launch_.emplace();
    early_capture_s_ = log_->capture_s;
  }
  ++log_->groups[group].launches;
  ++total_at(log_->groups[group], shape).launches;
}

void Recorder::credit(std::size_t group, const LaunchShape& shape, double time_us) {
  log_->groups[group].time_us += time_us;
  total_at(log_->groups[group], shape).time_us += time_us;
  capturer_.count_timed(group);
  log_->span_s = seconds();
}

std::optional<LaunchTimer::Timing> Recorder::before_launch(const LaunchCall& launch,
                                                           const LoadedFunction& function,
                                                           const Context& context) {
  auto& parameters = per_thread<Recorder, std::vector<void*>>();
  const OutsideStreamCapture outside;
  if (!can_be_launched(launch.shape) || !launch.find_parameters(function.parameter_offsets, parameters) ||
      graph_being_captured(launch.stream) != nullptr)
    return std::nullopt;
  const std::size_t group = group_for(&function, launch.shape, context.device);
  if (const std::optional<Diagnostic> cause = launch.capture_obstacle()) capturer_.rule_out(group, *cause);
  count(group, launch.shape);
  historian_.add_launch(group, launch, function, parameters);
  capturer_.offer(group, function, launch.shape, launch.mode(), parameters, launch.stream);
  return timer_.start(context.id, launch.stream,
                      [this, group, shape = launch.shape](double time_us) { credit(group, shape, time_us); });
}

Recorder::Node Recorder::node_for(const KernelNode& kernel) {
  Node node{.handle = kernel.node,
            .function = modules_->find(kernel.launch.function),
            .shape = kernel.launch.shape,
            .mode = kernel.mode};
  std::vector<void*> parameters;
  if (node.function && !kernel.launch.find_parameters(node.function->parameter_offsets, parameters))
    node.function.reset();
  node.group = group_for(node.function.get(), node.shape, current_device());
  if (kernel.is_updatable) capturer_.rule_out(node.group, kernel.obstacle.value());
  if (node.function) node.parameters = node.function->copies_of(parameters);
  return node;
}

void Recorder::add_graph(const GraphUpload& upload, bool is_update) try {
  const OutsideStreamCapture outside;
  const std::shared_ptr<Graph> earlier = std::exchange(graphs_[upload.executable], std::make_shared<Graph>());
  if (earlier) drop_copy(*earlier);
  Graph& graph = *graphs_[upload.executable];
  graph.flags = upload.flags;
  if (is_update && earlier) {
    graph.last = earlier->last;
    graph.flags = earlier->flags;
    graph.is_edited = earlier->is_edited;  // A node that was disabled stays so.
  }
  if (earlier) earlier->is_edited = true;  // If its copy is still running, it goes once that is timed.
  const std::vector<KernelNode> kernels = kernel_nodes(upload.graph, *allocations_);
  graph.nodes = map_to_vector(kernels, [&](const KernelNode& kernel) { return node_for(kernel); });
  if (is_update && earlier && earlier->nodes.size() == graph.nodes.size()) {
    // The program still names the nodes of the graph that it first gave.
    for (std::size_t at = 0; at < graph.nodes.size(); ++at)
      graph.nodes[at].handle = earlier->nodes[at].handle;
    graph.times_us = earlier->times_us;
  }
  // A copy would not be the node that the GPU updates, nor the graph that it launches.
  const bool can_be_copied = copies_graphs_ && !graph.is_edited &&
                             (graph.flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) == 0 &&
                             std::ranges::count(kernels, true, &KernelNode::is_updatable) == 0;
  if (can_be_copied && !kernels.empty() && graph.times_us.empty())
    graph.copy.emplace(upload.graph, graph.flags, kernels);
} catch (const Error&) {
  return;  // Its kernels' shares are then estimates.
}

void Recorder::drop_copy(Graph& graph) {
  if (graph.copy && !graph.is_copy_running) std::exchange(graph.copy, std::nullopt)->destroy();
}

/// A node is captured with the memory as its graph starts, since nothing can come between the nodes.
std::optional<LaunchTimer::Timing> Recorder::before_graph(ApiCall& call, const Context& context) {
  CUstream stream = stream_named(call.argument<CUstream>(1), call.is_per_thread);
  const OutsideStreamCapture outside;
  if (graph_being_captured(stream) != nullptr) return std::nullopt;
  const auto found = graphs_.find(call.argument<CUgraphExec>(0));
  if (found == graphs_.end() || found->second->nodes.empty()) {
    const std::size_t group = group_for(nullptr, {}, context.device);
    count(group, {});
    return timer_.start(context.id, stream, [this, group](double time_us) { credit(group, {}, time_us); });
  }
  const std::shared_ptr<Graph> graph = found->second;
  for (Node& node : graph->nodes) {
    count(node.group, node.shape);
    std::vector<void*> parameters;
    parameters.reserve(node.parameters.size());
    for (Bytes& parameter : node.parameters) parameters.push_back(parameter.data());
    if (node.function) capturer_.offer(node.group, *node.function, node.shape, node.mode, parameters, stream);
  }
  timer_.collect();
  const bool is_copy = graph->copy && !graph->is_copy_running && !graph->is_edited;
  LastLaunch& last = *graph->last;
  if (last.end != nullptr && (is_copy || last.was_copy))
    UBENCH_DRIVER(cuStreamWaitEvent)(stream, last.end, 0);
  auto timing = timer_.start(context.id, stream, {});
  if (!timing) return timing;
  last = {timing->end, is_copy};
  timing->credit = [this, graph, is_copy, end = timing->end](double time_us) {
    if (graph->last->end == end) *graph->last = {};
    credit_graph(*graph, time_us, is_copy);
  };
  if (is_copy) {
    call.words[0] = reinterpret_cast<Word>(graph->copy->executable());
    graph->is_copy_running = true;
  }
  return timing;
}

/// Where its kernels' own times are not measured, a graph's is split by their threads.
void Recorder::credit_graph(Graph& graph, double time_us, bool is_copy) {
  if (is_copy && graph.copy) {
    graph.is_copy_running = false;
    graph.times_us = graph.copy->times_us();
    if (++graph.copy_launches == kCopyLaunches || graph.is_edited) drop_copy(graph);
  }
  const bool is_measured = graph.times_us.size() == graph.nodes.size();
  std::vector<double> times_us =
      is_measured ? graph.times_us : map_to_vector(graph.nodes, [](const Node& node) {
        return static_cast<double>(node.shape.grid.blocks() * node.shape.block.threads());
      });
  times_us = is_measured ? fitted_to_total(std::move(times_us), time_us)
                         : scaled_to_total(std::move(times_us), time_us);
  for (std::size_t at = 0; const Node& node : graph.nodes) {
    credit(node.group, node.shape, times_us[at++]);
    log_->groups[node.group].is_estimated = log_->groups[node.group].is_estimated || !is_measured;
  }
}

void Recorder::collect_times(double patience_s) {
  const OutsideStreamCapture outside;
  for (const Stopwatch watch; timer_.collect() > 0 && watch.seconds() < patience_s;) pause_briefly();
  if (timer_.fault() != CUDA_SUCCESS && log_->failure.empty())
    log_->failure = "a kernel failed, so some launches have no time: " + driver_error_text(timer_.fault());
}

}  // namespace ubench
