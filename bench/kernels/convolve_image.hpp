#pragma once

#include <gyre/view.hpp>
#include <string_view>

#include "kernels/random.hpp"
#include "problem.hpp"

namespace bench {

/// A 2-D convolution through views, which carry the sizes. There are zeros beyond the edges.
struct ConvolveImage {
  static constexpr std::string_view name = "convolve_image";
  static constexpr Sizes sizes{.gpu = 8192, .cpu = 2048, .small = 32};
  static constexpr Tolerance tolerance{.relative = 2e-6};

  template <class Index>
  BENCH_HOST_DEVICE static void body(Index row, Index col, gyre::Matrix<const float> in,
                                     gyre::Matrix<const float> filter, gyre::Matrix<float> out) {
    const auto height = static_cast<Index>(in.rows());
    const auto width = static_cast<Index>(in.cols());
    const auto filter_size = static_cast<Index>(filter.rows());
    float sum = 0;
    for (Index i = 0; i < filter_size; ++i) {
      for (Index j = 0; j < filter_size; ++j) {
        const Index y = row + i - (filter_size / 2);
        const Index x = col + j - (filter_size / 2);
        if (y >= 0 && y < height && x >= 0 && x < width) sum += filter(i, j) * in(y, x);
      }
    }
    out(row, col) = sum;
  }

  static auto problem(int n) {
    constexpr int filter_size = 5;
    return Problem(Grid<2>{n, n}, Square<const float>{.side = n, .fill = uniform(-1, 1)},
                   Square<const float>{.side = filter_size, .fill = uniform(-1, 1)}, Square<float>{.side = n});
  }
};

}  // namespace bench
