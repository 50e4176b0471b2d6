#include "optimiser/explain_groups.hpp"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/StringExtras.h>

#include "support/text.hpp"

namespace gyre {
namespace {

std::string names_of(const Group& group, llvm::function_ref<bool(const Member&)> wanted) {
  llvm::SetVector<llvm::StringRef> names;
  for (const Member& member : llvm::make_filter_range(group.members, wanted)) names.insert(member.piece->name());
  return "\"" + llvm::join(names, "\", \"") + "\"";
}

std::string describe(const Group& group) {
  const auto is_recomputed = [](const Member& member) { return member.role == PartRole::recomputed; };
  std::string how = group.by_rows ? "row by row" : (group.rank == 0 ? "on one thread" : "in one loop");
  if (group.is_side_by_side) how = "side by side";
  if (group.tile) {
    how = text("{0} sweeps in tiles of {1}{2}", group.members.size(),
               group.rank == 2 ? text("{0} x ", group.tile->size[1]) : "", group.tile->size[0]);
  }
  if (group.has(PartRole::recomputed)) how += ", recomputing " + names_of(group, is_recomputed);
  return text("fused {0}: {1}", names_of(group, [](const Member& /*member*/) { return true; }), how);
}

}  // namespace

void explain_groups(const std::deque<Piece>& pieces, const Groups& groups, Notes& notes) {
  llvm::DenseMap<const Piece*, const Group*> group_of;
  for (const Group& group : groups) {
    for (const Member& member : group.members) group_of[member.piece] = &group;
    for (const Piece* piece : group.folded) group_of[piece] = &group;
  }
  const Piece* before = nullptr;
  for (const Piece& piece : pieces) {
    const Group& group = *group_of.lookup(&piece);
    if (before != nullptr && group_of.lookup(before) != &group) {
      const bool ends_tile = group.tile && group_of.lookup(before)->tile;
      notes.insert(text(R"(not fused "{0}" and "{1}": {2})", before->name(), piece.name(),
                        ends_tile ? "more sweeps in a tile would be slower" : piece.apart));
    }
    if (group.members.size() > 1 && &group.first() == &piece) notes.insert(describe(group));
    before = &piece;
  }
}

}  // namespace gyre
