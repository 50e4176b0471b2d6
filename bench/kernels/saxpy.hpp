#pragma once

#include <span>
#include <string_view>

#include "kernels/random.hpp"
#include "problem.hpp"

namespace bench {

struct Saxpy {
  static constexpr std::string_view name = "saxpy";
  static constexpr Sizes sizes{.gpu = 1 << 26, .cpu = 1 << 25, .small = 1024};
  static constexpr Tolerance tolerance{.relative = 1e-6};

  template <class Index>
  BENCH_HOST_DEVICE static void body(Index i, std::span<const float> x, std::span<float> y, float a) {
    y[i] += a * x[i];
  }

  static auto problem(int n) {
    return Problem(Grid<1>{n}, Buffer<const float>{.size = n, .fill = uniform(-1, 1)},
                   Buffer<float>{.size = n, .fill = uniform(-1, 1)}, 1.7F);
  }
};

}  // namespace bench
