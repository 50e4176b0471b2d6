// Takes one task from its record to its steps: finds its analysed code, and plans it for its sizes.
#pragma once

#include "optimiser/write_recipe.hpp"
#include "runtime/planned_graph.hpp"

namespace gyre {

TaskPlan prepare_task(const GraphSnapshot& graph, const Placement& placement, std::span<const RegionModes> modes,
                      std::uint32_t number);

/// `scratch` is the number of a region for it.
TaskPlan prepare_fusion(const GraphSnapshot& graph, Fusion fusion, std::uint32_t scratch);

/// Whether Gyre chooses its launch shape, which `reshape` then overrides.
bool takes_launch_choice(const BoundTask& task);
void reshape(const GraphSnapshot& graph, TaskPlan& plan, const LaunchChoice& choice);

}  // namespace gyre
