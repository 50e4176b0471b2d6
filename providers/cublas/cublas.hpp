// What the candidates from cuBLAS's two interfaces share.
#pragma once

#include <cublasLt.h>
#include <cublas_v2.h>

#include <complex>
#include <mutex>

#include "common/cudart.hpp"
#include "common/product.hpp"

namespace gyre::providers {

inline constexpr std::int64_t usual_workspace = 32 << 20;  // What NVIDIA recommends for Hopper.

template <>
inline std::string meaning_of(cublasStatus_t status) {
  return cublasGetStatusString(status);
}

cudaDataType data_type(Type type);
cublasComputeType_t compute_type(const Product& product);

inline cublasOperation_t operation_for(const Matrix& matrix) { return matrix.is_row_major ? CUBLAS_OP_T : CUBLAS_OP_N; }

/// A factor in the type that a product computes in. A real number is the first half of a complex one.
class Factor {
 public:
  Factor(double value, const Product& product)
      : wide_(value), single_(static_cast<float>(value)), is_wide_(compute_type(product) == CUBLAS_COMPUTE_64F) {}

  template <class T = void>
  [[nodiscard]] const T* get() const {
    return static_cast<const T*>(is_wide_ ? static_cast<const void*>(&wide_) : &single_);
  }

 private:
  alignas(16) std::complex<double> wide_;
  std::complex<float> single_;
  bool is_wide_;
};

/// One for each device, kept until the process ends.
struct Handles {
  Handles();

  cublasLtHandle_t light = nullptr;
  cublasHandle_t classic = nullptr;
  std::mutex mutex;  // For `classic`, whose stream and workspace are set for each call.
};

using Candidate = std::unique_ptr<PreparedCall>;

/// Those that cuBLASLt's heuristics offer, best first.
std::vector<Candidate> light_candidates(Handles& handles, const Product& product, std::size_t most_workspace, int most);

/// Each is null if that function cannot do the product.
Candidate classic_gemm(Handles& handles, const Product& product, std::size_t workspace);
Candidate classic_gemv(Handles& handles, const Product& product, std::size_t workspace);

}  // namespace gyre::providers
