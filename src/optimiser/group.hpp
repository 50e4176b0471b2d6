// Pieces that are to run as one kernel. The optimiser's passes turn one list of groups into a shorter one.
#pragma once

#include <llvm/ADT/STLExtras.h>

#include "compiler/fusion/recipe.hpp"
#include "optimiser/choices.hpp"
#include "optimiser/piece.hpp"

namespace gyre {

/// How far back a pass looks for a group to join, which keeps its time linear.
inline constexpr std::size_t search_distance = 16;
inline constexpr std::size_t max_members = 32;
inline constexpr std::int64_t max_group_size = 3000;  // In instructions.

/// A buffer as a grid of elements, in the terms of a plan. See `Cells`.
struct Elements {
  Place buffer{};
  std::int64_t first = 0;  // From the start of the region.
  std::int64_t stride = 0;
  std::int64_t pitch = 0;
  std::int64_t height = 0;

  bool operator==(const Elements&) const = default;
};

struct Member {
  Piece* piece = nullptr;
  PartRole role = PartRole::aligned;
  Extents origin{};
  bool starts_loop = false;
  bool is_same_row = false;  // It is recomputed, and only in the row that it would have run in.
  std::vector<Redirect> redirects{};
  std::array<std::int64_t, 4> spoilt{};
};

struct Layout {
  std::vector<Member> members{};
  std::uint32_t rank = 0;
  Extents extents{1, 1, 1};
  bool by_rows = false;
  bool is_side_by_side = false;
  std::vector<Elements> cells{};
  std::optional<TileShape> tile{};

  [[nodiscard]] bool has(PartRole role) const {
    return llvm::any_of(members, [&](const Member& member) { return member.role == role; });
  }
  [[nodiscard]] bool any_kernel(bool KernelSummary::* property) const {
    return llvm::any_of(members, [&](const Member& member) { return member.piece->kernel().*property; });
  }
  /// Whether its members and those of `other` are few and small enough for one kernel, and compiled alike.
  [[nodiscard]] const char* obstacle_to_adding(const Layout& other) const;
};

struct Group : Layout {
  explicit Group(Piece& piece);

  Footprint footprint;
  std::vector<Place> dead{};           // What it writes that nothing reads afterwards.
  double seconds_saved = 0;            // By what is recomputed, before the cost of that.
  std::vector<const Piece*> folded{};  // A call and the maps around it, for which its one member stands.

  [[nodiscard]] const Piece& first() const { return *members.front().piece; }
  /// Whether a pass may add to it.
  [[nodiscard]] bool is_open() const { return first().obstacle == nullptr && !tile; }
  /// Whether it must keep its place before or after something with this footprint.
  [[nodiscard]] bool blocks(const Footprint& other) const { return first().is_barrier || footprint.conflicts(other); }
  /// An estimate, for a launch of its own.
  [[nodiscard]] double seconds(const DeviceTraits& device) const;
};

using Groups = std::vector<Group>;

/// How many of them something with this footprint must stay behind. Those beyond `search_distance` count.
std::size_t count_to_follow(const Groups& groups, const Footprint& footprint);

}  // namespace gyre
