// The formulas that Gyre's steps and nvcc's kernels share. `Index` is Gyre's std::int64_t or nvcc's faster int.
#pragma once

#include <algorithm>
#include <cmath>
#include <gyre/view.hpp>

#include "problem.hpp"

namespace bench::pipelines {

using Input = gyre::Matrix<const float>;
using Output = gyre::Matrix<float>;

BENCH_HOST_DEVICE inline float gelu_of(float x) {
  return 0.5F * x * (1 + std::tanh(0.7978845608F * (x + (0.044715F * x * x * x))));
}

template <class Index>
BENCH_HOST_DEVICE float at(Input u, Index row, Index col) {
  return u.data()[(row * static_cast<Index>(u.cols())) + col];
}

/// The mean of the four neighbours, and 0 on the border.
template <class Index>
BENCH_HOST_DEVICE float relaxed(Input u, Index row, Index col) {
  if (row == 0 || col == 0 || row == u.rows() - 1 || col == u.cols() - 1) return 0;
  return 0.25F * (at(u, row - 1, col) + at(u, row + 1, col) + at(u, row, col - 1) + at(u, row, col + 1));
}

/// With zeros outside.
template <class Index>
BENCH_HOST_DEVICE float laplacian_at(Input u, Index row, Index col) {
  float sum = 4 * at(u, row, col);
  if (row > 0) sum -= at(u, row - 1, col);
  if (row < u.rows() - 1) sum -= at(u, row + 1, col);
  if (col > 0) sum -= at(u, row, col - 1);
  if (col < u.cols() - 1) sum -= at(u, row, col + 1);
  return sum;
}

BENCH_HOST_DEVICE inline float luminance(float red, float green, float blue) {
  return (0.299F * red) + (0.587F * green) + (0.114F * blue);
}

/// Repeats the pixels at the edges.
template <class Index>
BENCH_HOST_DEVICE float pixel(Input image, Index row, Index col) {
  return at(image, std::clamp<Index>(row, 0, image.rows() - 1), std::clamp<Index>(col, 0, image.cols() - 1));
}

template <class Index>
BENCH_HOST_DEVICE float sobel_x_at(Input image, Index row, Index col) {
  const auto across = [&](Index y) { return pixel(image, y, col + 1) - pixel(image, y, col - 1); };
  return (across(row - 1) + (2 * across(row)) + across(row + 1)) * 0.125F;
}

template <class Index>
BENCH_HOST_DEVICE float sobel_y_at(Input image, Index row, Index col) {
  const auto down = [&](Index x) { return pixel(image, row + 1, x) - pixel(image, row - 1, x); };
  return (down(col - 1) + (2 * down(col)) + down(col + 1)) * 0.125F;
}

template <class Index>
BENCH_HOST_DEVICE float box_at(Input image, Index row, Index col) {
  float sum = 0;
  for (int y = -1; y <= 1; ++y)
    for (int x = -1; x <= 1; ++x) sum += pixel(image, row + y, col + x);
  return sum;
}

BENCH_HOST_DEVICE inline float cornerness(float xx, float yy, float xy) {
  return (xx * yy) - (xy * xy) - (0.04F * (xx + yy) * (xx + yy));
}

/// AdamW at its tenth step, with the gradient's norm clipped to 1.
struct Adam {
  BENCH_HOST_DEVICE static float clip(float squares) { return std::min(1.0F, 1 / (std::sqrt(squares) + 1e-6F)); }
  BENCH_HOST_DEVICE static float mean(float old, float gradient) { return (0.9F * old) + (0.1F * gradient); }
  BENCH_HOST_DEVICE static float variance(float old, float gradient) {
    return (0.999F * old) + (0.001F * gradient * gradient);
  }
  BENCH_HOST_DEVICE static float weight(float old, float mean, float variance) {
    constexpr float rate = 1e-3F;
    constexpr float decay = 0.01F;
    constexpr float mean_bias = 0.65132156F;      // 1 - 0.9^10
    constexpr float variance_bias = 0.00995512F;  // 1 - 0.999^10
    return (old * (1 - (rate * decay))) - (rate / mean_bias * mean / (std::sqrt(variance / variance_bias) + 1e-8F));
  }
};

BENCH_HOST_DEVICE inline float square(float x) { return x * x; }

BENCH_HOST_DEVICE inline float inverse_deviation(float variance) { return 1 / std::sqrt(variance + 1e-5F); }

BENCH_HOST_DEVICE inline float squared_distance(const float* a, const float* b, int width) {
  float sum = 0;
  for (int d = 0; d < width; ++d) sum += square(a[d] - b[d]);
  return sum;
}

}  // namespace bench::pipelines
