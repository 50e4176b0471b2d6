#include "optimiser/merge_loops.hpp"

#include <llvm/Support/MathExtras.h>

#include "support/text.hpp"

namespace gyre {
namespace {

// As far as the tests at the edges of a grid are still dropped from its interior.
constexpr std::int64_t max_margin = 32;
constexpr double max_team = 1024;
constexpr std::int64_t short_row = 8192;

constexpr const char* across_iterations = "an iteration of one touches what another iteration of the other writes";
constexpr const char* other_ranges = "their loops have different ranges";

// In the grid's indices. With `by_row`, the innermost dimension counts as a loop within an iteration.
std::optional<Walk> walk_in(const Layout& layout, const Member& member, const Touch& touch, bool by_row) {
  if (!touch.walk) return std::nullopt;
  Walk walk = *touch.walk;
  if (member.role == PartRole::per_row) std::ranges::rotate(walk.parallel, walk.parallel.end() - 1);
  for (std::size_t dimension = 0; dimension < max_grid_rank; ++dimension) {
    Digit& digit = walk.parallel[dimension];
    if (member.role == PartRole::flat && dimension > 0)
      digit.stride = walk.parallel[dimension - 1].stride * layout.extents[dimension - 1];
    digit.count = layout.extents[dimension];
    walk.start -= digit.stride * member.origin[dimension];
  }
  if (by_row && walk.parallel[0].stride != 0) walk.inner.push_back(walk.parallel[0]);
  if (by_row) walk.parallel.erase(walk.parallel.begin());
  return walk;
}

// What keeps the last member from sharing an iteration, or a row, with those from `first` on.
const char* find_dependence(const Layout& layout, std::size_t first, bool by_row) {
  const Member& added = layout.members.back();
  for (const Member& member : llvm::ArrayRef(layout.members).drop_back().drop_front(first)) {
    for (const Touch& earlier : member.piece->touches) {
      for (const Touch& later : added.piece->touches) {
        if (later.is_late || !earlier.conflicts(later)) continue;
        if (earlier.is_late) return "the second needs the result of a whole reduction";
        const std::optional<Walk> a = walk_in(layout, member, earlier, by_row);
        const std::optional<Walk> b = walk_in(layout, added, later, by_row);
        if (!a || !b) return "they share memory through an index that cannot be followed";
        if (may_collide(*a, *b)) return across_iterations;
      }
    }
  }
  return nullptr;
}

// The origin at which the piece's first access to the group's data meets the same element.
Extents origin_for(const Layout& layout, const Piece& piece) {
  for (const Member& member : llvm::reverse(layout.members)) {
    for (const Touch& earlier : llvm::reverse(member.piece->touches)) {
      const auto meets = [&](const Touch& later) { return earlier.conflicts(later) && later.walk && earlier.walk; };
      const auto later = llvm::find_if(piece.touches, meets);
      if (later == piece.touches.end() || later->walk->parallel[0].stride <= 0) continue;
      const std::int64_t element = later->walk->parallel[0].stride;
      std::int64_t distance =
          element * (llvm::divideFloorSigned(later->walk->start, element) -
                     llvm::divideFloorSigned(walk_in(layout, member, earlier, false)->start, element));
      Extents origin{};
      for (std::size_t dimension = piece.rank; dimension-- > 0;) {
        const std::int64_t stride = later->walk->parallel[dimension].stride;
        if (stride > 0) origin[dimension] = llvm::divideFloorSigned(distance + (stride / 2), stride);
        distance -= origin[dimension] * stride;
      }
      return origin;
    }
  }
  return {};
}

bool fills_grid(const Layout& layout) {
  return llvm::all_of(layout.members, [&](const Member& member) {
    return member.role != PartRole::aligned || member.piece->extents == layout.extents;
  });
}

void change_role(Layout& layout, PartRole role, const Piece& piece) {
  for (Member& member : layout.members) {
    if (member.role == PartRole::aligned) member.role = role;
  }
  layout.rank = piece.rank;
  layout.extents = piece.extents;
}

class Merger {
 public:
  Merger(Layout layout, Piece& piece, const DeviceTraits& device)
      : layout_(std::move(layout)), piece_(piece), device_(device) {}

  /// Gives the reason if the piece cannot join.
  const char* join() {
    if (piece_.rank == 0) return join_serial();
    if (layout_.rank == 0) return "the first has no parallel loop";
    const Extents rows{piece_.extents[1], piece_.extents[2], 1};
    const bool is_whole = fills_grid(layout_);
    const bool has_same_count = is_whole && piece_.iterations() == count_iterations(layout_.extents);
    if (is_whole && piece_.rank == 1 && layout_.rank == 1 && join_as_rows())
      return add(piece_.extents[0] == layout_.extents[1] ? PartRole::per_row : PartRole::flat);
    if (piece_.rank == layout_.rank)
      return piece_.extents == layout_.extents && layout_.by_rows ? add(PartRole::aligned) : join_aligned();
    if (has_same_count && piece_.rank == 1) return add(PartRole::flat);
    if (has_same_count && layout_.rank == 1) {
      change_role(layout_, PartRole::flat, piece_);
      return add(PartRole::aligned);
    }
    if (is_whole && piece_.rank + 1 == layout_.rank &&
        piece_.extents == Extents{layout_.extents[1], layout_.extents[2], 1}) {
      layout_.by_rows = true;
      return add(PartRole::per_row);
    }
    if (!is_whole || layout_.by_rows || layout_.has(PartRole::flat) || piece_.rank != layout_.rank + 1 ||
        rows != layout_.extents)
      return other_ranges;
    change_role(layout_, PartRole::per_row, piece_);
    layout_.by_rows = true;
    return add(PartRole::aligned);
  }

  Layout take() && { return std::move(layout_); }

 private:
  // The thread that has a reduction's total goes on with it.
  const char* join_serial() {
    if (layout_.rank > 0 && !layout_.any_kernel(&KernelSummary::reduces)) return "the second has no parallel loop";
    if (layout_.rank > 0 && piece_.kernel().has_branches) return "the second has no parallel loop, and branches";
    layout_.members.push_back({.piece = &piece_, .role = PartRole::serial});
    return nullptr;
  }

  // One side loops over rows, and the other over all their elements.
  bool join_as_rows() {
    const auto [rows, elements] = std::minmax({layout_.extents[0], piece_.extents[0]});
    const bool has_rows =
        rows == piece_.extents[0] ? piece_.kernel().has_loops : layout_.any_kernel(&KernelSummary::has_loops);
    if (!has_rows || elements == rows || elements % rows != 0) return false;
    change_role(layout_, rows == piece_.extents[0] ? PartRole::flat : PartRole::per_row, piece_);
    layout_.rank = 2;
    layout_.extents = {elements / rows, rows, 1};
    layout_.by_rows = true;
    return true;
  }

  const char* join_aligned() {
    const bool is_small =
        std::max(piece_.iterations(), count_iterations(layout_.extents)) < static_cast<double>(device_.threads_to_fill);
    Extents origin = origin_for(layout_, piece_);
    const Extents before = layout_.extents;
    for (const auto [dimension, extent] : llvm::enumerate(layout_.extents)) {
      const std::int64_t end = origin[dimension] + piece_.extents[dimension];
      if (!is_small && std::max(std::abs(origin[dimension]), std::abs(end - extent)) > max_margin) return other_ranges;
      if (std::abs(origin[dimension]) > extent) return other_ranges;
      const std::int64_t shift = std::max<std::int64_t>(-origin[dimension], 0);
      for (Member& member : layout_.members) member.origin[dimension] += member.role == PartRole::aligned ? shift : 0;
      origin[dimension] += shift;
      extent = std::max(extent, end) + shift;
    }
    if (layout_.by_rows || (layout_.extents != before && layout_.has(PartRole::flat))) return other_ranges;
    return add(PartRole::aligned, origin);
  }

  const char* add(PartRole role, const Extents& origin = {}) {
    layout_.members.push_back({.piece = &piece_, .role = role, .origin = origin});
    if (!layout_.by_rows) return find_dependence(layout_, 0, false);
    if (const char* reason = find_dependence(layout_, 0, true)) return reason;
    const auto ends_run = [](const Member& member) { return member.role == PartRole::per_row || member.starts_loop; };
    std::size_t first = layout_.members.size() - 1;
    while (first > 0 && layout_.members[first - 1].role != PartRole::per_row && !ends_run(layout_.members[first]))
      --first;
    layout_.members.back().starts_loop = role != PartRole::per_row && find_dependence(layout_, first, false) != nullptr;
    return obstacle_to_rows();
  }

  // A row then belongs to one team of threads, or one core.
  [[nodiscard]] const char* obstacle_to_rows() const {
    bool reads_rows = false;
    for (const Member& member : layout_.members) {
      const Piece& piece = *member.piece;
      if (member.role != PartRole::per_row && piece.kernel().has_loops) return "each element takes a loop of its own";
      if (member.role != PartRole::per_row || !piece.kernel().has_loops) continue;
      reads_rows = true;
      if (!device_.shares_host_memory && !piece.has_team_loops)
        return "the loop over a row is sequential, and could be a gyre::parallel one";
    }
    if (!reads_rows) return other_ranges;
    const double rows = count_iterations(layout_.extents) / static_cast<double>(layout_.extents[0]);
    const double enough = static_cast<double>(device_.threads_to_fill) / (device_.shares_host_memory ? 1 : max_team);
    return rows >= enough || layout_.extents[0] <= short_row ? nullptr : "so few rows would leave the device idle";
  }

  Layout layout_;
  Piece& piece_;
  const DeviceTraits& device_;
};

const char* try_to_join(Group& group, const Group& added, const DeviceTraits& device, const Choices& choices) {
  Piece& piece = *added.members.front().piece;
  if (const char* obstacle = group.obstacle_to_adding(added)) return obstacle;
  if (!group.footprint.conflicts(piece.footprint)) {
    if (!meet(group.footprint.read, piece.footprint.read)) return "they share no data";
    const bool is_long = piece.kernel().has_loops || group.any_kernel(&KernelSummary::has_loops);
    if (is_long && !piece.has_team_loops && piece.iterations() < static_cast<double>(device.threads_to_fill))
      return "they are faster at the same time than one after the other";
  }
  Merger merger(group, piece, device);
  if (const char* reason = merger.join()) return reason;
  Layout joined = std::move(merger).take();
  if (joined.by_rows && !choices.merges_rows) return "row by row they were slower";
  static_cast<Layout&>(group) = std::move(joined);
  group.footprint.append(piece.footprint);
  return nullptr;
}

}  // namespace

Groups merge_loops(std::deque<Piece>& pieces, const DeviceTraits& device, const Choices& choices) {
  Groups groups;
  const Piece* before = nullptr;
  for (Piece& piece : pieces) {
    Group added(piece);
    bool has_joined = false;
    // It can move up to the last group that it must follow, which is also the best to join.
    const std::size_t first = std::max<std::size_t>(count_to_follow(groups, piece.footprint), 1) - 1;
    for (std::size_t number = first; number < groups.size() && !has_joined && added.is_open(); ++number) {
      Group& group = groups[number];
      if (!group.is_open()) continue;
      const char* reason = try_to_join(group, added, device, choices);
      has_joined = reason == nullptr;
      if (!has_joined && group.members.back().piece == before) piece.apart = reason;
    }
    if (piece.apart.empty())
      piece.apart = has_joined ? "the second has joined an earlier task" : "other tasks must come between them";
    for (const Piece* one : {before, static_cast<const Piece*>(&piece)}) {
      if (one != nullptr && one->obstacle != nullptr) piece.apart = text("\"{0}\" {1}", one->name(), one->obstacle);
    }
    if (!has_joined) groups.push_back(std::move(added));
    before = &piece;
  }
  return groups;
}

}  // namespace gyre
