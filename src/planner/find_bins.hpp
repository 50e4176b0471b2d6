#pragma once

#include "planner/plan_task.hpp"

namespace gyre {

/// Those that are worth a copy for each group of threads, given how many iterations the kernel has.
std::vector<Bins> find_bins(const BoundTask& task, std::uint32_t kernel, std::span<const std::uint32_t> atomic_updates,
                            const Extents& extents, const DeviceTraits& device);

}  // namespace gyre
