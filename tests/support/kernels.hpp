// Short names for kernels' parameters, and the kernels that many tests share.
#pragma once

#include <cstdint>
#include <gyre/gyre.hpp>
#include <span>

namespace gyre::test {

template <class T>
using In = std::span<const T>;
template <class T>
using Out = std::span<T>;
using Index = std::int64_t;

inline void saxpy(In<float> x, Out<float> y, float a) {
  for (auto i : parallel(y.size())) y[i] += a * x[i];
}

inline void fill(Out<int> y, int value) {
  for (auto i : parallel(y.size())) y[i] = value;
}

inline void increment(Out<int> y) {
  for (auto i : parallel(y.size())) ++y[i];
}

inline void twice(In<int> x, Out<int> y) {
  for (auto i : parallel(y.size())) y[i] = 2 * x[i];
}

inline void transpose(Matrix<const int> in, Matrix<int> out) {
  for (auto row : parallel(out.rows()))
    for (auto col : parallel(out.cols())) out(row, col) = in(col, row);
}

}  // namespace gyre::test
