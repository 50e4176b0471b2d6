// Attention from matrix products, a block of queries at a time, so that memory does not grow with their square.
#include "onednn/steps.hpp"

namespace gyre::providers::onednn {
namespace {

constexpr std::int64_t block = 128;

class Attention {
 public:
  Attention(const Node& node, int first)
      : q_(node.tensors[first]),
        keys_(node.tensors[first + 1].extent(2)),
        width_(q_.extent(3)),
        value_width_(node.tensors[first + 2].extent(3)),
        group_(q_.extent(1) / node.tensors[first + 1].extent(1)),
        scale_(static_cast<float>(node.attributes.get<double>("scale"))),
        is_causal_(node.attributes.flag("causal")) {}

  void forward(const float* q, const float* k, const float* v, float* o, float* log_sums) const {
    for_each_block(q, k, log_sums, [&](std::int64_t query, std::int64_t rows, std::int64_t key, const float* weights) {
      gemm('N', 'N', rows, value_width_, keys_, 1, weights, v + (key * value_width_), 0, o + (query * value_width_));
    });
  }

  void backward(const float* d_o, const float* q, const float* k, const float* v, float* dq, float* dk,
                float* dv) const {
    const std::int64_t all_keys = q_.extent(0) * q_.extent(1) / group_ * keys_;
    std::fill_n(dk, all_keys * width_, 0);
    std::fill_n(dv, all_keys * value_width_, 0);
    std::vector<float> ds(block * keys_);
    for_each_block(q, k, nullptr, [&](std::int64_t query, std::int64_t rows, std::int64_t key, const float* weights) {
      const float* const above = d_o + (query * value_width_);
      gemm('T', 'N', keys_, value_width_, rows, 1, weights, above, 1, dv + (key * value_width_));
      gemm('N', 'T', rows, keys_, value_width_, 1, above, v + (key * value_width_), 0, ds.data());
      for (std::int64_t start = 0; start < rows * keys_; start += keys_) {
        const double mean = std::inner_product(weights + start, weights + start + keys_, &ds[start], 0.0);
        for (std::int64_t i = start; i < start + keys_; ++i) ds[i] = weights[i] * (ds[i] - mean);
      }
      gemm('N', 'N', rows, width_, keys_, scale_, ds.data(), k + (key * width_), 0, dq + (query * width_));
      gemm('T', 'N', keys_, width_, rows, scale_, ds.data(), q + (query * width_), 1, dk + (key * width_));
    });
  }

 private:
  // Gives `use` the block's first query, its size, its head's first key, and its softmax.
  void for_each_block(const float* q, const float* k, float* log_sums, const auto& use) const {
    const std::int64_t queries = q_.extent(2);
    std::vector<float> weights(block * keys_);
    for (std::int64_t head = 0; head < q_.extent(0) * q_.extent(1); ++head) {
      for (std::int64_t first = 0; first < queries; first += block) {
        const std::int64_t query = (head * queries) + first;
        const std::int64_t rows = std::min(block, queries - first);
        const std::int64_t key = head / group_ * keys_;
        gemm('N', 'T', rows, keys_, width_, scale_, q + (query * width_), k + (key * width_), 0, weights.data());
        for (std::int64_t row = 0; row < rows; ++row) {
          const std::span all(&weights[row * keys_], keys_);
          const std::int64_t seen = is_causal_ ? keys_ - queries + first + row + 1 : keys_;
          std::ranges::fill(all.subspan(seen), 0);
          const float log_sum = softmax(all.data(), all.data(), seen, 1);
          if (log_sums != nullptr) log_sums[query + row] = log_sum;
        }
        use(query, rows, key, weights.data());
      }
    }
  }

  Tensor q_;
  std::int64_t keys_;
  std::int64_t width_;
  std::int64_t value_width_;
  std::int64_t group_;
  float scale_;
  bool is_causal_;
};

}  // namespace

Step attention_step(const Node& node) {
  if (node.operation == "attention_gradient") {
    return [attention = Attention(node, 1)](Data data) {
      attention.backward(data[0], data[1], data[2], data[3], data[6], data[7], data[8]);
    };
  }
  if (node.operation != "attention" && node.operation != "attention_training") return {};
  return [attention = Attention(node, 0)](Data data) {
    attention.forward(data[0], data[1], data[2], data[3], data.size() > 4 ? data[4] : nullptr);
  };
}

}  // namespace gyre::providers::onednn
