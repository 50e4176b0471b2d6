#include "planner/find_bins.hpp"

#include <llvm/ADT/STLExtras.h>

namespace gyre {
namespace {

constexpr std::uint64_t max_bytes = 32 << 10;

}  // namespace

std::vector<Bins> find_bins(const BoundTask& task, std::uint32_t kernel, std::span<const std::uint32_t> atomic_updates,
                            const Extents& extents, const DeviceTraits& device) {
  const TaskSummary& summary = *task.summary;
  // All threads must reach the barrier before the copies are added up.
  if (device.shares_host_memory || task.record->grid || task.checked || summary.kernels_may_fail) return {};
  const double iterations = count_iterations(extents);
  std::vector<Bins> found;
  std::uint64_t total = 0;
  for (const auto [buffer, place] : llvm::enumerate(llvm::drop_end(task.buffers))) {
    // Each multiprocessor has a few copies to clear and to add up.
    if (total + place.bytes > max_bytes || iterations < static_cast<double>(device.threads_to_fill) ||
        iterations < static_cast<double>(place.bytes * device.processors))
      continue;
    bool is_updated = false;
    bool is_shared = llvm::is_contained(summary.kernels[kernel].indirect_buffers, buffer);
    for (const auto [number, access] : llvm::enumerate(summary.accesses)) {
      const auto is_here = [&](std::uint32_t other) { return task.buffers[other].meets(place); };
      if (access.kernel.value_or(kernel) != kernel || llvm::none_of(access.buffers, is_here)) continue;
      const bool is_atomic = access.kind == AccessKind::atomic || llvm::is_contained(atomic_updates, number);
      (is_atomic && access.kernel && access.buffers.size() == 1 && access.buffers[0] == buffer ? is_updated
                                                                                               : is_shared) = true;
    }
    if (!is_updated || is_shared) continue;
    found.push_back({.buffer = static_cast<std::uint32_t>(buffer), .bytes = place.bytes});
    total += place.bytes;
  }
  return found;
}

}  // namespace gyre
