// The ways in which cuDNN can run a call.
#pragma once

#include <cuda_runtime_api.h>
#include <cudnn.h>

#include <gyre/provider.hpp>

namespace gyre::providers::cudnn {

using Handle = std::shared_ptr<cudnnContext>;
using Prepared = std::unique_ptr<PreparedCall>;

inline void check(cudnnStatus_t status) {
  if (status != CUDNN_STATUS_SUCCESS) throw std::runtime_error(cudnnGetErrorString(status));
}

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

/// Whether it is a matrix product or a convolution.
inline bool multiplies(const CallNode& node) { return node.attributes.contains("tf32"); }

/// The same elements, with leading extents of 1 if it has fewer dimensions.
inline Tensor with_rank(Tensor tensor, std::size_t rank) {
  while (tensor.rank() < rank) {
    tensor.strides.insert(tensor.strides.begin(), std::max(tensor.span(), tensor.extent(0) * tensor.stride(0)));
    tensor.shape.insert(tensor.shape.begin(), 1);
  }
  return tensor;
}

/// Gives it packed strides, in row-major order or with its second dimension innermost.
inline void pack(Tensor& tensor, bool channels_last) {
  tensor.strides.assign(tensor.rank(), 1);
  std::int64_t step = channels_last ? tensor.extent(1) : 1;
  for (std::size_t i = tensor.rank(); i-- > 0;) {
    if (channels_last && i == 1) continue;
    tensor.strides[i] = step;
    step *= tensor.shape[i];
  }
}

/// Each engine that runs all of the call's nodes has a number. `build` throws `Declined` if that one cannot be built.
struct EngineList {
  int count = 0;
  std::function<Prepared(int)> build;
};

/// In the heuristics' order. Throws `Declined` if the graph API has none.
EngineList engines(const Call& call, const Handle& handle, ProviderContext& context);

/// Runs a call of one node on cuDNN's older functions, which have operations and layouts that its graph API lacks. Null
/// if there is none for the operation. Throws `Declined` if it refuses these tensors.
Prepared fixed_function(const Call& call, const Handle& handle, ProviderContext& context);

/// Runs one node after another, with the intermediates in the workspace. Products take their engines of that rank.
Prepared unfused(const Call& call, int rank, const Handle& handle, ProviderContext& context);

}  // namespace gyre::providers::cudnn
