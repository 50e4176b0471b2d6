#pragma once

#include <span>
#include <string_view>

#include "kernels/random.hpp"
#include "problem.hpp"

namespace bench {

/// A 2-D convolution over flat arrays, with zeros beyond the edges.
struct ConvolveArray {
  static constexpr std::string_view name = "convolve_array";
  static constexpr Sizes sizes{.gpu = 8192, .cpu = 2048, .small = 32};
  static constexpr Tolerance tolerance{.relative = 2e-6};

  template <class Index>
  BENCH_HOST_DEVICE static void body(Index row, Index col, std::span<const float> in, std::span<const float> filter,
                                     std::span<float> out, int height, int width, int filter_size) {
    float sum = 0;
    for (int i = 0; i < filter_size; ++i) {
      for (int j = 0; j < filter_size; ++j) {
        const Index y = row + i - (filter_size / 2);
        const Index x = col + j - (filter_size / 2);
        if (y >= 0 && y < height && x >= 0 && x < width) sum += filter[(i * filter_size) + j] * in[(y * width) + x];
      }
    }
    out[(row * width) + col] = sum;
  }

  static auto problem(int n) {
    constexpr int filter_size = 5;
    return Problem(Grid<2>{n, n}, Buffer<const float>{.size = n * n, .fill = uniform(-1, 1)},
                   Buffer<const float>{.size = filter_size * filter_size, .fill = uniform(-1, 1)},
                   Buffer<float>{.size = n * n}, n, n, filter_size);
  }
};

}  // namespace bench
