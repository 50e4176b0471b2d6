// The ways in which cuDNN can run a call.
#pragma once

#include <cudnn.h>

#include "common/cudart.hpp"

template <>
inline std::string gyre::providers::meaning_of(cudnnStatus_t status) {
  return cudnnGetErrorString(status);
}

namespace gyre::providers::cudnn {

using Handle = std::shared_ptr<cudnnContext>;
using Prepared = std::unique_ptr<PreparedCall>;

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

/// Runs one node after another, with the intermediates in the workspace. Convolutions take their engines of that rank.
Prepared unfused(const Call& call, int rank, const Handle& handle, ProviderContext& context);

/// cuDNN accepts some calls that it then computes wrongly. This runs a call on noise, and compares engines with that.
class Witness {
 public:
  Witness(const Call& call, PreparedCall& trusted, ProviderContext& context);

  /// Throws `Declined` if the results differ by more than rounding explains.
  void require_agreement(PreparedCall& engine);

 private:
  using Results = std::map<std::string, std::vector<float>>;

  std::shared_ptr<void> allocate(std::size_t bytes);
  Results results_of(PreparedCall& prepared);

  const Call& call_;
  ProviderContext& context_;
  std::vector<std::shared_ptr<void>> memory_;
  std::vector<void*> addresses_;
  Results expected_;
};

}  // namespace gyre::providers::cudnn
