#include "optimiser/recompute_producers.hpp"

#include "optimiser/addresses.hpp"

namespace gyre {
namespace {

constexpr std::int64_t max_element_bytes = 64;
// Iterations in one thread share about this much of what they recompute of their neighbours.
constexpr double shared_share = 0.6;

bool writes_to(const Member& member, const Place& place) { return meet(member.piece->footprint.written, {&place, 1}); }

// Empty unless each iteration writes one element of the region, and nothing of it that it reads afterwards.
std::optional<Elements> elements_written(const Piece& piece, std::uint32_t region) {
  std::optional<Elements> found;
  std::int64_t end = 0;
  for (const Touch& touch : piece.touches) {
    if (touch.buffer.region != region) continue;
    if (found && touch.reads()) return std::nullopt;
    if (!touch.writes()) continue;
    if (!touch.can_be_redirected() || !touch.walk || touch.times != 1 || !touch.walk->inner.empty())
      return std::nullopt;
    const Walk& walk = *touch.walk;
    const auto placed_at = [&](std::int64_t first) {
      return Elements{touch.buffer, first, walk.parallel[0].stride, walk.parallel[1].stride, walk.parallel[2].stride};
    };
    if (!found) found = placed_at(walk.start);
    if (*found != placed_at(found->first)) return std::nullopt;
    found->first = std::min(found->first, walk.start);
    end = std::max(end, walk.start + static_cast<std::int64_t>(walk.size));
  }
  if (!found) return found;
  if (piece.rank == 0) found->stride = end - found->first;
  if (found->stride < end - found->first || found->stride > max_element_bytes) return std::nullopt;
  // From bytes to steps of the dimension below.
  const auto nests = [](std::int64_t& outer, std::int64_t inner, std::int64_t count) {
    return inner > 0 && std::exchange(outer, outer / inner) % inner == 0 && outer >= count;
  };
  const bool is_dense = (piece.rank < 3 || nests(found->height, found->pitch, piece.extents[1])) &&
                        (piece.rank < 2 || nests(found->pitch, found->stride, piece.extents[0]));
  return is_dense ? found : std::nullopt;
}

/// Works out where each access goes in a layout with recomputed members, and whether that is right and worth it.
class Resolver {
 public:
  explicit Resolver(Layout& layout) : layout_(layout), copies_(layout.members.size()), runs_(layout.members.size()) {}

  const char* resolve() {
    layout_.cells.clear();
    for (Member& member : layout_.members) member.redirects.clear();
    // Backwards, so that it is known how often each member runs by the time its own loads are counted.
    for (std::size_t number = layout_.members.size(); number-- > 0;) {
      Member& member = layout_.members[number];
      if (member.role != PartRole::recomputed) {
        copies_[number] = 1;
        runs_[number] = member.piece->iterations();
      } else if (const char* reason = take_stores(member)) {
        return reason;
      }
      for (const Touch& touch : member.piece->touches) {
        if (const char* reason = touch.reads() ? resolve_load(number, touch) : nullptr) return reason;
      }
    }
    double size = 0;
    for (const auto [member, copies] : llvm::zip(layout_.members, copies_))
      size += copies * static_cast<double>(member.piece->kernel().size);
    return size <= max_group_size ? nullptr : "the kernel would be too large";
  }

  /// Instructions beyond those of running each member once.
  [[nodiscard]] double extra_work() const {
    double work = 0;
    for (const auto [member, runs] : llvm::zip(layout_.members, runs_))
      work += std::max(runs - member.piece->iterations(), 0.0) * member.piece->work;
    return work * (1 - shared_share);
  }

 private:
  std::uint32_t number_of(const Elements& elements) {
    if (!llvm::is_contained(layout_.cells, elements)) layout_.cells.push_back(elements);
    return llvm::find(layout_.cells, elements) - layout_.cells.begin();
  }

  const char* take_stores(Member& member) {
    const Piece& piece = *member.piece;
    if (piece.kernel().reduces || piece.has_team_loops || !piece.facts().atomic_updates.empty() ||
        (piece.rank == 0 && piece.kernel().has_loops))
      return "the first is no plain map";
    for (const Touch& touch : piece.touches) {
      if (!touch.writes()) continue;
      const std::optional<Elements> elements = elements_written(piece, touch.buffer.region);
      if (!elements) return "the first does not write one element for each iteration";
      if (is_really_written(touch.hull, 0)) return "both write the same memory";
      member.redirects.push_back({.access = touch.number,
                                  .is_store = true,
                                  .cells = number_of(*elements),
                                  .member = touch.walk->start - elements->first});
    }
    return nullptr;
  }

  [[nodiscard]] bool is_really_written(const Place& place, std::size_t from) const {
    return llvm::any_of(llvm::drop_begin(layout_.members, from), [&](const Member& member) {
      return member.role != PartRole::recomputed && writes_to(member, place);
    });
  }

  // What the latest member that is recomputed need not have stored comes from the one before, and at last from memory.
  const char* resolve_load(std::size_t number, const Touch& touch) {
    for (std::size_t earlier = number; earlier-- > 0;) {
      const Member& source = layout_.members[earlier];
      if (source.role != PartRole::recomputed || !writes_to(source, touch.hull)) continue;
      if (const char* reason = redirect(number, touch, earlier)) return reason;
      if (!layout_.members[number].redirects.back().may_miss) return nullptr;
    }
    const Member& member = layout_.members[number];
    const bool has_changed =
        member.role == PartRole::recomputed && is_really_written(touch.hull, member.is_same_row ? number : 0);
    return has_changed ? "the second overwrites what the first reads" : nullptr;
  }

  // Whether each iteration of a grid of one dimension reads only the row of its own number.
  [[nodiscard]] bool reads_own_row(const Member& member, const Touch& touch, const Elements& elements) const {
    const std::int64_t row = elements.pitch * elements.stride;
    if (layout_.rank != 1 || member.role != PartRole::aligned || member.origin[0] != 0 || touch.is_late ||
        !touch.walk || elements.height != 0 || touch.walk->parallel[0].stride != row ||
        touch.walk->start < elements.first)
      return false;
    Wide end = touch.walk->start - elements.first + touch.walk->size;
    for (const auto& [stride, count] : touch.walk->inner) end += stride >= 0 ? stride * (count - 1) : row;
    return end <= row;
  }

  const char* redirect(std::size_t number, const Touch& touch, std::uint32_t earlier) {
    Member& member = layout_.members[number];
    const Member& source = layout_.members[earlier];
    const std::optional<Elements> elements = elements_written(*source.piece, touch.buffer.region);
    const Known offset = elements && touch.can_be_redirected()
                             ? member_of(*member.piece, touch, elements->first, elements->stride)
                             : std::nullopt;
    const bool may_miss = !covers(source.piece->footprint.overwritten, touch.hull);
    const bool is_atomic = llvm::is_contained(member.piece->facts().atomic_updates, touch.number);
    if (!offset || is_atomic || (may_miss && source.piece->rank == 0) || (source.is_same_row && touch.is_late))
      return "the second does not read whole elements of the first";
    // Scattered loads of all its inputs would cost more than those of its one result.
    const auto is_long = [&](const Touch& input) { return input.reads() && input.hull.bytes > touch.hull.bytes / 4; };
    const bool is_scattered = source.piece->rank > 0 && !touch.walk && !find_neighbourhood(*member.piece, touch);
    if (is_scattered && llvm::count_if(source.piece->touches, is_long) > 1) return "it would scatter more loads";
    member.redirects.push_back({.access = touch.number,
                                .cells = number_of(*elements),
                                .member = *offset,
                                .source = earlier,
                                .may_miss = may_miss,
                                .is_same_row = source.is_same_row || reads_own_row(member, touch, *elements)});
    // Loads of the members of one element share one run.
    const auto bytes = static_cast<double>(touch.walk ? touch.walk->size : elements->stride);
    const double share = bytes / static_cast<double>(elements->stride);
    copies_[earlier] += copies_[number] * share;
    runs_[earlier] += runs_[number] * touch.times * share;
    return nullptr;
  }

  Layout& layout_;
  std::vector<double> copies_;  // Of each member's code.
  std::vector<double> runs_;
};

bool is_dead(std::span<const Place> places, const Liveness& live) {
  return llvm::none_of(places, [&](const Place& place) { return live.is_live(place); });
}

// Takes `trial` for the group's layout, or gives the reason against it.
const char* try_layout(Group& group, Layout trial, double seconds_saved, const DeviceTraits& device) {
  Resolver resolver(trial);
  if (const char* reason = resolver.resolve()) return reason;
  if (resolver.extra_work() / device.instructions_per_second > seconds_saved + group.seconds_saved)
    return "that would cost more than it saves";
  static_cast<Layout&>(group) = std::move(trial);
  group.seconds_saved += seconds_saved;
  return nullptr;
}

double seconds_to_pass_on(const Footprint& footprint, const DeviceTraits& device) {
  return 2 * count_bytes(footprint.written) / device.bytes_per_second;
}

// A value passes from one loop over a row to the next only through memory.
void recompute_within_rows(Group& group, const Liveness& live, const DeviceTraits& device) {
  if (!group.by_rows || group.rank != 2) return;
  for (std::size_t number = group.members.size(); number-- > 0;) {
    const Member& member = group.members[number];
    const Footprint& footprint = member.piece->footprint;
    if (member.role > PartRole::flat || !is_dead(footprint.written, live)) continue;
    Layout trial = group;
    trial.members[number].role = PartRole::recomputed;
    trial.members[number].is_same_row = true;
    try_layout(group, std::move(trial), seconds_to_pass_on(footprint, device), device);
  }
}

const char* take_in(Group& consumer, const Group& producer, const Liveness& live, const DeviceTraits& device) {
  if (!is_dead(producer.footprint.written, live)) return "the result of the first is needed elsewhere too";
  if (const char* obstacle = consumer.obstacle_to_adding(producer)) return obstacle;
  Layout trial = consumer;
  for (const Member& member : llvm::reverse(producer.members))
    trial.members.insert(trial.members.begin(), {.piece = member.piece, .role = PartRole::recomputed});
  const double saved = device.launch_seconds + seconds_to_pass_on(producer.footprint, device);
  if (const char* reason = try_layout(consumer, std::move(trial), saved, device)) return reason;
  Footprint both = producer.footprint;
  both.append(consumer.footprint);
  consumer.footprint = std::move(both);
  return nullptr;
}

}  // namespace

void recompute_producers(Group& consumer, Groups& earlier, const Liveness& live, const DeviceTraits& device,
                         const Choices& choices) {
  if (!consumer.is_open() || choices.recomputing == 0) return;
  DeviceTraits weighed = device;
  weighed.instructions_per_second *= choices.recomputing;
  recompute_within_rows(consumer, live, weighed);
  for (std::size_t number = earlier.size(); number > 0 && earlier.size() - number < search_distance;) {
    const Group& producer = earlier[--number];
    if (producer.first().is_barrier) return;
    const auto is_in_the_way = [&](const Group& between) { return between.blocks(producer.footprint); };
    if (!producer.is_open() || !meet(producer.footprint.written, consumer.footprint.read) ||
        llvm::any_of(llvm::drop_begin(earlier, number + 1), is_in_the_way))
      continue;
    Piece& first = *consumer.members.front().piece;
    const char* reason = take_in(consumer, producer, live, weighed);
    if (reason == nullptr) {
      earlier.erase(earlier.begin() + static_cast<std::ptrdiff_t>(number));
    } else if (number + 1 == earlier.size() && !producer.any_kernel(&KernelSummary::reduces)) {
      first.apart += std::string(", and it is not recomputed since ") + reason;
    }
  }
}

}  // namespace gyre
