// A kernel around one of CUTLASS's main loops for GPUs before Hopper, with a block for each tile. For nvcc.
#pragma once

#include <cutlass/gemm/threadblock/default_mma.h>

#include "common/cudart.hpp"
#include "cutlass/finish.hpp"

namespace gyre::providers {

/// A grid of one dimension, since the others end at 65,535.
template <int Rows, int Cols>
struct Tiles {
  static unsigned count(const Strided& matrix, std::int64_t batches) {
    return batches * pieces_of(matrix.rows, Rows) * pieces_of(matrix.cols, Cols);
  }

  __device__ static Corner of_block(const Strided& matrix) {
    const unsigned across = pieces_of(matrix.cols, Cols);
    const unsigned down = pieces_of(matrix.rows, Rows);
    return {.batch = static_cast<int>(blockIdx.x / across / down),
            .row = static_cast<int>(blockIdx.x / across % down * Rows),
            .col = static_cast<int>(blockIdx.x % across * Cols)};
  }
};

using cutlass::gemm::GemmShape;

/// A plan without tensor cores. Its tile of sums must fit the 64 KiB of shared memory that sm_75 has.
template <class T, int Side, class Target = cutlass::arch::Sm50, int Stages = 2, int WarpRows = 32>
struct Cores {
  using Element = T;
  using Units = cutlass::arch::OpClassSimt;
  using Architecture = Target;
  using Block = GemmShape<Side, Side, 8>;
  using Warp = GemmShape<WarpRows, Side / 2, 8>;
  using Instruction = GemmShape<1, 1, 1>;
  static constexpr int alignment = 1;
  static constexpr int stages = Stages;
  static constexpr int padding = 0;
};

template <class T, int Rows, int Cols, int Depth, class Target = cutlass::arch::Sm80>
struct TensorCores {
  using Element = T;
  using Units = cutlass::arch::OpClassTensorOp;
  using Architecture = Target;
  using Block = GemmShape<Rows, Cols, Depth>;
  using Warp = GemmShape<Rows / 2, Cols / 2, Depth>;
  using Instruction = std::conditional_t < sizeof(T) == 2, GemmShape<16, 8, 16>,
        GemmShape<Target::kMinComputeCapability<90 ? 8 : 16, 8, 4>>;
  static constexpr int alignment = sizeof(T) == 2 ? 8 : 1;
  static constexpr int stages = 4;
  static constexpr int padding = 8;
};

template <class Plan, class LayoutB>
struct Tiled {
  using T = typename Plan::Element;
  using Sum = std::conditional_t<std::is_same_v<T, double>, double, float>;
  using Shape = typename Plan::Block;
  using RowMajor = cutlass::layout::RowMajor;
  using Mma =
      typename cutlass::gemm::threadblock::DefaultMma<T, RowMajor, Plan::alignment, T, LayoutB, Plan::alignment, Sum,
                                                      RowMajor, typename Plan::Units, typename Plan::Architecture,
                                                      Shape, typename Plan::Warp, typename Plan::Instruction,
                                                      Plan::stages, cutlass::arch::OpMultiplyAdd>::ThreadblockMma;
  using Grid = Tiles<Shape::kM, Shape::kN>;

  static constexpr int threads = Mma::WarpCount::kCount * 32;
  static constexpr int pitch = Shape::kN + Plan::padding;
  static constexpr int shared_bytes = std::max(sizeof(typename Mma::SharedStorage), Shape::kM * pitch * sizeof(Sum));

  struct Arguments {
    Gemm gemm;
    typename Mma::IteratorA::Params a;
    typename Mma::IteratorB::Params b;
    int slice_length;
  };

  __device__ __forceinline__ static void run(const Arguments& arguments, void* shared) {
    const Gemm& gemm = arguments.gemm;
    const Corner corner = Grid::of_block(gemm.epilogue.c);
    const int batch = corner.batch / gemm.slices;
    const int first = corner.batch % gemm.slices * arguments.slice_length;
    const int length = min(arguments.slice_length, gemm.a.cols - first);
    const int warp = cutlass::canonical_warp_idx_sync();
    const int lane = threadIdx.x % 32;
    typename Mma::FragmentC sums;
    sums.clear();
    if (length > 0) {
      const typename Mma::IteratorA a(arguments.a, static_cast<T*>(gemm.a.data) + gemm.a.at(batch, 0, 0),
                                      {gemm.a.rows, first + length}, threadIdx.x, {corner.row, first});
      const typename Mma::IteratorB b(arguments.b, static_cast<T*>(gemm.b.data) + gemm.b.at(batch, 0, 0),
                                      {first + length, gemm.b.cols}, threadIdx.x, {first, corner.col});
      Mma(*static_cast<typename Mma::SharedStorage*>(shared), threadIdx.x, warp, lane)(pieces_of(length, Shape::kK),
                                                                                       sums, a, b, sums);
    }
    __syncthreads();
    typename Mma::Operator::IteratorC tile({static_cast<Sum*>(shared), RowMajor(pitch)}, lane);
    tile.add_tile_offset({warp % Mma::WarpCount::kM, warp / Mma::WarpCount::kM});
    tile.store(sums);
    __syncthreads();
    finish<Shape::kM, Shape::kN, pitch, threads, 4>(gemm.epilogue, static_cast<Sum*>(shared), corner, threadIdx.x);
  }
};

template <class Kernel>
__global__ void __launch_bounds__(Kernel::threads, 2)
    multiply_tiles(const __grid_constant__ typename Kernel::Arguments arguments) {
  extern __shared__ int4 shared[];
  Kernel::run(arguments, shared);
}

template <class Plan, class LayoutB>
void launch_tiled(const Gemm& gemm, cudaStream_t stream) {
  using Kernel = Tiled<Plan, LayoutB>;
  constexpr bool by_rows = std::is_same_v<LayoutB, cutlass::layout::RowMajor>;
  constexpr int step = Plan::Block::kK;
  check(cudaFuncSetAttribute(multiply_tiles<Kernel>, cudaFuncAttributeMaxDynamicSharedMemorySize, Kernel::shared_bytes),
        "cudaFuncSetAttribute");
  const unsigned blocks = Kernel::Grid::count(gemm.epilogue.c, gemm.batches * gemm.slices);
  multiply_tiles<Kernel><<<blocks, Kernel::threads, Kernel::shared_bytes, stream>>>(
      {.gemm = gemm,
       .a = cutlass::layout::RowMajor(gemm.a.row_stride),
       .b = LayoutB(by_rows ? gemm.b.row_stride : gemm.b.col_stride),
       .slice_length = pieces_of(gemm.a.cols, gemm.slices * step) * step});
  check(cudaGetLastError(), "a launch");
}

template <class Plan>
GemmKernel tiled_kernel(const char* name, Type factors) {
  return {.name = name,
          .factors = factors,
          .first_architecture = Plan::Architecture::kMinComputeCapability,
          .alignment = Plan::alignment,
          .granule = Plan::alignment,
          .tile_rows = Plan::Block::kM,
          .tile_cols = Plan::Block::kN,
          .by_rows = launch_tiled<Plan, cutlass::layout::RowMajor>,
          .by_columns = launch_tiled<Plan, cutlass::layout::ColumnMajor>};
}

}  // namespace gyre::providers
