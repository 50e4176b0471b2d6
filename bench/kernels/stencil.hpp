#pragma once

#include <algorithm>
#include <span>
#include <string_view>

#include "kernels/random.hpp"
#include "problem.hpp"

namespace bench {

/// A moving average that repeats the values at the ends.
struct Stencil {
  static constexpr std::string_view name = "stencil";
  static constexpr Sizes sizes{.gpu = 1 << 26, .cpu = 1 << 23, .small = 1024};
  static constexpr Tolerance tolerance{.relative = 1e-6};

  template <class Index>
  BENCH_HOST_DEVICE static void body(Index i, std::span<const float> in, std::span<float> out, int radius) {
    const Index last = static_cast<Index>(in.size()) - 1;
    float sum = 0;
    for (int offset = -radius; offset <= radius; ++offset) sum += in[std::clamp<Index>(i + offset, 0, last)];
    out[i] = sum / static_cast<float>((2 * radius) + 1);
  }

  static auto problem(int n) {
    constexpr int radius = 4;
    return Problem(Grid<1>{n}, Buffer<const float>{.size = n, .fill = uniform(-1, 1)}, Buffer<float>{.size = n},
                   radius);
  }
};

}  // namespace bench
