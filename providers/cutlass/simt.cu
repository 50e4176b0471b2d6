// The kernels that every GPU runs.
#include <cuda_fp8.h>
#include <cutlass/version.h>

#include "cutlass/tiled.hpp"

namespace gyre::providers {
namespace {

constexpr int threads = 256;

template <class T>
__device__ float as_float(auto bits) {
  return static_cast<float>(reinterpret_cast<const T&>(bits));
}

__device__ float widen(std::uint8_t bits, Type type) {
  return type == Type::e4m3 ? as_float<__nv_fp8_e4m3>(bits) : as_float<__nv_fp8_e5m2>(bits);
}

__device__ float widen(std::uint16_t bits, Type type) {
  return type == Type::f16 ? as_float<__half>(bits) : as_float<__nv_bfloat16>(bits);
}

constexpr int side = 64;
using CopyTiles = Tiles<side, side>;

// By way of shared memory, so that both sides are accessed along their lines.
template <class Bits>
__global__ void __launch_bounds__(threads) copy_tiles(Strided from, Strided to) {
  constexpr int step = threads / side;
  __shared__ Bits tile[side][side + std::max<int>(4 / sizeof(Bits), 1)];
  const Corner corner = CopyTiles::of_block(to);
  const int along = threadIdx.x % side;
  const int first_line = threadIdx.x / side;
  const bool by_rows = from.col_stride == 1;
  const int row = corner.row + (by_rows ? first_line : along);
  const int col = corner.col + (by_rows ? along : first_line);
  const int lines = row < from.rows && col < from.cols ? (by_rows ? from.rows - row : from.cols - col) : 0;
  const Bits* source = static_cast<const Bits*>(from.data) + from.at(corner.batch, row, col);
  const std::int64_t pitch = by_rows ? from.row_stride : from.col_stride;
  unrolled<side / step>(
      [&](int i) { tile[first_line + (i * step)][along] = i * step < lines ? source[i * step * pitch] : 0; });
  __syncthreads();
  if (corner.col + along >= to.cols) return;
#pragma unroll 4
  for (int line = first_line; line < min(side, to.rows - corner.row); line += step) {
    const Bits bits = by_rows ? tile[line][along] : tile[along][line];
    const std::int64_t place = to.at(corner.batch, corner.row + line, corner.col + along);
    if (to.type == from.type) {
      static_cast<Bits*>(to.data)[place] = bits;
    } else if constexpr (sizeof(Bits) < sizeof(float)) {
      with_results<float>(to.type, to.data, [&](auto* all) { all[place] = widen(bits, from.type); });
    }
  }
}

constexpr int sum_rows = threads / side;
using SumTiles = Tiles<sum_rows, side>;

template <class Sum>
__global__ void __launch_bounds__(threads) add_parts(Strided parts, int slices, const __grid_constant__ Epilogue last) {
  __shared__ Sum tile[threads];
  const Corner corner = SumTiles::of_block(last.c);
  const int row = corner.row + (threadIdx.x / side);
  const int col = corner.col + (threadIdx.x % side);
  Sum sum = 0;
  if (row < last.c.rows && col < last.c.cols) {
    for (int slice = 0; slice < slices; ++slice)
      sum += static_cast<const Sum*>(parts.data)[parts.at((corner.batch * slices) + slice, row, col)];
  }
  tile[threadIdx.x] = sum;
  finish_by<sum_rows, side, side, threads, 1, 1>(last, tile, corner, threadIdx.x);  // Each reads its own.
}

}  // namespace

std::vector<GemmKernel> simt_kernels() {
  return {tiled_kernel<Cores<float, 128>>("simt", Type::f32), tiled_kernel<Cores<float, 64>>("simt_small", Type::f32),
          tiled_kernel<Cores<double, 64>>("simt_small", Type::f64)};
}

void repack(const Strided& from, const Strided& to, int batches, cudaStream_t stream) {
  const std::size_t bytes = size_of(from.type);
  const auto copy = bytes <= 2 ? (bytes == 1 ? copy_tiles<std::uint8_t> : copy_tiles<std::uint16_t>)
                               : (bytes == 4 ? copy_tiles<std::uint32_t> : copy_tiles<std::uint64_t>);
  copy<<<CopyTiles::count(to, batches), threads, 0, stream>>>(from, to);
  check(cudaGetLastError(), "a launch");
}

void sum_slices(const Strided& parts, int slices, const Epilogue& epilogue, int batches, cudaStream_t stream) {
  const auto add = parts.type == Type::f64 ? add_parts<double> : add_parts<float>;
  add<<<SumTiles::count(epilogue.c, batches), threads, 0, stream>>>(parts, slices, epilogue);
  check(cudaGetLastError(), "a launch");
}

std::string cutlass_version() {
  return std::to_string(CUTLASS_MAJOR) + "." + std::to_string(CUTLASS_MINOR) + "." + std::to_string(CUTLASS_PATCH);
}

}  // namespace gyre::providers
