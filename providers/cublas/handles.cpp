#include "cublas/cublas.hpp"

namespace gyre::providers {

cudaDataType data_type(Type type) {
  constexpr std::array types{CUDA_R_8F_E4M3, CUDA_R_8F_E5M2, CUDA_R_16F, CUDA_R_16BF,
                             CUDA_R_32F,     CUDA_R_64F,     CUDA_C_32F, CUDA_C_64F};
  return types.at(static_cast<int>(type) - static_cast<int>(Type::e4m3));
}

cublasComputeType_t compute_type(const Product& product) {
  if (product.c.type == Type::f64 || product.c.type == Type::c64) return CUBLAS_COMPUTE_64F;
  return product.tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
}

Handles::Handles() {
  check(cublasLtCreate(&light));
  check(cublasCreate(&classic));
  check(cublasSetMathMode(classic, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
}

}  // namespace gyre::providers
