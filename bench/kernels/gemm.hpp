#pragma once

#include <span>
#include <string_view>

#include "kernels/random.hpp"
#include "problem.hpp"

namespace bench {

/// The product of two square matrices, as a triple loop.
template <class T>
struct Gemm {
  static constexpr Sizes sizes{.gpu = 2048, .cpu = 448, .small = 32};

  template <class Index>
  BENCH_HOST_DEVICE static void body(Index row, Index col, std::span<const T> a, std::span<const T> b, std::span<T> c,
                                     int n) {
    T sum = 0;
    for (Index k = 0; k < n; ++k) sum += a[(row * n) + k] * b[(k * n) + col];
    c[(row * n) + col] = sum;
  }

  static auto problem(int n) {
    const Buffer<const T> factor{.size = n * n, .fill = uniform(-1, 1)};
    return Problem(Grid<2>{n, n}, factor, factor, Buffer<T>{.size = n * n}, n);
  }
};

struct Sgemm : Gemm<float> {
  static constexpr std::string_view name = "sgemm";
  static constexpr Tolerance tolerance{.relative = 1e-5};
};

struct Dgemm : Gemm<double> {
  static constexpr std::string_view name = "dgemm";
  static constexpr Tolerance tolerance{.relative = 1e-13};
};

}  // namespace bench
