#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "pipelines/arithmetic.hpp"
#include "pipelines/libraries.hpp"

namespace bench::pipelines {

struct AdamState {
  float* weights;
  float* means;
  float* variances;
};

/// Records each pipeline as a linear CUDA graph, with one nvcc kernel or one library call for each of Gyre's tasks.
/// Addresses are the device's, and those without a type are of halves or complex floats. It must outlive its runs.
class CudaPeer {
 public:
  Run gelu_chain(const float* x, float* y, int size);
  Run jacobi(Input start, float* end, int sweeps);
  Run conjugate_gradient(Input b, float* x, int iterations);
  Run fft_filter(void* x, const float* mask, void* y, int rows, int cols);
  Run convolution_layer(float* x, float* w, const float* bias, float* y, const Extents& shape, bool tf32);
  Run feed_forward(const void* x, const void* up, const void* up_bias, const void* down, const void* down_bias, void* y,
                   int tokens, int width, int hidden);
  Run attention(void* q, void* k, void* v, void* o, const Extents& shape);

  Run harris(const float* planes, Output response);
  Run adam(const float* gradient, AdamState old, AdamState next, int size);
  Run layer_norm(Input x, const float* residual, const float* gain, const float* bias, float* sum, float* y);
  Run k_means(Input points, Input centres, float* moved);
  Run cross_entropy(Input logits, const int* labels, float* loss, float* gradient);

 private:
  /// Zeroed.
  template <class T = float>
  T* scratch(std::size_t size);

  Stream stream_;
  std::vector<std::shared_ptr<void>> scratch_;
};

}  // namespace bench::pipelines
