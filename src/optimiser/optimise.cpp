#include "optimiser/optimise.hpp"

#include <llvm/ADT/DenseMap.h>

#include "optimiser/explain_groups.hpp"
#include "optimiser/libraries/fold_into_calls.hpp"
#include "optimiser/merge_loops.hpp"
#include "optimiser/recompute_producers.hpp"
#include "optimiser/side_by_side.hpp"
#include "optimiser/tile_sweeps.hpp"

namespace gyre {
namespace {

constexpr std::size_t max_split_launches = 1024;
constexpr std::int64_t sweeps_in_a_round = 128;

using Pieces = std::deque<Piece>;
/// By region, how often tasks name it.
using Uses = llvm::DenseMap<std::uint32_t, std::size_t>;

Uses count_uses(std::span<const TaskPlan> tasks) {
  Uses uses;
  for (const TaskPlan& plan : tasks) {
    for (const Place& buffer : llvm::drop_end(plan.task.buffers)) ++uses[buffer.region];
  }
  return uses;
}

// The parts' own footprints are sharper than the fused code's, less what that code no longer touches.
void set_footprint(TaskPlan& fused, Footprint footprint, std::span<const Region> regions) {
  const Footprint& actual = fused.steps.footprint;
  const auto is_gone = [&](std::span<const Place> touched) {
    return [touched](const Place& place) { return !meet(touched, {&place, 1}); };
  };
  std::erase_if(footprint.read, is_gone(actual.read));
  std::erase_if(footprint.written, is_gone(actual.written));
  keep_within(footprint.overwritten, actual.written);
  // It may load what it has no use for, so a temp must still have memory.
  for (const Place& place : llvm::concat<const Place>(actual.read, actual.written)) {
    const bool is_temp = place.region < regions.size() && regions[place.region].memory == Memory::temp;
    if (is_temp && !covers(footprint.read, place) && !covers(footprint.written, place)) footprint.read.push_back(place);
  }
  fused.steps.footprint = std::move(footprint);
}

// Whether its launches only take turns between a few sets of values, as when buffers are swapped. Each is compiled.
bool has_few_variants(const TaskPlan& plan) {
  std::set<std::pair<std::uint32_t, std::vector<std::int64_t>>> variants;
  for (const Step& step : plan.steps.steps)
    variants.emplace(std::get<Launch>(step.action).kernel, std::get<Launch>(step.action).script_values);
  return variants.size() <= 3 * plan.task.summary->kernels.size();
}

class GraphOptimiser {
 public:
  GraphOptimiser(const OptimiserContext& context, Uses uses) : context_(context), uses_(std::move(uses)) {}

  /// The tasks of the graph, or of one repeat.
  std::vector<TaskPlan> run(Pieces pieces, const Uses& uses_within, bool repeats) {
    Groups groups = merge_loops(pieces, context_.device, context_.choices);
    const Liveness at_end = live_at_end(groups, uses_within, repeats);
    Liveness live = at_end;
    Groups later;
    for (; !groups.empty(); live.step_back(later.back().footprint)) {
      Group group = std::move(groups.back());
      groups.pop_back();
      tile_sweeps(group, groups, live, later.empty() ? nullptr : &later.back(), context_.device, context_.choices);
      recompute_producers(group, groups, live, context_.device, context_.choices);
      llvm::copy_if(group.footprint.written, std::back_inserter(group.dead),
                    [&](const Place& place) { return !live.is_live(place); });
      later.push_back(std::move(group));
    }
    std::ranges::reverse(later);
    Pieces calls;
    fold_into_calls(later, at_end, context_, calls);
    groups =
        context_.choices.puts_side_by_side ? put_side_by_side(std::move(later), context_.device) : std::move(later);
    explain_groups(pieces, groups, context_.notes);
    return make_tasks(groups);
  }

  Pieces cut(std::span<TaskPlan> tasks) {
    Pieces pieces;
    while (!tasks.empty()) {
      const detail::TaskRecord& record = *tasks.front().task.record;
      const std::size_t count = 1 + (record.repetition ? record.repetition->records : 0);
      if (record.repetition) add_repeat(tasks.first(count), pieces);
      if (!record.repetition && !record.transfer) add_task(std::move(tasks.front()), pieces);
      tasks = tasks.subspan(count);
    }
    return pieces;
  }

 private:
  // Only a temp that nothing outside names can be dead. In a repeat, the next round may read it too.
  [[nodiscard]] Liveness live_at_end(const Groups& groups, const Uses& uses_within, bool repeats) const {
    Liveness live;
    for (const auto& [region, count] : uses_within) {
      if (context_.regions[region].memory == Memory::temp && count == uses_.lookup(region)) live.set_dead(region);
    }
    if (!repeats) return live;
    Liveness at_start = live;
    for (const Group& group : llvm::reverse(groups)) at_start.step_back(group.footprint);
    for (const Group& group : groups) {
      Footprint carried;
      llvm::copy_if(group.footprint.written, std::back_inserter(carried.read),
                    [&](const Place& place) { return at_start.is_live(place); });
      live.step_back(carried);
    }
    return live;
  }

  // A task with several loops, or a loop around them, is as many pieces.
  void add_task(TaskPlan plan, Pieces& pieces) const {
    const std::vector<Step>& steps = plan.steps.steps;
    if (steps.size() > 1 && steps.size() <= max_split_launches && obstacle_to_sharing(plan) == nullptr &&
        plan.task.summary->scratch_bytes == 0 && has_few_variants(plan)) {
      std::vector<Fusion> fusions;
      fusions.reserve(steps.size());
      for (const Step& step : steps) fusions.push_back(write_recipe(plan, std::get<Launch>(step.action)));
      std::vector<std::optional<TaskPlan>> launches = context_.plan(std::move(fusions));
      if (llvm::all_of(launches, [](const auto& launch) { return launch.has_value(); })) {
        const auto whole = std::make_shared<const TaskPlan>(std::move(plan));
        for (std::optional<TaskPlan>& launch : launches)
          pieces.emplace_back(make_piece(*std::move(launch))).whole = whole;
        return;
      }
    }
    pieces.push_back(make_piece(std::move(plan)));
  }

  void add_repeat(std::span<TaskPlan> tasks, Pieces& pieces) {
    TaskPlan& header = tasks.front();
    auto record = std::make_shared<detail::TaskRecord>(*header.task.record);
    std::int64_t& rounds = record->repetition->rounds;
    const Uses uses = count_uses(tasks.subspan(1));
    Pieces body = cut(tasks.subspan(1));
    const auto write_out = [](const Pieces& round, std::int64_t times, Pieces& to) {
      while (times-- > 0) {
        for (const Piece& piece : round) to.emplace_back(piece).whole = nullptr;
      }
    };
    // Tiles need to see sweeps one after another.
    const std::int64_t together = sweeps_in_a_round / std::max<std::int64_t>(std::ssize(body), 1);
    const bool unrolls = record->buffers.empty() && together > 1 && are_sweeps(body);
    if (unrolls) {
      const bool is_short = rounds < 2 * together;
      write_out(body, is_short ? rounds : rounds % together, pieces);
      if (is_short) return;
      write_out(std::exchange(body, {}), together, body);
      rounds /= together;
    }

    Piece repeat = make_piece(header);
    for (const Piece& piece : body) {
      llvm::append_range(repeat.footprint.read, piece.footprint.read);
      llvm::append_range(repeat.footprint.written, piece.footprint.written);
      repeat.is_barrier |= piece.is_barrier;
    }
    merge_places(repeat.footprint.read);
    merge_places(repeat.footprint.written);
    llvm::append_range(repeat.tasks, run(std::move(body), unrolls ? Uses() : uses, true));
    record->repetition->records = repeat.tasks.size() - 1;
    repeat.tasks.front().task.record = record.get();
    repeat.tasks.front().record = std::move(record);
    pieces.push_back(std::move(repeat));
  }

  std::vector<TaskPlan> make_tasks(Groups& groups) const {
    std::vector<Fusion> fusions;
    std::set<const TaskPlan*> split;
    for (const Group& group : groups) {
      for (const Piece* piece : group.folded) split.insert(piece->whole.get());
      if (group.members.size() == 1) continue;
      fusions.push_back(write_recipe(group));
      for (const Member& member : group.members) split.insert(member.piece->whole.get());
    }
    std::vector<std::optional<TaskPlan>> fused = context_.plan(std::move(fusions));
    auto next = fused.begin();
    std::vector<TaskPlan> tasks;
    const TaskPlan* last_whole = nullptr;
    for (Group& group : groups) {
      const TaskPlan* whole = group.first().whole.get();
      if (whole != nullptr && !split.contains(whole)) {
        if (std::exchange(last_whole, whole) != whole) tasks.push_back(*whole);
      } else if (std::optional<TaskPlan> plan = group.members.size() > 1 ? std::move(*next++) : std::nullopt) {
        set_footprint(*plan, std::move(group.footprint), context_.regions);
        tasks.push_back(*std::move(plan));
      } else {
        for (const Member& member : group.members) std::ranges::move(member.piece->tasks, std::back_inserter(tasks));
      }
    }
    return tasks;
  }

  const OptimiserContext& context_;
  Uses uses_;
};

}  // namespace

std::vector<TaskPlan> optimise(std::vector<TaskPlan> tasks, const OptimiserContext& context) {
  const Uses uses = count_uses(tasks);
  GraphOptimiser optimiser(context, uses);
  return optimiser.run(optimiser.cut(tasks), uses, false);
}

}  // namespace gyre
