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

  /// Takes all or none of those maps, of which one after the call is listed first. Gives the call's place afterwards.
  std::size_t fold_neighbours(std::size_t number, llvm::ArrayRef<bool> are_first) {
    Group& group = groups_[number];
    if (!group.first().tasks.front().call.prepared) return number;
    const BoundTask& task = group.first().task();
    const LibraryCall& library = *task.record->library;
    llvm::SmallVector<Neighbour, 2> maps;
    llvm::SmallVector<std::string, 2> names;
    for (const bool is_first : are_first) {
      const std::optional<Opening> opening = find_opening(library.call(), is_first);
      if (!opening) return number;
      const Place place = places_of(library, task.buffers)[opening->tensor];
      const std::optional<std::size_t> found = find_neighbour(number, place, is_first);
      if (!found) return number;
      maps.push_back({*found, is_first, *opening, place});
      names.push_back(names_of(groups_[*found]));
    }

    const Piece& original = group.folded.empty() ? group.first() : *group.folded.front();
    try {
      calls_.push_back(make_piece(fold(number, maps)));
    } catch (const InternalError&) {
      throw;
    } catch (const Refusal& refusal) {
      context_.notes.insert(text("not folded {0} into \"{1}\": {2}", llvm::join(llvm::reverse(names), " and "),
                                 original.name(), llvm::StringRef(refusal.what()).split('\n').first));
      return number;
    }
    Piece& call = calls_.back();
    if (group.folded.empty()) group.folded.push_back(&original);
    for (const auto [map, name] : llvm::zip(maps, names)) {
      context_.notes.insert(text("folded {0} into \"{1}\": {2}, on {3}", name, original.name(),
                                 describe(call.task().record->library->call(), map.opening.fold, map.is_first),
                                 call.tasks.front().call.provider));
      for (const Member& member : groups_[map.group].members) group.folded.push_back(member.piece);
    }
    group.members.front().piece = &call;
    group.footprint = call.footprint;
    for (const Neighbour& map : maps) groups_.erase(groups_.begin() + static_cast<std::ptrdiff_t>(map.group));
    return are_first.back() ? number - 1 : number;
  }

 private:
  struct Neighbour {
    std::size_t group;
    bool is_first;
    Opening opening;
    Place place;
  };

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

  // `task` is the call, with what has been folded into it so far.
  [[nodiscard]] bool is_dead(const BoundTask& task, std::size_t call, const Neighbour& map) const {
    if (!map.is_first) return !is_live(map.place, map.group);
    const LibraryCall& library = *task.record->library;
    for (const auto [number, tensor, place] :
         llvm::enumerate(library.call().tensors, places_of(library, task.buffers))) {
      if (std::cmp_not_equal(number, map.opening.tensor) && tensor.use != Use::write && place.meets(map.place))
        return false;
    }
    return covers(groups_[call].footprint.overwritten, map.place) || !is_live(map.place, call);
  }

  TaskPlan fold(std::size_t call, llvm::ArrayRef<Neighbour> maps) {
    Offer offer{.fold = maps.front().opening.fold, .folded = {}, .call = groups_[call].first().tasks.front()};
    context_.folds->check(offer.call, offer.fold);
    BoundTask task = offer.call.task;
    std::deque<Piece> pieces;
    for (const Neighbour& map : maps) {
      for (std::size_t between = std::min(map.group, call) + 1; between < std::max(map.group, call); ++between) {
        const Group& other = groups_[between];
        if (other.blocks(groups_[map.group].footprint)) refuse(names_of(other) + " must come between them");
      }
      const Piece& piece = pieces.emplace_back(as_one_piece(groups_[map.group]));
      (map.is_first ? offer.before : offer.after) = &piece.tasks.front();
      const Tensor& tensor = task.record->library->call().tensors[map.opening.tensor];
      offer.folded =
          rewrite_call(task, map.opening, {piece, tensor, map.place, map.is_first, is_dead(task, call, map)});
      task.record = &offer.folded.record;
      task.buffers = offer.folded.buffers;
    }
    return context_.folds->serve(std::move(offer));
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
  // The maps on both sides of a call may pay together where neither does alone.
  for (std::size_t number = 0; number < groups.size(); ++number) number = folder.fold_neighbours(number, {false, true});
  for (std::size_t number = 0; number < groups.size(); ++number)
    number = folder.fold_neighbours(folder.fold_neighbours(number, {false}), {true});
}

}  // namespace gyre
