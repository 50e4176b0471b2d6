#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "kernels/escape_time.hpp"
#include "problem.hpp"

namespace bench {

struct Mandelbrot {
  static constexpr std::string_view name = "mandelbrot";
  static constexpr Sizes sizes{.gpu = 4096, .cpu = 384, .small = 32};
  // Near the boundary, one rounding in a pixel's coordinates changes its orbit.
  static constexpr Tolerance tolerance{.outliers = 0.01};
  static constexpr bool uneven = true;

  template <class Index>
  BENCH_HOST_DEVICE static void body(Index row, Index col, std::span<std::int16_t> shades, int side, int limit) {
    const float spacing = 2 / static_cast<float>(side);
    const float real = (static_cast<float>(col) * spacing) - 1.5F;
    const float imag = (static_cast<float>(row) * spacing) - 1;
    shades[(row * side) + col] = static_cast<std::int16_t>(escape_time(0, 0, real, imag, limit) * 255 / limit);
  }

  static auto problem(int n) { return Problem(Grid<2>{n, n}, Buffer<std::int16_t>{.size = n * n}, n, escape_limit); }
};

}  // namespace bench
