// The shapes of the CUDA peer's kernels. Only nvcc compiles this.
#pragma once

#include <cmath>

#include "peers/cuda.hpp"

namespace bench::pipelines {

inline constexpr int block_threads = 256;
inline constexpr int warp_threads = 32;
inline constexpr int most_blocks = 1024;

struct Plus {
  static constexpr float identity = 0;
  __device__ float operator()(float a, float b) const { return a + b; }
};

struct Larger {
  static constexpr float identity = -INFINITY;
  __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};

/// Over a warp or the block. The first thread has the result.
template <int Threads, class Op>
__device__ float across(float value) {
  for (int distance = warp_threads / 2; distance > 0; distance /= 2)
    value = Op()(value, __shfl_down_sync(~0U, value, distance));
  if constexpr (Threads > warp_threads) {
    __shared__ float warps[Threads / warp_threads];
    if (threadIdx.x % warp_threads == 0) warps[threadIdx.x / warp_threads] = value;
    __syncthreads();
    return across<warp_threads, Op>(threadIdx.x < Threads / warp_threads ? warps[threadIdx.x] : Op::identity);
  } else {
    return value;
  }
}

template <class Body>
__global__ void each_kernel(int size, Body body) {
  const int i = (blockIdx.x * blockDim.x) + threadIdx.x;
  if (i < size) body(i);
}

template <class Body>
__global__ void each_kernel(int rows, int cols, Body body) {
  const int row = (blockIdx.y * blockDim.y) + threadIdx.y;
  const int col = (blockIdx.x * blockDim.x) + threadIdx.x;
  if (row < rows && col < cols) body(row, col, (row * cols) + col);
}

template <int Threads, class Op, class Term, class Store>
__global__ void rows_kernel(int rows, int cols, Term term, Store store) {
  const int row = (blockIdx.x * blockDim.y) + threadIdx.y;
  if (row >= rows) return;
  float value = Op::identity;
#pragma unroll 8
  for (int col = threadIdx.x; col < cols; col += Threads) value = Op()(value, term(row, (row * cols) + col));
  value = across<Threads, Op>(value);
  if (threadIdx.x == 0) store(row, value);
}

/// Zeroed before its first use.
struct PartialSums {
  float of_block[most_blocks];
  unsigned finished;
};

// The last block to finish adds up those of the others, which saves the second launch that CUB makes.
template <class Term>
__global__ void sum_kernel(int size, Term term, PartialSums* partial, float* total) {
  float sum = 0;
#pragma unroll 8
  for (int i = (blockIdx.x * block_threads) + threadIdx.x; i < size; i += gridDim.x * block_threads) sum += term(i);
  sum = across<block_threads, Plus>(sum);
  bool is_last = false;
  if (threadIdx.x == 0) {
    partial->of_block[blockIdx.x] = sum;
    __threadfence();
    is_last = atomicInc(&partial->finished, gridDim.x - 1) == gridDim.x - 1;
  }
  if (__syncthreads_or(is_last) == 0) return;
  sum = 0;
  for (int block = threadIdx.x; block < gridDim.x; block += block_threads) sum += __ldcg(&partial->of_block[block]);
  sum = across<block_threads, Plus>(sum);
  if (threadIdx.x == 0) *total = sum;
}

/// `body(i)`, with one thread for each.
template <class Body>
void each(const Stream& stream, int size, Body body) {
  each_kernel<<<tiles_for(size, block_threads), std::min(size, block_threads), 0, stream.get()>>>(size, body);
}

/// `body(row, col, i)`, where `i` is the place in storage.
template <class Body>
void each(const Stream& stream, int rows, int cols, Body body) {
  const int width = cols >= block_threads ? 128 : warp_threads;
  const int height = block_threads / width;
  each_kernel<<<dim3(tiles_for(cols, width), tiles_for(rows, height)), dim3(width, height), 0, stream.get()>>>(
      rows, cols, body);
}

/// `store(row, value)` with each row's combination of `term(row, i)`. A warp or a block of `Threads` shares a row.
template <int Threads, class Op, class Term, class Store>
void reduce_rows(const Stream& stream, int rows, int cols, Term term, Store store) {
  constexpr int height = Threads == warp_threads ? block_threads / warp_threads : 1;
  rows_kernel<Threads, Op>
      <<<tiles_for(rows, height), dim3(Threads, height), 0, stream.get()>>>(rows, cols, term, store);
}

template <class Term>
void sum_all(const Stream& stream, int size, PartialSums* partial, float* total, Term term) {
  const int blocks = std::min(tiles_for(size, 8 * block_threads), most_blocks);
  sum_kernel<<<blocks, block_threads, 0, stream.get()>>>(size, term, partial, total);
}

}  // namespace bench::pipelines
