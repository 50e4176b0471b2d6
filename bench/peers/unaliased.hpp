// A hand-written kernel marks its pointers __restrict__, which a span cannot be. So that the peers lose nothing, they
// take each buffer's address a second time, as a restricted pointer, and rebuild the span around that.
#pragma once

#include <gyre/view.hpp>
#include <span>

#include "problem.hpp"

namespace bench {

template <class Parameter>
struct Unaliased {
  struct Address {};

  static Address address(Parameter /*value*/) { return {}; }
  BENCH_HOST_DEVICE static Parameter rebuild(Parameter value, Address /*none*/) { return value; }
};

template <class T>
struct Unaliased<std::span<T>> {
  using Address = T* __restrict__;

  static T* address(std::span<T> span) { return span.data(); }
  BENCH_HOST_DEVICE static std::span<T> rebuild(std::span<T> span, T* data) { return {data, span.size()}; }
};

template <class T>
struct Unaliased<gyre::Matrix<T>> {
  using Address = T* __restrict__;

  static T* address(gyre::Matrix<T> matrix) { return matrix.data(); }
  BENCH_HOST_DEVICE static gyre::Matrix<T> rebuild(gyre::Matrix<T> matrix, T* data) { return {data, matrix.extents()}; }
};

}  // namespace bench
