// CUTLASS's persistent kernels with TMA and wgmma.
#include <cutlass/device_kernel.h>

#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/kernel/gemm_universal.hpp>

#include "cutlass/tiled.hpp"

namespace gyre::providers {
namespace {

using cute::Int;
using Cluster = cute::Shape<Int<2>, Int<1>, Int<1>>;
template <class T>
constexpr int alignment = 16 / sizeof(T);

/// Two warp groups take turns, so that the epilogue of one hides behind the sums of the other.
struct Pingpong {
  using Schedule = cutlass::gemm::KernelTmaWarpSpecializedPingpong;
  static constexpr const char* name = "pingpong";
  static constexpr int width = 128;
  static constexpr int warps = 4;
};

/// They share a larger tile, which loads less for each sum.
struct Cooperative {
  using Schedule = cutlass::gemm::KernelTmaWarpSpecializedCooperative;
  static constexpr const char* name = "cooperative";
  static constexpr int width = 256;
  static constexpr int warps = 8;
};

/// `finish` as a collective epilogue. A warp holds strips of 16 rows, and finishes each by itself.
template <class TileShape, int Warps>
struct StagedEpilogue {
  static constexpr int rows = 16;
  static constexpr int cols = 64;
  static constexpr int pitch = cols + (Warps == 4 ? 8 : 4);  // 8 avoids all bank conflicts, but can cost a stage.

  // The kernel asks for these, and does not use them.
  using ElementC = void;
  using ElementD = float;
  using StrideC = cute::Stride<std::int64_t, Int<1>, std::int64_t>;
  using StrideD = StrideC;

  using Arguments = Epilogue;
  using Params = Epilogue;
  struct alignas(16) SharedStorage {
    float sums[Warps][rows * pitch];
  };

  static Params to_underlying_arguments(const auto& /*shape*/, const Arguments& given, void* /*workspace*/) {
    return given;
  }
  static std::size_t get_workspace_size(const auto& /*shape*/, const Arguments& /*given*/) { return 0; }

  __host__ __device__ explicit StagedEpilogue(const Params& params) : epilogue(params) {}

  __device__ __forceinline__ void operator()(auto /*shape*/, TileShape /*tile*/, auto place, const auto& sums,
                                             auto /*mma*/, auto /*residue*/, int thread, char* shared) const {
    constexpr int height = cute::size<0>(TileShape());
    constexpr int width = cute::size<1>(TileShape());
    constexpr int across = width / cols;
    constexpr int strips = height / (Warps * rows) * across;
    const int lane = thread % 32;
    float* staged = reinterpret_cast<SharedStorage*>(shared)->sums[thread / 32];
    float* own = staged + (lane / 4 * pitch) + (lane % 4 * 2);
    if (const int col = (cute::get<1>(place) * width) + (lane * width / 32);
        epilogue.bias != nullptr && !epilogue.has_bias_for_rows && col < epilogue.c.cols) {
      with_results<float>(epilogue.c.type, epilogue.bias,
                          [&](const auto* bias) { asm volatile("prefetch.global.L1 [%0];" ::"l"(bias + col)); });
    }
#pragma unroll 1
    for (int strip = 0; strip < strips; ++strip) {
      // Registers need constant indices, and `finish` is too long to repeat.
      unrolled<strips>([&](int known) {
        if (known != strip) return;
        unrolled<cols / 4>([&](int pair) {
          const int first = (known * cols / 2) + (pair * 2);
          *reinterpret_cast<float2*>(own + (pair % 2 * 8 * pitch) + (pair / 2 * 8)) = {sums(first), sums(first + 1)};
        });
      });
      __syncwarp();
      const Corner corner{.batch = cute::get<3>(place),
                          .row = (cute::get<0>(place) * height) + (((strip / across * Warps) + (thread / 32)) * rows),
                          .col = (cute::get<1>(place) * width) + (strip % across * cols)};
      finish<rows, cols, pitch, 32, 8>(epilogue, staged, corner, lane);
      __syncwarp();
    }
  }

  const Epilogue& epilogue;
};

template <class T, class LayoutB, class Plan>
void launch(const Gemm& gemm, cudaStream_t stream) {
  namespace collective = cutlass::gemm::collective;
  using TileShape = cute::Shape<Int<128>, Int<Plan::width>, Int<128 / sizeof(T)>>;
  using Finish =
      cutlass::epilogue::collective::detail::Sm90TmaWarpSpecializedAdapter<StagedEpilogue<TileShape, Plan::warps>>;
  using Loop =
      typename collective::CollectiveBuilder<cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, T,
                                             cutlass::layout::RowMajor, alignment<T>, T, LayoutB, alignment<T>, float,
                                             TileShape, Cluster,
                                             collective::StageCountAutoCarveout<sizeof(typename Finish::SharedStorage)>,
                                             typename Plan::Schedule>::CollectiveOp;
  using Kernel = cutlass::gemm::kernel::GemmUniversal<cute::Shape<int, int, int, int>, Loop, Finish>;
  static_assert(Loop::DispatchPolicy::Stages == (Plan::width == 128 ? 6 : 4));
  static_assert(Kernel::SharedStorageSize <= collective::detail::sm90_smem_capacity_bytes);

  typename Loop::StrideB b_strides;
  cute::get<std::is_same_v<LayoutB, cutlass::layout::RowMajor> ? 1 : 0>(b_strides) =
      std::max(gemm.b.row_stride, gemm.b.col_stride);
  cute::get<2>(b_strides) = gemm.b.batch_stride;
  typename Kernel::Arguments arguments{.mode = cutlass::gemm::GemmUniversalMode::kGemm,
                                       .problem_shape = {gemm.a.rows, gemm.b.cols, gemm.a.cols, gemm.batches},
                                       .mainloop = {static_cast<const T*>(gemm.a.data),
                                                    {gemm.a.row_stride, Int<1>(), gemm.a.batch_stride},
                                                    static_cast<const T*>(gemm.b.data),
                                                    b_strides},
                                       .epilogue = gemm.epilogue,
                                       .hw_info = {.sm_count = gemm.processors}};
  // It pads the tiles to a multiple of this, which only large products repay with hits in L2.
  arguments.scheduler.max_swizzle_size = std::min(gemm.a.rows, gemm.b.cols) >= 4096 ? 8 : 1;
  auto params = Kernel::to_underlying_arguments(arguments, nullptr);

  const auto* kernel = reinterpret_cast<const void*>(cutlass::device_kernel<Kernel>);
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, Kernel::SharedStorageSize),
        "cudaFuncSetAttribute");
  cudaLaunchAttribute cluster{};
  cluster.id = cudaLaunchAttributeClusterDimension;
  cluster.val.clusterDim = {cute::size<0>(Cluster()), cute::size<1>(Cluster()), 1};
  const cudaLaunchConfig_t shape{
      Kernel::get_grid_shape(params), Kernel::get_block_shape(), Kernel::SharedStorageSize, stream, &cluster, 1};
  void* address = &params;
  check(cudaLaunchKernelExC(&shape, kernel, &address), "a launch");
}

template <class T, class Plan>
GemmKernel kernel_for(Type factors) {
  GemmKernel kernel{.name = Plan::name,
                    .factors = factors,
                    .is_tf32 = factors == Type::f32,
                    .first_architecture = 90,
                    .last_architecture = 90,
                    .alignment = alignment<T>,
                    .by_columns = launch<T, cutlass::layout::ColumnMajor, Plan>};
  // wgmma transposes only 16-bit elements.
  if constexpr (sizeof(T) == 2) kernel.by_rows = launch<T, cutlass::layout::RowMajor, Plan>;
  return kernel;
}

}  // namespace

std::vector<GemmKernel> hopper_kernels() {
  // wgmma takes no doubles, but Hopper's wider mma.sync does them twice as fast as Ampere's.
  GemmKernel doubles = tiled_kernel<TensorCores<double, 128, 64, 16, cutlass::arch::Sm90>>("mma", Type::f64);
  doubles.last_architecture = 90;
  return {kernel_for<cutlass::half_t, Pingpong>(Type::f16),
          kernel_for<cutlass::half_t, Cooperative>(Type::f16),
          kernel_for<cutlass::bfloat16_t, Pingpong>(Type::bf16),
          kernel_for<cutlass::bfloat16_t, Cooperative>(Type::bf16),
          kernel_for<float, Cooperative>(Type::f32),
          doubles};
}

}  // namespace gyre::providers
