// Each node of a call becomes a step, which works on packed floats.
#pragma once

#include <gyre/provider.hpp>

namespace gyre::providers::onednn {

/// The node's inputs, and then its outputs.
using Data = const std::vector<float*>&;
using Step = std::function<void(Data)>;

struct Node {
  std::string operation;
  Attributes attributes;
  /// In the order of `Data`, and packed.
  std::vector<Tensor> tensors;
};

/// Each gives an empty step for an operation that is another's.
Step primitive_step(const Node& node);
Step attention_step(const Node& node);
Step loop_step(const Node& node);

/// `c = alpha * a * b + beta * c` on packed matrices, with 'T' for a factor that is stored transposed and else 'N'.
void gemm(char a_form, char b_form, std::int64_t m, std::int64_t n, std::int64_t k, float alpha, const float* a,
          const float* b, float beta, float* c);

/// Of `count` elements that are `stride` apart. Gives the logarithm of its divisor.
float softmax(const float* x, float* y, std::int64_t count, std::int64_t stride);

/// Calls `visit(i, j)` with each element's place in row-major order, and its place by `strides`.
template <class Visit>
void for_each_element(const Shape& shape, const Shape& strides, const Visit& visit) {
  std::int64_t next = 0;
  const auto descend = [&](const auto& self, std::size_t dimension, std::int64_t start) -> void {
    const std::int64_t extent = shape[dimension];
    const std::int64_t stride = strides[dimension];
    if (dimension + 1 == shape.size()) {
      for (std::int64_t i = 0; i < extent; ++i) visit(next + i, start + (i * stride));
      next += extent;
    } else {
      for (std::int64_t i = 0; i < extent; ++i) self(self, dimension + 1, start + (i * stride));
    }
  };
  descend(descend, 0, 0);
}

}  // namespace gyre::providers::onednn
