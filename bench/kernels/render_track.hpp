#pragma once

#include <span>
#include <string_view>

#include "kernels/random.hpp"
#include "kernels/vectors.hpp"
#include "problem.hpp"

namespace bench {

/// Colours each pixel by the outcome of tracking it from one camera frame to the next, which its `z` holds.
struct RenderTrack {
  static constexpr std::string_view name = "render_track";
  static constexpr Sizes sizes{.gpu = 8192, .cpu = 2048, .small = 32};
  static constexpr Tolerance tolerance{};

  BENCH_HOST_DEVICE static Rgb colour(int outcome) {
    switch (outcome) {
      case 1: return {.red = 128, .green = 128, .blue = 128};
      case -1: return {.red = 0, .green = 0, .blue = 0};
      case -2: return {.red = 255, .green = 0, .blue = 0};
      case -3: return {.red = 0, .green = 255, .blue = 0};
      case -4: return {.red = 0, .green = 0, .blue = 255};
      case -5: return {.red = 255, .green = 255, .blue = 0};
      default: return {.red = 255, .green = 128, .blue = 128};
    }
  }

  template <class Index>
  BENCH_HOST_DEVICE static void body(Index row, Index col, std::span<const Float3> track, std::span<Rgb> image,
                                     int width) {
    const Index pixel = (row * width) + col;
    image[pixel] = colour(static_cast<int>(track[pixel].z));
  }

  static auto problem(int n) {
    return Problem(Grid<2>{n, n}, Buffer<const Float3>{.size = n * n, .fill = uniform(-6, 2)},
                   Buffer<Rgb>{.size = n * n}, n);
  }
};

}  // namespace bench
