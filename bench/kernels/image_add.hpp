#pragma once

#include <span>
#include <string_view>

#include "kernels/random.hpp"
#include "kernels/vectors.hpp"
#include "problem.hpp"

namespace bench {

struct ImageAdd {
  static constexpr std::string_view name = "image_add";
  static constexpr Sizes sizes{.gpu = 4096, .cpu = 2048, .small = 32};
  static constexpr Tolerance tolerance{};

  template <class Index>
  BENCH_HOST_DEVICE static void body(Index row, Index col, std::span<const Float4> first,
                                     std::span<const Float4> second, std::span<Float4> sum, int width) {
    const Index pixel = (row * width) + col;
    const Float4 a = first[pixel];
    const Float4 b = second[pixel];
    sum[pixel] = {.x = a.x + b.x, .y = a.y + b.y, .z = a.z + b.z, .w = a.w + b.w};
  }

  static auto problem(int n) {
    const Buffer<const Float4> image{.size = n * n, .fill = uniform(0, 1)};
    return Problem(Grid<2>{n, n}, image, image, Buffer<Float4>{.size = n * n}, n);
  }
};

}  // namespace bench
