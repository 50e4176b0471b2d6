// A graph's tasks, analysed and planned for the sizes that its buffers have now. Nothing here touches a device.
#pragma once

#include <gyre/plan.hpp>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <gyre/error.hpp>
#include "optimiser/optimise.hpp"
#include "planner/graph_view.hpp"
#include "runtime/code_cache.hpp"
#include "runtime/prepare_call.hpp"
#include "runtime/profiler.hpp"

namespace gyre {

/// The tasks of a plan, and what stays the same when their buffers change.
struct GraphSnapshot {
  GraphSnapshot(std::span<const TaskGraph> graphs, const Options& given, std::string device,
                const DeviceTraits& device_traits, Backend* for_backend = nullptr);

  /// Tasks that run together.
  struct Entry {
    std::string name;
    std::uint32_t first = 0;
    std::uint32_t end = 0;
  };

  std::vector<detail::TaskRecord> tasks;
  std::vector<Entry> entries;  // All of them, and then each graph if there are several.
  std::string device_id;
  DeviceTraits traits;
  Options options;
  std::shared_ptr<Profiler> profiler;  // If it is profiled.
  mutable PrebuiltKernels prebuilt;    // Filled as they are loaded.
  Backend* backend;                    // Null if the graph is only looked at.
  /// By task. A call may have a state, such as a generator's, so it is prepared again only if it has changed.
  mutable std::vector<std::pair<Digest, ServedCall>> calls;
  /// The same for those with maps folded in, by name.
  mutable std::map<std::string, std::pair<Digest, ServedCall>> folded_calls;

  std::vector<Choices> choices;  // By graph.

  /// The same tasks, with library calls of its own and no profiler or stream.
  [[nodiscard]] GraphSnapshot for_trials() const { return {*this, Trial()}; }
  [[nodiscard]] static bool has_graph(std::size_t entry, std::size_t graph) { return entry == 0 || entry == graph + 1; }
  [[nodiscard]] bool is_checked(const detail::TaskRecord& task) const {
    return task.options.checked.value_or(options.checked);
  }
  /// The number of the entry for one graph, or with no name for all.
  [[nodiscard]] std::size_t find_entry(std::string_view graph) const;

  /// Turns a `Refusal` from `action` into an `Error` that names the task.
  void on_behalf_of(const detail::TaskRecord& task, llvm::function_ref<void()> action) const;
  /// The same for pieces of compilation, which run side by side. It throws for the first that fails.
  void compile_each(std::size_t count, llvm::function_ref<const detail::TaskRecord&(std::size_t piece)> task_of,
                    llvm::function_ref<void(std::size_t piece)> action) const;

 private:
  struct Trial {};
  GraphSnapshot(const GraphSnapshot& other, Trial /*tag*/);
};

/// From `PlannedGraph::schedule_entry`.
class OutOfMemory : public Error {
  using Error::Error;
};

/// Gives `plan(true)`, for optimising. Fused tasks may need more memory at once, or be harder to cut into batches; then
/// it gives `plan(false)`.
auto optimised_if_it_fits(const auto& plan) {
  try {
    return plan(true);
  } catch (const OutOfMemory&) {
    return plan(false);
  }
}

struct PlannedGraph {
  PlannedGraph(const GraphSnapshot& snapshot, const Placement& placement, bool optimises);

  /// `free_bytes` is asked only when much is wanted.
  [[nodiscard]] Program schedule_entry(std::size_t entry,
                                       llvm::function_ref<std::optional<std::uint64_t>()> free_bytes = {}) const;
  /// What the optimiser did to an entry.
  [[nodiscard]] std::string explain(std::size_t entry) const;

  const GraphSnapshot& graph;
  std::vector<Region> regions;  // See `GraphView`.
  std::vector<RegionModes> modes;
  std::vector<std::vector<Place>> users_buffers;  // By task of the snapshot.

  // These are by task after optimising.
  std::vector<GraphSnapshot::Entry> entries;
  std::vector<std::shared_ptr<TaskKernels>> code;  // Null for what is no kernel.
  std::vector<ServedCall> calls;
  std::vector<BoundTask> tasks;
  std::vector<PlannedTask> planned;
  std::uint64_t scratch_bytes = 0;
  std::uint64_t library_bytes = 0;  // That prepared calls hold.

 private:
  void take(std::vector<TaskPlan> plans);
  void check_early_accesses() const;
  std::vector<TaskPlan> optimise_graphs(std::vector<TaskPlan> plans);
  void add_scratch();

  std::vector<std::shared_ptr<const detail::TaskRecord>> records_;  // Those that the optimiser made.
  std::vector<Notes> notes_;                                        // By graph.
};

}  // namespace gyre
