// The kernels with cp.async. On Hopper they serve floats, and the products that are too small for its own.
#include "cutlass/tiled.hpp"

namespace gyre::providers {

std::vector<GemmKernel> ampere_kernels() {
  return {tiled_kernel<TensorCores<cutlass::half_t, 128, 128, 32>>("mma", Type::f16),
          tiled_kernel<TensorCores<cutlass::half_t, 64, 64, 64>>("mma_small", Type::f16),
          tiled_kernel<TensorCores<cutlass::bfloat16_t, 128, 128, 32>>("mma", Type::bf16),
          tiled_kernel<TensorCores<cutlass::bfloat16_t, 64, 64, 64>>("mma_small", Type::bf16),
          tiled_kernel<TensorCores<double, 64, 64, 16>>("mma_small", Type::f64),
          tiled_kernel<Cores<float, 128, cutlass::arch::Sm80, 4, 64>>("simt_async", Type::f32)};
}

}  // namespace gyre::providers
