// Cuts tasks into batches of iterations. A stage is a run of tasks that each batch goes through before the next starts.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include <string>
#include <vector>

#include "planner/graph_view.hpp"

namespace gyre {

/// How a task's one launch is cut.
struct Cut {
  std::uint32_t dimension = 0;
  std::int64_t unit = 1;
};

struct Portion {
  std::uint32_t task = 0;
  Cut cut{};
  Launch launch{};
  Footprint footprint{};
};

struct Stage {
  std::uint32_t first = 0;
  std::uint32_t end = 0;
  /// The pieces of each. Without any, the stage is one whole task, or one repeat.
  std::vector<std::vector<Portion>> batches{};
};

/// By region, all that some pieces touch.
using Hulls = llvm::SmallDenseMap<std::uint32_t, Place, 8>;
Hulls find_hulls(const std::vector<Portion>& pieces);

/// Why the task cannot be cut; null if it can.
const char* obstacle_to_cutting(const GraphView& graph, std::uint32_t task);

std::vector<Stage> whole_stages(const GraphView& graph);

/// Cuts the tasks that are `wanted`, and can be, into at most so many batches.
std::vector<Stage> cut_stages(const GraphView& graph, std::int64_t batches,
                              llvm::function_ref<bool(std::uint32_t task)> wanted,
                              llvm::function_ref<bool(std::uint32_t region)> has_windows = {});

/// Cuts where that lets copies overlap each other and kernels.
std::vector<Stage> overlapping_stages(const GraphView& graph);

/// `Options::batch_bytes`, or Gyre's choice.
std::uint64_t batch_bytes(const Options& options);

}  // namespace gyre
