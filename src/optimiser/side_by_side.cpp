#include "optimiser/side_by_side.hpp"

#include <llvm/Support/MathExtras.h>

namespace gyre {
namespace {

constexpr std::int64_t warp_size = 32;

// A launch takes about as long as the whole of it, so that nothing has to wait much longer for it.
bool is_brief(const Group& group, const DeviceTraits& device) {
  return group.is_open() && group.rank == 1 && group.cells.empty() && !group.any_kernel(&KernelSummary::reduces) &&
         !group.any_kernel(&KernelSummary::has_loops) &&
         (group.is_side_by_side || group.extents[0] <= device.threads_to_fill);
}

void append(Group& group, const Group& other) {
  const auto start = static_cast<std::int64_t>(llvm::alignTo(group.extents[0], warp_size));
  for (const Member& member : other.members) group.members.emplace_back(member).origin[0] += start;
  group.extents[0] = start + other.extents[0];
  group.is_side_by_side = true;
  group.footprint.append(other.footprint);
  llvm::append_range(group.dead, other.dead);
}

}  // namespace

Groups put_side_by_side(Groups groups, const DeviceTraits& device) {
  if (device.shares_host_memory) return groups;
  Groups result;
  std::vector<std::size_t> ready_after;  // By group, how many of the result it has to wait for.
  for (Group& group : groups) {
    const std::size_t after = count_to_follow(result, group.footprint);
    const bool has_seen_all = after == 0 || result.size() - after < search_distance;
    std::size_t host = is_brief(group, device) ? after : result.size();
    // Only with one that is ready at the same time, so that neither is held back.
    while (host < result.size() && ((has_seen_all && ready_after[host] != after) || !is_brief(result[host], device) ||
                                    result[host].obstacle_to_adding(group) != nullptr))
      ++host;
    if (host < result.size()) {
      append(result[host], group);
    } else {
      result.push_back(std::move(group));
      ready_after.push_back(after);
    }
  }
  return result;
}

}  // namespace gyre
