// Where a plan departs from what the optimiser and the planner would choose, because that has been timed.
#pragma once

#include <map>
#include <optional>
#include <string>

namespace gyre {

struct LaunchChoice {
  std::optional<int> block_threads{};
  std::optional<int> iterations_per_thread{};

  void serialize(auto& archive) { archive(block_threads, iterations_per_thread); }
};

/// For one graph.
struct Choices {
  bool fuses = true;
  bool merges_rows = true;
  bool puts_side_by_side = true;
  double recomputing = 1;  // Scales what it is taken to save.
  bool makes_tiles = true;
  // With either of these, sweeps go into tiles whatever the estimate.
  std::optional<std::size_t> tile_shape{};
  std::size_t tile_sweeps = 0;
  std::map<std::string, LaunchChoice> launches{};  // By the name of a task, fused or not.
  std::string outcome{};                           // For `Plan::explain`; empty until it has been tuned.

  void serialize(auto& archive) {
    archive(fuses, merges_rows, puts_side_by_side, recomputing, makes_tiles, tile_shape, tile_sweeps, launches,
            outcome);
  }
};

}  // namespace gyre
