#include "optimiser/group.hpp"

namespace gyre {
namespace {

constexpr std::size_t max_fields = 256;  // Older GPUs take 4 KiB of parameters.
constexpr double work_in_tiles = 0.25;   // What is left once a thread's iterations share their loads and addresses.

}  // namespace

const char* Layout::obstacle_to_adding(const Layout& other) const {
  std::int64_t size = 0;
  std::size_t fields = 0;
  for (const Member& member : llvm::concat<const Member>(members, other.members)) {
    size += member.piece->kernel().size;
    fields += member.piece->kernel().fields.size();
    if (member.piece->facts().fast_math != members.front().piece->facts().fast_math) return "only one has fast_math";
  }
  const bool fits =
      members.size() + other.members.size() <= max_members && size <= max_group_size && fields <= max_fields;
  return fits ? nullptr : "the kernel would be too large";
}

Group::Group(Piece& piece)
    : Layout{.members = {{.piece = &piece, .role = piece.rank == 0 ? PartRole::serial : PartRole::aligned}},
             .rank = piece.rank,
             .extents = piece.extents},
      footprint(piece.footprint) {}

double Group::seconds(const DeviceTraits& device) const {
  double work = 0;
  for (const Member& member : members) work += member.piece->work * member.piece->iterations();
  return device.seconds_for(count_bytes(footprint.read) + count_bytes(footprint.written), work * work_in_tiles);
}

std::size_t count_to_follow(const Groups& groups, const Footprint& footprint) {
  std::size_t count = groups.size();
  while (count > 0 && groups.size() - count < search_distance && !groups[count - 1].blocks(footprint)) --count;
  return count;
}

}  // namespace gyre
