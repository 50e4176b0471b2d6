// Offers providers a call with a map folded in, and takes it only if it is as right and faster.
#pragma once

#include "optimiser/libraries/fold_into_calls.hpp"
#include "runtime/planned_graph.hpp"

namespace gyre {

/// Null if the graph has no device.
std::unique_ptr<FoldServer> make_fold_server(const GraphSnapshot& graph, std::span<const Region> regions);

}  // namespace gyre
