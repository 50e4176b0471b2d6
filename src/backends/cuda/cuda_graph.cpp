#include "backends/cuda/cuda_graph.hpp"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLExtras.h>

#include <gyre/provider.hpp>

#include "backends/cuda/cuda_kernel.hpp"
#include "backends/cuda/cuda_queue.hpp"
#include "backends/cuda/loop_test.hpp"
#include "backends/cuda/small_copy.hpp"

namespace gyre::cuda {
namespace {

constexpr const char* building = "build a graph";

using After = llvm::SmallVector<GraphNode>;

CopyNode node_for(const BoundCopy& copy) {
  const auto side = [](const void* address, bool is_host) {
    return is_host ? CopyNode::Side{.memory = host_memory, .host = address}
                   : CopyNode::Side{.memory = device_memory, .device = address};
  };
  return {.from = side(copy.from, copy.is_upload), .to = side(copy.to, !copy.is_upload), .extents = {copy.bytes, 1, 1}};
}

using OwnedGraph = std::unique_ptr<OpaqueGraph, Result (*)(Graph)>;

// On a stream of its own, and with no effect on other threads.
OwnedGraph capture(Context context, const BoundCall& call) {
  const CudaQueue queue(context);
  Stream stream = CudaQueue::stream_of(queue);
  check(driver().begin_capture(stream, capture_on_this_thread), "capture a library's call");
  OwnedGraph graph(nullptr, driver().destroy_graph);
  const auto finish = [&] {
    Graph captured = nullptr;
    const Result result = driver().end_capture(stream, &captured);
    graph.reset(captured);
    return result;
  };
  try {
    call.run(stream, true);
  } catch (const KernelFault&) {
    finish();
    throw;
  }
  if (const Result result = finish(); result != 0)
    BoundLaunch{.task = call.task}.blame([&] { throw KernelFault("it cannot be captured: " + describe(result)); });
  return graph;
}

class CudaGraph final : public Recording {
 public:
  explicit CudaGraph(Context context) : context_(context) {}
  CudaGraph(const CudaGraph&) = delete;
  CudaGraph& operator=(const CudaGraph&) = delete;

  ~CudaGraph() override {
    const ContextScope scope(context_);
    if (instance_ != nullptr) driver().destroy_instance(instance_);
    if (graph_ != nullptr) driver().destroy_graph(graph_);
  }

  void build(std::span<const Operation> operations, std::uint32_t first, Queue& queue) {
    const ContextScope scope(context_);
    // Around a lone call, a graph of its own would only add to the time of a launch.
    if (const auto* call = operations.size() == 1 ? std::get_if<BoundCall>(&operations[0].action) : nullptr) {
      graph_ = capture(context_, *call).release();
      nodes_[operations.data()] = {};
    } else {
      check(driver().create_graph(&graph_, 0), building);
      add_all(graph_, operations, first);
    }
    check(driver().instantiate(&instance_, graph_, 0), "instantiate a graph");
    for (const auto& [operation, nodes] : nodes_) {
      if (nodes.is_empty) check(driver().enable_node(instance_, nodes.main, 0), building);
    }
    check(driver().upload_instance(instance_, CudaQueue::stream_of(queue)), "upload a graph");
  }

  void replay(Queue& queue, const std::shared_ptr<Event>& inputs) override {
    const ContextScope scope(context_);
    if (release_ != nullptr && inputs && inputs != inputs_) {
      check(driver().update_event_node(instance_, release_, CudaEvent::handle_of(*inputs)), "update a graph");
      inputs_ = inputs;
    }
    check(driver().launch_instance(instance_, CudaQueue::stream_of(queue)), "launch a graph");
  }

  bool update(const Operation& operation) override {
    const auto found = nodes_.find(&operation);
    if (found == nodes_.end()) return true;
    const ContextScope scope(context_);
    return std::visit([&](const auto& action) { return update(found->second, action); }, operation.action);
  }

 private:
  struct Nodes {
    GraphNode main = nullptr;
    bool is_empty = false;
    bool is_copy_kernel = false;
    // Of a loop.
    std::array<GraphNode, 2> tests{};
    std::uint64_t condition = 0;
  };

  // Gives the nodes that nothing follows.
  After add_all(Graph graph, std::span<const Operation> operations, std::uint32_t first) {
    After added;
    std::vector<bool> is_followed(operations.size());
    for (const Operation& operation : operations) {
      const Step& step = *operation.step;
      const bool overlaps = step.overlaps >= first && driver().add_edges != nullptr;
      After after;
      for (const std::uint32_t earlier : step.after) {
        if (earlier < first) continue;
        is_followed[earlier - first] = true;
        if (!overlaps || earlier != step.overlaps) after.push_back(added[earlier - first]);
      }
      const Nodes nodes = std::visit([&](const auto& action) { return add(graph, after, action); }, operation.action);
      if (overlaps)
        check(driver().add_edges(graph, &added[*step.overlaps - first], &nodes.main, &programmatic_edge, 1), building);
      added.push_back(nodes.main);
      nodes_[&operation] = nodes;
    }
    After last;
    for (const auto [node, followed] : llvm::zip(added, is_followed)) {
      if (!followed) last.push_back(node);
    }
    return last;
  }

  static GraphNode add_kernel(Graph graph, const After& after, const KernelNode* kernel) {
    GraphNode node = nullptr;
    check(driver().add_kernel_node(&node, graph, after.data(), after.size(), kernel), building);
    return node;
  }

  static Nodes add(Graph graph, const After& after, const BoundLaunch& launch) {
    const KernelCall call(launch);
    const Nodes nodes{.main = add_kernel(graph, after, &call.node), .is_empty = call.is_empty};
    if (call.cluster) check(driver().set_node_attribute(nodes.main, call.cluster->id, &call.cluster->value), building);
    return nodes;
  }

  Nodes add(Graph graph, const After& after, const BoundCopy& copy) {
    if (SmallCopyCall::suits(copy))
      return {.main = add_kernel(graph, after, SmallCopyCall(context_, copy).node()), .is_copy_kernel = true};
    Nodes nodes;
    const CopyNode node = node_for(copy);
    check(driver().add_copy_node(&nodes.main, graph, after.data(), after.size(), &node, context_), building);
    return nodes;
  }

  Nodes add(Graph graph, const After& after, const BoundCall& call) {
    Nodes nodes;
    check(driver().add_child_node(&nodes.main, graph, after.data(), after.size(), capture(context_, call).get()),
          building);
    return nodes;
  }

  Nodes add(Graph graph, const After& after, const BoundLoop& loop) {
    Nodes nodes;
    check(driver().create_condition(&nodes.condition, graph, context_, 0, 0), building);
    nodes.tests[0] = add_kernel(graph, after, LoopTestCall(context_, loop.test, nodes.condition, true).node());
    LoopNode node{.condition = nodes.condition, .context = context_};
    check(driver().add_loop_node(&nodes.main, graph, nodes.tests.data(), 1, &node), building);
    nodes.tests[1] = add_kernel(*node.body, add_all(*node.body, loop.body, 0),
                                LoopTestCall(context_, loop.test, nodes.condition, false).node());
    return nodes;
  }

  Nodes add(Graph graph, const After& after, const ReleaseInputs& /*release*/) {
    inputs_ = std::make_shared<CudaEvent>(context_, false);
    check(driver().add_event_node(&release_, graph, after.data(), after.size(), CudaEvent::handle_of(*inputs_)),
          building);
    return {.main = release_};
  }

  static Nodes add(Graph /*graph*/, const After& /*after*/, const auto& /*action*/) {
    throw InternalError("a step that needs the host is in a graph");
  }

  bool update(Nodes& nodes, const BoundLaunch& launch) {
    const KernelCall call(launch);
    if (!call.is_empty && driver().update_kernel_node(instance_, nodes.main, &call.node) != 0) return false;
    return std::exchange(nodes.is_empty, call.is_empty) == call.is_empty ||
           driver().enable_node(instance_, nodes.main, call.is_empty ? 0 : 1) == 0;
  }

  bool update(Nodes& nodes, const BoundCopy& copy) {
    if (nodes.is_copy_kernel)
      return driver().update_kernel_node(instance_, nodes.main, SmallCopyCall(context_, copy).node()) == 0;
    const CopyNode node = node_for(copy);
    return driver().update_copy_node(instance_, nodes.main, &node, context_) == 0;
  }

  bool update(Nodes& nodes, const BoundCall& call) {
    const OwnedGraph graph = capture(context_, call);
    std::array<void*, 3> details{};
    return (nodes.main != nullptr ? driver().update_child_node(instance_, nodes.main, graph.get())
                                  : driver().update_instance(instance_, graph.get(), &details)) == 0;
  }

  bool update(Nodes& nodes, const BoundLoop& loop) {
    return llvm::all_of(nodes.tests, [&](GraphNode test) {
      const LoopTestCall call(context_, loop.test, nodes.condition, test == nodes.tests[0]);
      return driver().update_kernel_node(instance_, test, call.node()) == 0;
    });
  }

  static bool update(Nodes& /*nodes*/, const auto& /*action*/) { return true; }

  Context context_;
  Graph graph_ = nullptr;
  GraphInstance instance_ = nullptr;
  llvm::DenseMap<const Operation*, Nodes> nodes_;
  GraphNode release_ = nullptr;
  std::shared_ptr<Event> inputs_;  // That `release_` records.
};

}  // namespace

bool fits_a_graph(const Operation& operation) {
  if (const auto* loop = std::get_if<BoundLoop>(&operation.action))
    return driver().add_loop_node != nullptr && llvm::all_of(loop->body, fits_a_graph);
  if (const auto* call = std::get_if<BoundCall>(&operation.action)) return call->prepared->can_capture;
  return !std::holds_alternative<Driven>(operation.action) && !std::holds_alternative<HostWork>(operation.action);
}

std::unique_ptr<Recording> record_graph(Context context, std::span<const Operation> operations, std::uint32_t first,
                                        Queue& queue) {
  auto graph = std::make_unique<CudaGraph>(context);
  graph->build(operations, first, queue);
  return graph;
}

}  // namespace gyre::cuda
