// The epilogue of every kernel, for nvcc. CUTLASS's own fix the result's type, layout and alignment, the bias and the
// activation when they are compiled. This one reads the sums from shared memory in a loop, and decides as it runs.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <numbers>

#include "cutlass/kernels.hpp"

namespace gyre::providers {

template <class T, int Width>
struct alignas(sizeof(T) * Width) Vector {
  T values[Width];
};

/// In one instruction, which the compiler splits if it sees the elements.
template <class T, int Width>
__device__ __forceinline__ void store(T* to, const Vector<T, Width>& vector) {
  using Whole = std::conditional_t<Width == 1, T, std::conditional_t<sizeof(vector) == 8, uint2, uint4>>;
  static_assert(sizeof(Whole) == sizeof(vector));
  *reinterpret_cast<Whole*>(to) = reinterpret_cast<const Whole&>(vector);
}

/// Calls `use` with `data` as a pointer to that type of result.
template <class Sum>
__device__ __forceinline__ void with_results(Type type, const void* data, const auto& use) {
  void* address = const_cast<void*>(data);
  if constexpr (std::is_same_v<Sum, float>) {
    if (type == Type::f16) return use(static_cast<__half*>(address));
    if (type == Type::bf16) return use(static_cast<__nv_bfloat16*>(address));
  }
  use(static_cast<Sum*>(address));
}

template <int Count>
__device__ __forceinline__ void unrolled(const auto& body) {
#pragma unroll
  for (int i = 0; i < Count; ++i) body(i);
}

/// `sigmoid(-x * ln 2)`. The library's functions spend more on subnormal numbers than on the rest.
__device__ __forceinline__ float gate(float x) {
  asm("ex2.approx.ftz.f32 %0, %0; add.f32 %0, %0, 1.0; rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
__device__ __forceinline__ double gate(double x) { return 1 / (1 + exp2(x)); }

template <class Sum, int Count>
__device__ __forceinline__ void activate(Activation activation, Sum (&values)[Count]) {
  const auto apply = [&](const auto& function) { unrolled<Count>([&](int i) { values[i] = function(values[i]); }); };
  if (activation == Activation::none) return;
  if (activation == Activation::relu) return apply([](Sum x) { return x < 0 ? 0 : x; });
  if (activation == Activation::tanh) return apply([](Sum x) { return tanh(x); });
  if (activation == Activation::hard_swish)
    return apply([](Sum x) { return x * fmin(fmax((x * Sum(1.0 / 6)) + Sum(0.5), Sum(0)), Sum(1)); });
  constexpr auto to_gate = static_cast<Sum>(-std::numbers::log2e);
  if (activation == Activation::gelu) {
    // (1 + tanh(y)) / 2 is sigmoid(2 * y).
    constexpr Sum linear = to_gate * Sum(2 * 0.7978845608028654);
    return apply([](Sum x) { return x * gate(x * (linear + (linear * Sum(0.044715) * (x * x)))); });
  }
  apply([&](Sum x) { return (activation == Activation::silu ? x : 1) * gate(x * to_gate); });
}

/// A part of one matrix of c.
struct Corner {
  int batch;
  int row;
  int col;
};

/// A thread takes `Width` columns of up to `Most` rows at a time, so that their latencies overlap.
template <int Rows, int Cols, int Pitch, int Threads, int Width, int Most, class Sum>
__device__ __forceinline__ void finish_by(const Epilogue& epilogue, const Sum* sums, Corner corner, int thread) {
  constexpr int across = std::min(Threads, Cols / Width);
  constexpr int down = Threads / across;
  constexpr int depth = std::min(Most, Rows / down);
  static_assert(Threads % across == 0 && Rows % (down * depth) == 0);
  const Strided& c = epilogue.c;
  const auto alpha = static_cast<Sum>(epilogue.alpha);
  const auto beta = static_cast<Sum>(epilogue.beta);
  const int rows = min(Rows, c.rows - corner.row);
  const int cols = min(Cols, c.cols - corner.col);
#pragma unroll 1
  for (int col = thread % across * Width; col < cols; col += across * Width) {
    Sum bias[Width] = {};
    if (epilogue.bias != nullptr && !epilogue.has_bias_for_rows) {
      with_results<Sum>(c.type, epilogue.bias, [&](const auto* all) {
        unrolled<Width>([&](int i) { bias[i] = static_cast<Sum>(all[corner.col + col + i]); });
      });
    }
#pragma unroll 1
    for (int row = thread / across * depth; row < rows; row += down * depth) {
      Sum values[depth * Width];
      unrolled<depth>([&](int line) {
        const auto read = *reinterpret_cast<const Vector<Sum, Width>*>(sums + ((row + line) * Pitch) + col);
        unrolled<Width>([&](int i) { values[(line * Width) + i] = (alpha * read.values[i]) + bias[i]; });
      });
      // Reads repeat the last row rather than branch, so that all are in flight at once.
      const auto clamped = [&](int line) { return min(line, rows - 1 - row); };
      const std::int64_t first = c.at(corner.batch, corner.row + row, corner.col + col);
      if (epilogue.has_bias_for_rows) {
        with_results<Sum>(c.type, epilogue.bias, [&](const auto* all) {
          unrolled<depth * Width>(
              [&](int i) { values[i] += static_cast<Sum>(all[corner.row + row + clamped(i / Width)]); });
        });
      }
      if (beta != 0) {
        with_results<Sum>(c.type, c.data, [&]<class T>(const T* all) {
          unrolled<depth>([&](int line) {
            const auto old = *reinterpret_cast<const Vector<T, Width>*>(all + first + (clamped(line) * c.row_stride));
            unrolled<Width>([&](int i) { values[(line * Width) + i] += beta * static_cast<Sum>(old.values[i]); });
          });
        });
      }
      activate(epilogue.activation, values);
      with_results<Sum>(c.type, c.data, [&]<class T>(T* to) {
        to += first;
        unrolled<depth>([&](int line) {
          Vector<T, Width> result;
          unrolled<Width>([&](int i) { result.values[i] = static_cast<T>(values[(line * Width) + i]); });
          if (row + line < rows) store(to, result);
          to += c.row_stride;
        });
      });
    }
  }
}

/// `Threads` threads apply the epilogue to a row-major tile of sums, as far as it lies within c.
template <int Rows, int Cols, int Pitch, int Threads, int Most, class Sum>
__device__ __forceinline__ void finish(const Epilogue& epilogue, const Sum* sums, Corner corner, int thread) {
  // The activations of doubles are long, and their products slow enough to hide a plain loop.
  constexpr bool is_float = std::is_same_v<Sum, float>;
  if constexpr (is_float) {
    if (epilogue.has_vectors)
      return finish_by<Rows, Cols, Pitch, Threads, result_vector, Most>(epilogue, sums, corner, thread);
  }
  finish_by<Rows, Cols, Pitch, Threads, 1, is_float ? Most : 1>(epilogue, sums, corner, thread);
}

}  // namespace gyre::providers
