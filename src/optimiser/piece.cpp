#include "optimiser/piece.hpp"

#include <llvm/ADT/STLExtras.h>

namespace gyre {
namespace {

constexpr double assumed_trips = 256;  // Of a loop whose length the host does not know.

const char* obstacle_to_launch(const Step& step, const TaskSummary& summary) {
  const auto* launch = std::get_if<Launch>(&step.action);
  if (launch == nullptr || !launch->extents || launch->varies) return "has bounds that change between executions";
  const KernelSummary& kernel = summary.kernels[launch->kernel];
  if (llvm::is_contained(*launch->extents, 0)) return "has no iterations";
  if (kernel.has_effects) return "prints, or orders memory between threads";
  return kernel.reduces_in_order ? "reduces in order" : nullptr;
}

void add_touches(Piece& piece) {
  const BoundTask& task = piece.task();
  const TaskSummary& summary = *task.summary;
  Forms forms(summary, task.fields);
  double most_times = 1;
  for (const auto [number, access] : llvm::enumerate(summary.accesses)) {
    if (access.kernel.value_or(access.follows.value_or(piece.launch().kernel)) != piece.launch().kernel) continue;
    Touch touch{
        .access = &access, .number = static_cast<std::uint32_t>(number), .is_late = access.follows || piece.rank == 0};
    touch.is_certain = forms(access.guard).constant() == -1;
    for (const std::uint32_t loop : access.loops) {
      if (summary.loops[loop].in_grid) continue;
      const Wide count = forms.iterations(loop);
      touch.times *= count < narrow_limit ? static_cast<double>(count) : assumed_trips;
      touch.is_certain = false;
      piece.has_team_loops |= summary.loops[loop].in_team;
    }
    most_times = std::max(most_times, touch.times);
    const std::optional<Linear>& address = forms(access.address).linear;
    for (const std::uint32_t buffer : access.buffers) {
      if (buffer == task.record->buffers.size()) continue;
      touch.buffer = task.buffers[buffer];
      touch.hull = touched_by(access, buffer, task, forms);
      if (address && address->unknown == 0 && access.buffers.size() == 1 && forms(access.size).least >= 0) {
        const auto loops = grid_loops(access, summary);
        Walk& walk = touch.walk.emplace(walk_of(*address, forms(access.size).most, loops, forms));
        walk.start += static_cast<std::int64_t>(touch.buffer.offset) - nominal_address(buffer);
        walk.parallel.insert(walk.parallel.begin(), piece.rank - loops.size(), Digit());
        walk.parallel.resize(max_grid_rank);
      }
      piece.touches.push_back(touch);
    }
  }
  const KernelSummary& kernel = piece.kernel();
  piece.work = static_cast<double>(kernel.size) * (kernel.has_loops && most_times == 1 ? assumed_trips : most_times);
}

}  // namespace

llvm::SmallVector<std::uint32_t, max_grid_rank> grid_loops(const Access& access, const TaskSummary& summary) {
  llvm::SmallVector<std::uint32_t, max_grid_rank> loops;
  llvm::copy_if(llvm::reverse(access.loops), std::back_inserter(loops),
                [&](std::uint32_t loop) { return summary.loops[loop].in_grid; });
  return loops;
}

const char* obstacle_to_sharing(const TaskPlan& plan) {
  const detail::TaskRecord& record = *plan.task.record;
  const TaskSummary& summary = *plan.task.summary;
  if (record.library) return "calls a library";
  if (record.host) return "runs on the host";
  if (record.repetition) return "repeats its tasks";
  if (record.prebuilt) return "is prebuilt";
  if (record.grid) return "has a Grid";
  if (plan.task.checked) return "is checked";
  if (record.options.block_threads || record.options.iterations_per_thread) return "has a launch shape of its own";
  if (summary.kernels_may_fail) return "can throw or fail an assertion";
  if (summary.compares_addresses) return "compares the addresses of its buffers";
  if (summary.control != Control::scripted && summary.kernels.size() > 1) return "runs code between its parallel loops";
  if (plan.steps.steps.empty()) return "has no iterations";
  for (const Step& step : plan.steps.steps) {
    if (const char* obstacle = obstacle_to_launch(step, summary)) return obstacle;
  }
  // All else in its scratch is the total of a reduction, on its way to the code after the loop.
  const auto uses_scratch = [&](const Access& access) {
    return llvm::is_contained(access.buffers, record.buffers.size()) && (access.kernel || access.writes());
  };
  return llvm::any_of(summary.accesses, uses_scratch) ? "has a local array that its iterations share" : nullptr;
}

Piece make_piece(TaskPlan plan) {
  Piece piece{.tasks = {}, .footprint = plan.steps.footprint, .obstacle = obstacle_to_sharing(plan)};
  const std::vector<Step>& steps = plan.steps.steps;
  if (piece.obstacle == nullptr && steps.size() > 1) piece.obstacle = "takes several launches";
  // A task that fails keeps all later ones from running.
  piece.is_barrier = plan.task.record->host || plan.task.summary->kernels_may_fail ||
                     (!steps.empty() && std::holds_alternative<Drive>(steps.front().action));
  piece.tasks.push_back(std::move(plan));
  if (piece.obstacle != nullptr) return piece;
  piece.rank = piece.kernel().extents.size();
  piece.extents = *piece.launch().extents;
  add_touches(piece);
  return piece;
}

}  // namespace gyre
