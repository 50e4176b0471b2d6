#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "kernels/random.hpp"
#include "problem.hpp"

namespace bench {

/// Marks the random points of the unit square that fall within the unit circle. Their share tends to pi / 4.
struct MonteCarlo {
  static constexpr std::string_view name = "monte_carlo";
  static constexpr Sizes sizes{.gpu = 1 << 26, .cpu = 1 << 25, .small = 1024};
  // A point may lie within one rounding of the circle.
  static constexpr Tolerance tolerance{.outliers = 1e-6};

  template <class Index>
  BENCH_HOST_DEVICE static void body(Index i, std::span<float> hits, std::uint32_t seed) {
    const std::uint32_t draw = seed + (2 * static_cast<std::uint32_t>(i));
    const float x = unit_interval(scramble(draw));
    const float y = unit_interval(scramble(draw + 1));
    hits[i] = (x * x) + (y * y) <= 1 ? 1.0F : 0.0F;
  }

  static auto problem(int n) {
    constexpr std::uint32_t seed = 12345;
    return Problem(Grid<1>{n}, Buffer<float>{.size = n}, seed);
  }
};

}  // namespace bench
