// The operations that are a pass or two over memory.
#include <cmath>
#include <limits>
#include <numbers>

#include "onednn/steps.hpp"

namespace gyre::providers::onednn {
namespace {

using Index = std::int64_t;
constexpr double infinity = std::numeric_limits<double>::infinity();

// Unlike std::max and std::min, these keep a NaN on either side.
constexpr auto larger = [](auto a, auto b) { return a < b || std::isnan(b) ? b : a; };
constexpr auto smaller = [](auto a, auto b) { return a > b || std::isnan(b) ? b : a; };

Shape repeating_strides(const Tensor& tensor) {
  Shape strides(tensor.rank());
  std::ranges::transform(tensor.shape, tensor.strides, strides.begin(),
                         [](Index extent, Index stride) { return extent == 1 ? 0 : stride; });
  return strides;
}

Step unary(const Node& node, auto function) {
  return
      [=, count = node.tensors[0].count()](Data data) { std::transform(data[0], data[0] + count, data[1], function); };
}

Step binary(const Node& node, auto function) {
  return [=, shape = node.tensors[0].shape, strides = repeating_strides(node.tensors[1])](Data data) {
    for_each_element(shape, strides, [&](Index i, Index j) { data[2][i] = function(data[0][i], data[1][j]); });
  };
}

Step reduction(const Node& node, double start, auto function) {
  const Index count = node.tensors[1].count();
  const double divisor = node.operation == "mean" ? static_cast<double>(node.tensors[0].count()) / count : 1;
  return [=, shape = node.tensors[0].shape, strides = repeating_strides(node.tensors[1])](Data data) {
    std::vector<double> totals(count, start);
    for_each_element(shape, strides, [&](Index i, Index j) { totals[j] = function(totals[j], double{data[0][i]}); });
    std::ranges::transform(totals, data[1], [&](double total) { return total / divisor; });
  };
}

// Calls `line(data, first, count, stride)` for each line of elements along the node's axis.
Step along_axis(const Node& node, auto line) {
  const Tensor& x = node.tensors[0];
  const auto axis = node.attributes.get<Index>("axis");
  return [=, all = x.count(), count = x.shape[axis], stride = x.strides[axis]](Data data) {
    for (Index outer = 0; outer < all; outer += count * stride) {
      for (Index first = outer; first < outer + stride; ++first) line(data, first, count, stride);
    }
  };
}

void softmax_line(Data data, Index first, Index count, Index stride) {
  softmax(data[0] + first, data[1] + first, count, stride);
}

void softmax_gradient_line(Data data, Index first, Index count, Index stride) {
  const Index end = first + (count * stride);
  double mean = 0;
  for (Index i = first; i < end; i += stride) mean += data[0][i] * data[1][i];
  for (Index i = first; i < end; i += stride) data[2][i] = data[1][i] * (data[0][i] - mean);
}

struct Channel {
  const Tensor& x;
  Index number;

  [[nodiscard]] double size() const { return static_cast<double>(x.extent(0) * x.stride(1)); }
  void each(const auto& visit) const {
    const Index run = x.stride(1);
    for (Index image = 0; image < x.extent(0); ++image) {
      const Index first = (image * x.stride(0)) + (number * run);
      for (Index i = first; i < first + run; ++i) visit(i);
    }
  }
  [[nodiscard]] double mean_of(const auto& term) const {
    double sum = 0;
    each([&](Index i) { sum += term(i); });
    return sum / size();
  }
  // The first three of `data` are x, scale and bias.
  void normalise(Data data, double mean, double inverse_deviation, float* y) const {
    const double factor = inverse_deviation * data[1][number];
    each([&](Index i) { y[i] = ((data[0][i] - mean) * factor) + data[2][number]; });
  }
};

void infer(Data data, const Channel& channel, const Attributes& attributes) {
  const Index c = channel.number;
  channel.normalise(data, data[3][c], 1 / std::sqrt(data[4][c] + attributes.get<double>("epsilon")), data[5]);
}

void train(Data data, const Channel& channel, const Attributes& attributes) {
  const Index c = channel.number;
  const double mean = channel.mean_of([&](Index i) { return data[0][i]; });
  const double variance = channel.mean_of([&](Index i) { return (data[0][i] - mean) * (data[0][i] - mean); });
  data[4][c] = mean;
  data[5][c] = 1 / std::sqrt(variance + attributes.get<double>("epsilon"));
  channel.normalise(data, mean, data[5][c], data[3]);
  if (data.size() == 6) return;
  const auto momentum = attributes.get<double>("momentum");
  data[6][c] = std::lerp(data[6][c], mean, momentum);
  data[7][c] = std::lerp(data[7][c], variance * channel.size() / (channel.size() - 1), momentum);
}

void differentiate(Data data, const Channel& channel, const Attributes& /*attributes*/) {
  const Index c = channel.number;
  const float* const dy = data[0];
  const auto normal = [&](Index i) { return (double{data[1][i]} - data[3][c]) * data[4][c]; };
  const double slope = channel.mean_of([&](Index i) { return dy[i] * normal(i); });
  const double shift = channel.mean_of([&](Index i) { return dy[i]; });
  channel.each([&](Index i) { data[5][i] = (dy[i] - shift - (normal(i) * slope)) * data[2][c] * data[4][c]; });
  data[6][c] = slope * channel.size();
  data[7][c] = shift * channel.size();
}

Step by_channel(const Node& node, void (*function)(Data, const Channel&, const Attributes&)) {
  return [=](Data data) {
    for (Index c = 0; c < node.tensors[0].extent(1); ++c) function(data, {node.tensors[0], c}, node.attributes);
  };
}

}  // namespace

float softmax(const float* x, float* y, Index count, Index stride) {
  const Index end = count * stride;
  float most = x[0];
  for (Index i = 0; i < end; i += stride) most = std::max(most, x[i]);
  double sum = 0;
  for (Index i = 0; i < end; i += stride) sum += y[i] = std::exp(x[i] - most);
  for (Index i = 0; i < end; i += stride) y[i] /= static_cast<float>(sum);
  return most + static_cast<float>(std::log(sum));
}

Step loop_step(const Node& node) {
  const std::string& name = node.operation;
  if (name == "relu") return unary(node, [](float x) { return larger(x, 0.0F); });
  if (name == "sigmoid") return unary(node, [](float x) { return 1 / (1 + std::exp(-x)); });
  if (name == "tanh") return unary(node, [](float x) { return std::tanh(x); });
  if (name == "gelu") return unary(node, [](float x) { return x * std::erfc(-x / std::numbers::sqrt2_v<float>) / 2; });
  if (name == "exp") return unary(node, [](float x) { return std::exp(x); });
  if (name == "relu_gradient") return binary(node, [](float dy, float y) { return y > 0 ? dy : 0; });
  if (name == "sigmoid_gradient") return binary(node, [](float dy, float y) { return dy * y * (1 - y); });
  if (name == "tanh_gradient") return binary(node, [](float dy, float y) { return dy * (1 - (y * y)); });
  if (name == "add") return binary(node, std::plus());
  if (name == "subtract") return binary(node, std::minus());
  if (name == "multiply") return binary(node, std::multiplies());
  if (name == "divide") return binary(node, std::divides());
  if (name == "maximum") return binary(node, larger);
  if (name == "minimum") return binary(node, smaller);
  if (name == "sum" || name == "mean") return reduction(node, 0, std::plus());
  if (name == "max") return reduction(node, -infinity, larger);
  if (name == "min") return reduction(node, infinity, smaller);
  if (name == "softmax") return along_axis(node, softmax_line);
  if (name == "softmax_gradient") return along_axis(node, softmax_gradient_line);
  if (name == "batch_norm_inference") return by_channel(node, infer);
  if (name == "batch_norm_training") return by_channel(node, train);
  if (name == "batch_norm_gradient") return by_channel(node, differentiate);
  return {};
}

}  // namespace gyre::providers::onednn
