#include "optimiser/libraries/fold_into_calls.hpp"

#include <llvm/ADT/StringExtras.h>

#include "planner/plan_call.hpp"
#include "support/text.hpp"

namespace gyre {
namespace {

[[noreturn]] void refuse(const std::string& reason) { throw Refusal(reason, "", ""); }

std::string names_of(const Group& group) {
  llvm::SetVector<llvm::StringRef> names;
  for (const Member& member : group.members) names.insert(member.piece->name());
  return "\"" + llvm::join(names, "\", \"") + "\"";
}

std::string describe(const Call& call, Fold fold, bool map_is_first) {
  if (fold == Fold::callbacks) return map_is_first ? "a load callback" : "a store callback";
  llvm::SmallVector<std::string> parts;
  for (const CallNode& node : call.nodes) parts.push_back(node.operation);
  if (!parts.empty()) return "a graph of " + llvm::join(parts, ", ");
  if (call.find("bias") >= 0) parts.emplace_back("bias");
  if (const auto name = call.attributes.get<std::string>("activation"); name != "none") parts.push_back(name);
  return parts.empty() ? "a factor" : "an epilogue of " + llvm::join(parts, " and ");
}

class Folder {
 public:
  Folder(Groups& groups, const Liveness& live, const OptimiserContext& context, std::deque<Piece>& calls)
      : groups_(groups), live_(live), context_(context), calls_(calls) {}

  /// Gives the call's place afterwards.
  std::size_t fold_neighbour(std::size_t number, bool map_is_first) {
    Group& group = groups_[number];
    const BoundTask& task = group.first().task();
    if (!task.record->library || !group.first().tasks.front().call.prepared) return number;
    const LibraryCall& library = *task.record->library;
    const std::optional<Opening> opening = find_opening(library.call(), map_is_first);
    if (!opening) return number;
    const Place place = places_of(library, task.buffers)[opening->tensor];
    const std::optional<std::size_t> neighbour = find_neighbour(number, place, map_is_first);
    if (!neighbour) return number;

    const Piece& original = group.folded.empty() ? group.first() : *group.folded.front();
    const std::string subject = text("{0} into \"{1}\"", names_of(groups_[*neighbour]), original.name());
    try {
      calls_.push_back(make_piece(fold(number, *neighbour, *opening, place)));
    } catch (const InternalError&) {
      throw;
    } catch (const Refusal& refusal) {
      context_.notes.insert(text("not folded {0}: {1}", subject, llvm::StringRef(refusal.what()).split('\n').first));
      return number;
    }
    Piece& call = calls_.back();
    context_.notes.insert(text("folded {0}: {1}, on {2}", subject,
                               describe(call.task().record->library->call(), opening->fold, map_is_first),
                               call.tasks.front().call.provider));
    if (group.folded.empty()) group.folded.push_back(&original);
    for (const Member& member : groups_[*neighbour].members) group.folded.push_back(member.piece);
    group.members.front().piece = &call;
    group.footprint = call.footprint;
    groups_.erase(groups_.begin() + static_cast<std::ptrdiff_t>(*neighbour));
    return map_is_first ? number - 1 : number;
  }

 private:
  // The kernel that is the first to read the call's result, or the last to write its input.
  [[nodiscard]] std::optional<std::size_t> find_neighbour(std::size_t call, const Place& place, bool is_first) const {
    const std::size_t reach = std::min(search_distance, is_first ? call : groups_.size() - 1 - call);
    for (std::size_t distance = 1; distance <= reach; ++distance) {
      const std::size_t number = is_first ? call - distance : call + distance;
      const Group& group = groups_[number];
      if (meet(is_first ? group.footprint.written : group.footprint.read, {&place, 1}))
        return group.first().task().record->is_kernel() ? std::optional(number) : std::nullopt;
    }
    return std::nullopt;
  }

  // From after that group on.
  [[nodiscard]] bool is_live(const Place& place, std::size_t number) const {
    RangeSet left;
    left.insert(place.range());
    for (const Group& group : llvm::drop_begin(groups_, number + 1)) {
      for (const Place& read : group.footprint.read) {
        if (read.region == place.region && left.meets(read.range())) return true;
      }
      for (const Place& overwritten : group.footprint.overwritten) {
        if (overwritten.region == place.region) left.erase(overwritten.range());
      }
    }
    return llvm::any_of(left.all(), [&](const Range& range) { return live_.is_live(place_of(place.region, range)); });
  }

  [[nodiscard]] Piece as_one_piece(const Group& map) const {
    if (map.first().obstacle != nullptr) refuse(text("it {0}", map.first().obstacle));
    if (map.tile || map.by_rows || map.any_kernel(&KernelSummary::reduces) || map.any_kernel(&KernelSummary::has_loops))
      refuse("it has a loop within an iteration, or a reduction");
    if (map.members.size() == 1) return map.first();
    std::optional<TaskPlan> plan = std::move(context_.plan({write_recipe(map)}).front());
    if (!plan || obstacle_to_sharing(*plan) != nullptr || plan->steps.steps.size() != 1)
      refuse("they are not one launch");
    return make_piece(*std::move(plan));
  }

  TaskPlan fold(std::size_t call, std::size_t map, const Opening& opening, const Place& place) {
    const TaskPlan& plan = groups_[call].first().tasks.front();
    const Call& library = plan.task.record->library->call();
    context_.folds->check(plan, opening.fold);
    const bool map_is_first = map < call;
    const std::size_t last = std::max(map, call);
    for (std::size_t between = std::min(map, call) + 1; between < last; ++between) {
      const Group& other = groups_[between];
      if (other.blocks(groups_[map].footprint)) refuse(names_of(other) + " must come between them");
    }
    const auto reads_it = [&](const auto& entry) {
      const auto& [number, tensor, its_place] = entry;
      return std::cmp_not_equal(number, opening.tensor) && tensor.use != Use::write && its_place.meets(place);
    };
    const std::vector<Place> places = places_of(*plan.task.record->library, plan.task.buffers);
    const bool is_dead = map_is_first ? llvm::none_of(llvm::enumerate(library.tensors, places), reads_it) &&
                                            (covers(plan.steps.footprint.overwritten, place) || !is_live(place, last))
                                      : !is_live(place, last);
    const Piece piece = as_one_piece(groups_[map]);
    const Meeting meeting{piece, library.tensors[opening.tensor], place, map_is_first, is_dead};
    return context_.folds->serve(
        {opening.fold, rewrite_call(plan.task, opening, meeting), plan, piece.tasks.front(), map_is_first});
  }

  Groups& groups_;
  const Liveness& live_;
  const OptimiserContext& context_;
  std::deque<Piece>& calls_;
};

}  // namespace

void fold_into_calls(Groups& groups, const Liveness& live, const OptimiserContext& context, std::deque<Piece>& calls) {
  if (context.folds == nullptr) return;
  Folder folder(groups, live, context, calls);
  for (std::size_t number = 0; number < groups.size(); ++number)
    number = folder.fold_neighbour(folder.fold_neighbour(number, false), true);
}

}  // namespace gyre
