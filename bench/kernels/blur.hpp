#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>

#include "kernels/random.hpp"
#include "problem.hpp"

namespace bench {

/// Filters one byte channel of an image, repeating the pixels at the edges.
struct Blur {
  static constexpr std::string_view name = "blur";
  static constexpr Sizes sizes{.gpu = 4096, .cpu = 320, .small = 16};
  // A sum may lie within one rounding of a whole number.
  static constexpr Tolerance tolerance{.absolute = 1};

  template <class Index>
  BENCH_HOST_DEVICE static void body(Index row, Index col, std::span<const std::uint8_t> in,
                                     std::span<const float> filter, std::span<std::uint8_t> out, int height, int width,
                                     int filter_size) {
    float sum = 0;
    for (int i = 0; i < filter_size; ++i) {
      for (int j = 0; j < filter_size; ++j) {
        const auto y = std::clamp<Index>(row + i - (filter_size / 2), 0, height - 1);
        const auto x = std::clamp<Index>(col + j - (filter_size / 2), 0, width - 1);
        sum += filter[(i * filter_size) + j] * static_cast<float>(in[(y * width) + x]);
      }
    }
    out[(row * width) + col] = static_cast<std::uint8_t>(std::min(sum, 255.0F));
  }

  static auto problem(int n) {
    constexpr int filter_size = 31;
    constexpr int taps = filter_size * filter_size;
    return Problem(Grid<2>{n, n}, Buffer<const std::uint8_t>{.size = n * n, .fill = uniform(0, 255)},
                   Buffer<const float>{.size = taps, .fill = uniform(0, 2.0F / taps)},
                   Buffer<std::uint8_t>{.size = n * n}, n, n, filter_size);
  }
};

}  // namespace bench
