// The CUDA peer's library calls, on packed row-major tensors. Each function times the library's algorithms, which
// overwrites the result, and returns what queues the fastest on `stream`.
#pragma once

#include <array>
#include <cstdint>
#include <functional>

#include "peers/cuda.hpp"

namespace bench::pipelines {

using Enqueue = std::function<void()>;
using Extents = std::array<std::int64_t, 4>;

/// Of each row of complex floats.
Enqueue direct_fft(const Stream& stream, void* in, void* out, int rows, int cols, bool is_inverse);

/// `y = x * transposed(w)` in half, where `x` is m by k and `w` is n by k.
Enqueue direct_linear(const Stream& stream, const void* x, const void* w, void* y, int m, int n, int k);

/// In float, with filters of 3 x 3 and a padding of 1. `x` and `y` both have `shape`.
Enqueue direct_convolution(const Stream& stream, void* x, void* w, void* y, const Extents& shape, bool tf32);

/// Causal, in half.
Enqueue direct_attention(const Stream& stream, void* q, void* k, void* v, void* o, const Extents& shape);

}  // namespace bench::pipelines
