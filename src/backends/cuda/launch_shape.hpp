// How a kernel's iterations are spread over blocks and threads.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "compiler/summary.hpp"

namespace gyre::cuda {

inline constexpr Extents max_grid{(std::int64_t{1} << 31) - 1, 65535, 65535};

/// What the compiler decided for a kernel.
struct ThreadLayout {
  std::uint32_t rank = 0;
  Extents tile{1, 1, 1};
  std::int64_t block_threads = 1;  // At most.
  std::int64_t block_width = 1;    // At most, unless the block has no rows to fill.
  std::optional<Extents> group{};  // The threads of a `Grid`'s group, whose extents count blocks.
  std::int64_t team = 1;           // Threads in a row that share each iteration.
  bool reduces = false;            // Or has bins. Then it strides, so that there are few partial results.
  std::int64_t batch = 1;          // Tiles along x that a striding thread should have at least.
  bool is_chosen = false;          // By the user, so that blocks do not shrink.

  void serialize(auto& archive) {
    archive(rank, tile, block_threads, block_width, group, team, reduces, batch, is_chosen);
  }
};

struct LaunchShape {
  Extents grid{1, 1, 1};
  Extents block{1, 1, 1};
};

/// Where the grid does not cover the extents, or they are not known, the kernel must stride over them.
LaunchShape choose_shape(const ThreadLayout& layout, const std::optional<Extents>& extents, int multiprocessors);

}  // namespace gyre::cuda
