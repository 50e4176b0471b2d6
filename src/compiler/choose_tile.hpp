// Decides how many iterations one thread takes: enough along the innermost dimension for whole vector accesses, and
// several rows where they share loads.
#pragma once

#include <llvm/ADT/ArrayRef.h>

#include "compiler/summary.hpp"

namespace llvm {
class ConstantInt;
class Function;
}  // namespace llvm

namespace gyre {

/// What suits a target.
struct TileLimits {
  std::int64_t vector_bytes = 0;
  std::int64_t max_span = 0;  // The bytes of one row that a tile may step over, before accesses stop coalescing.
  std::int64_t max_instructions = 0;
  /// A CPU leaves bodies without loops to the loop vectoriser, and has no warps to run divergent loops side by side.
  bool is_cpu = false;
};

struct Tiling {
  Extents size{1, 1, 1};
  /// How far apart its iterations are along x. Above 1, that many tiles are woven together.
  std::int64_t spacing = 1;
  double work = 1;  // Roughly how many instructions one iteration executes.
  bool has_loops = false;
  bool has_divergent_loops = false;
  bool is_transposing = false;   // Some access is contiguous along y, and far apart along x.
  bool rereads_columns = false;  // A loop in it loads the same for every row.

  /// The iterations that are covered whole or not at all.
  [[nodiscard]] std::int64_t unit(std::size_t dimension) const {
    return size[dimension] * (dimension == 0 ? spacing : 1);
  }
  [[nodiscard]] std::int64_t lanes() const { return size[0] * size[1] * size[2]; }
};

/// Each of `extents` is null unless it is known.
Tiling choose_tile(llvm::Function& body, llvm::ArrayRef<llvm::ConstantInt*> extents, std::int64_t lane_budget,
                   const TileLimits& limits);

}  // namespace gyre
