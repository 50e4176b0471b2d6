#pragma once

#include <span>
#include <string_view>

#include "kernels/escape_time.hpp"
#include "problem.hpp"

namespace bench {

struct Julia {
  static constexpr std::string_view name = "julia";
  static constexpr Sizes sizes{.gpu = 4096, .cpu = 640, .small = 32};
  static constexpr Tolerance tolerance{.relative = 1e-6};
  static constexpr bool uneven = true;

  template <class Index>
  BENCH_HOST_DEVICE static void body(Index row, Index col, std::span<float> hue, std::span<float> brightness, int side,
                                     int limit) {
    const float half = 0.5F * static_cast<float>(side);
    const float real = 1.5F * (static_cast<float>(col) - half) / half;
    const float imag = (static_cast<float>(row) - half) / half;
    const int steps = escape_time(real, imag, -0.7F, 0.27015F, limit);
    hue[(row * side) + col] = static_cast<float>(steps) / static_cast<float>(limit);
    brightness[(row * side) + col] = steps < limit ? 1.0F : 0.0F;
  }

  static auto problem(int n) {
    const Buffer<float> channel{.size = n * n};
    return Problem(Grid<2>{n, n}, channel, channel, n, escape_limit);
  }
};

}  // namespace bench
