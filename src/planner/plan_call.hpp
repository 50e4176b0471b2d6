// Plans a library task, from what its call says about each tensor.
#pragma once

#include <gyre/library.hpp>

#include "planner/plan_task.hpp"

namespace gyre {

/// The call with the alignment that each tensor has, and which are the same. Throws a `Refusal` for any other overlap
/// with one that is written. `alignment_of` gives the alignment of each region's start on the device.
Call place_call(const LibraryCall& call, std::span<const Place> buffers,
                llvm::function_ref<std::uint64_t(std::uint32_t region)> alignment_of);

/// One for each tensor.
std::vector<Place> places_of(const LibraryCall& call, std::span<const Place> buffers);

/// Whether it writes anything.
bool has_effect(const Call& call);

/// The task's scratch is its workspace.
PlannedTask plan_call(const BoundTask& task, const std::string& provider);

}  // namespace gyre
