// What the optimiser knows about one task: whether it is a single launch that can share a kernel, and which bytes each
// of its iterations touches.
#pragma once

#include <memory>

#include "planner/independence.hpp"
#include "planner/task_plan.hpp"

namespace gyre {

/// One access to one buffer.
struct Touch {
  const Access* access = nullptr;
  std::uint32_t number = 0;  // Of the access.
  Place buffer{};
  Place hull{};
  bool is_late = false;        // It comes after the loop, or there is none.
  bool is_certain = false;     // Each iteration makes it, once.
  double times = 1;            // In one iteration, at most.
  std::optional<Walk> walk{};  // From the start of the region, with a parallel digit for each dimension.

  [[nodiscard]] bool reads() const { return access->reads(); }
  [[nodiscard]] bool writes() const { return access->writes(); }
  [[nodiscard]] bool conflicts(const Touch& other) const {
    return (writes() || other.writes()) && hull.meets(other.hull);
  }
  /// Whether it is a plain load or store of this buffer and no other.
  [[nodiscard]] bool can_be_redirected() const {
    return access->is_simple && access->buffers.size() == 1 && access->kind != AccessKind::atomic;
  }
};

struct Piece {
  /// The task, or a repeat and all that is in it.
  std::vector<TaskPlan> tasks;
  Footprint footprint{};
  const char* obstacle = nullptr;  // To fusing it. With none, the rest is filled in.
  bool is_barrier = false;         // Nothing may move past it, whatever it touches.
  /// The task that it is one launch of.
  std::shared_ptr<const TaskPlan> whole{};
  /// Why it is not in one kernel with the piece before it.
  std::string apart{};

  std::uint32_t rank = 0;
  Extents extents{1, 1, 1};
  std::vector<Touch> touches{};
  double work = 0;  // Instructions in one iteration.
  bool has_team_loops = false;

  [[nodiscard]] const BoundTask& task() const { return tasks.front().task; }
  [[nodiscard]] const std::string& name() const { return task().record->name; }
  [[nodiscard]] const Launch& launch() const { return std::get<Launch>(tasks.front().steps.steps.front().action); }
  [[nodiscard]] const KernelSummary& kernel() const { return task().summary->kernels[launch().kernel]; }
  [[nodiscard]] const KernelFacts& facts() const { return *tasks.front().steps.kernels[launch().kernel]; }
  [[nodiscard]] double iterations() const { return count_iterations(extents); }
};

Piece make_piece(TaskPlan plan);

/// Why none of the task's launches can share a kernel, or null.
const char* obstacle_to_sharing(const TaskPlan& plan);

/// The loops of its grid around an access, innermost first.
llvm::SmallVector<std::uint32_t, max_grid_rank> grid_loops(const Access& access, const TaskSummary& summary);

}  // namespace gyre
