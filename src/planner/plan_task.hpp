// Plans one task on its own: its steps, what it touches, and what its kernels may rely on.
#pragma once

#include "planner/bound_task.hpp"
#include "planner/footprint.hpp"
#include "planner/program.hpp"

namespace gyre {

/// What the planner needs to know about a device.
struct DeviceTraits {
  bool shares_host_memory = false;
  std::int64_t threads_to_fill = 1;
  std::int64_t max_lanes = 1;
  /// The extents that one launch can cover with a thread for each iteration. Zero if the back end has no such limit.
  Extents max_grid{};
  bool wants_alignment = false;
  bool emulates = true;  // It runs the C++ of some operation that another device has an instruction for.
  Extents max_groups{};
  std::int64_t max_shared_bytes = 0;
  std::int64_t max_cluster = 1;
  bool overlaps_launches = false;

  // For weighing one way of running tasks against another. Only their ratios matter.
  std::int64_t processors = 1;
  double launch_seconds = 0;
  double bytes_per_second = 1;
  double cache_bytes = 0;
  double cache_speed_up = 1;
  double instructions_per_second = 1;

  /// Of one launch.
  [[nodiscard]] double seconds_for(double bytes, double instructions) const {
    const double bandwidth = bytes_per_second * (bytes <= cache_bytes ? cache_speed_up : 1);
    return launch_seconds + std::max(bytes / bandwidth, instructions / instructions_per_second);
  }
};

struct PlannedTask {
  std::vector<Step> steps;  // In order, with nothing but their actions.
  std::vector<std::optional<KernelFacts>> kernels;
  Footprint footprint;
  Footprint early{};                     // See `Step::early`.
  std::int64_t serial_iterations = 0;    // Of its longest loop on one thread.
  std::vector<std::uint32_t> to_open{};  // See `TaskSignature::opened`.
};

/// Throws a `Refusal` for a proven overrun or dependence.
PlannedTask plan_task(const BoundTask& task, const DeviceTraits& device);

}  // namespace gyre
