// A fork or a join in a CUDA graph takes several microseconds, and a line of launches one for each. So brief kernels
// that mostly depend on each other anyway are put in one line.
#pragma once

#include "planner/graph_view.hpp"

namespace gyre {

void straighten(std::vector<Step>& steps, const GraphView& graph);

}  // namespace gyre
