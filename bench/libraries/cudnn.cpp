#include <gyre/dnn_graph.hpp>

#include "libraries/race.hpp"

// Optimising cudnn-frontend takes long, and the peer may replay a CUDA graph, which runs none of it.
#pragma clang optimize off
#include <cudnn_frontend.h>
#pragma clang optimize on

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace bench {
namespace {

namespace dnn = gyre::dnn;
namespace fe = cudnn_frontend;
using gyre::half;
using gyre::Shape;
using Value = std::shared_ptr<fe::graph::Tensor_attributes>;

constexpr float one = 1;
constexpr float zero = 0;

void succeed(cudnnStatus_t status) {
  if (status != CUDNN_STATUS_SUCCESS) throw std::runtime_error(cudnnGetErrorString(status));
}

void succeed(fe::error_t status) {
  if (status.is_bad()) throw std::runtime_error(status.get_message());
}

// Random numbers on the device, as both sides name them. Halves have their channels last, unless they are `plain`.
template <class T>
struct Data {
  Data(const Race& race, const Shape& shape, bool is_plain = std::same_as<T, float>)
      : array(race.random<T>(gyre::Tensor{.shape = shape}.count())),
        operand(is_plain ? gyre::tensor(array, shape) : dnn::channels_last(array, shape)) {
    const Shape& step = operand.layout().strides;
    succeed(cudnnSetTensor4dDescriptorEx(layout.get(), std::same_as<T, float> ? CUDNN_DATA_FLOAT : CUDNN_DATA_HALF,
                                         shape[0], shape[1], shape[2], shape[3], step[0], step[1], step[2], step[3]));
  }
  operator const gyre::Operand&() const { return operand; }
  [[nodiscard]] void* data() const { return array.address(); }

  gyre::DeviceArray<T> array;
  gyre::Operand operand;
  Owned<cudnnTensorDescriptor_t> layout = own(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor);
};

// A graph for cuDNN itself.
class Direct {
 public:
  Direct() {
    graph.set_io_data_type(fe::DataType_t::HALF)
        .set_intermediate_data_type(fe::DataType_t::FLOAT)
        .set_compute_data_type(fe::DataType_t::FLOAT);
  }

  template <class T>
  Value bind(const Data<T>& data, Value result = nullptr) {
    if (!result) result = graph.tensor(fe::graph::Tensor_attributes());
    result->set_output(true).set_dim(data.operand.shape()).set_stride(data.operand.layout().strides);
    result->set_data_type(std::same_as<T, float> ? fe::DataType_t::FLOAT : fe::DataType_t::HALF);
    addresses_[result] = data.data();
    return result;
  }

  std::vector<std::function<void()>> engines(cudnnHandle_t handle, std::size_t most, bool has_tensor_cores = true) {
    succeed(graph.validate());
    succeed(graph.build_operation_graph(handle));
    succeed(graph.create_execution_plans({fe::HeurMode_t::A, fe::HeurMode_t::FALLBACK}));
    if (!has_tensor_cores) graph.deselect_numeric_notes({fe::NumericalNote_t::TENSOR_CORE});
    std::vector<std::function<void()>> runs;
    for (std::int64_t i = 0; i < graph.get_execution_plan_count() && runs.size() < most; ++i) {
      if (graph.build_plan_at_index(i).is_bad()) continue;
      runs.emplace_back([=, this, workspace = allocate(graph.get_workspace_size_plan_at_index(i) + 1)] {
        succeed(graph.execute_plan_at_index(handle, addresses_, workspace.get(), i));
      });
    }
    return runs;
  }

  fe::graph::Graph graph;

 private:
  std::unordered_map<Value, void*> addresses_;
};

template <class Convolution>
Convolution padded() {
  return Convolution().set_padding({1, 1}).set_stride({1, 1}).set_dilation({1, 1});
}

std::string title(const std::string& operation, const gyre::Operand& operand) {
  return operation + ", " +
         gyre::describe(
             {.type = operand.type(), .shape = operand.shape(), .strides = gyre::packed_strides(operand.shape())});
}

void convolve_in_loops(std::span<const float> x, std::span<const float> w, std::span<float> y, int channels, int side) {
  for (auto i : gyre::parallel(y.size())) {
    const int plane = i / (side * side);
    float sum = 0;
    for (int tap = 0; tap < channels * 9; ++tap) {
      const int row = (i / side % side) + (tap / 3 % 3) - 1;
      const int col = (i % side) + (tap % 3) - 1;
      const int from = (plane / channels * channels) + (tap / 9);
      if (row >= 0 && row < side && col >= 0 && col < side)
        sum += x[(((from * side) + row) * side) + col] * w[(plane % channels * channels * 9) + tap];
    }
    y[i] = sum;
  }
}

void relu_in_loops(std::span<const float> x, std::span<float> y) {
  for (auto i : gyre::parallel(y.size())) y[i] = std::max(x[i], 0.0F);
}

template <class T>
void convolutions(Race& race, cudnnHandle_t handle, const Shape& shape) {
  using namespace fe::graph;
  constexpr std::size_t engines = 16;
  constexpr bool is_half = std::same_as<T, half>;
  const Data<T> x(race, shape);
  const Data<T> w(race, {shape[1], shape[1], 3, 3});
  const Data<T> y(race, shape);
  const dnn::ConvolutionOptions options{.padding = {1}};
  std::optional<gyre::TaskGraph> loops;
  if constexpr (!is_half) {
    loops.emplace("loops").task("convolve", convolve_in_loops, x.array, w.array, y.array, static_cast<int>(shape[1]),
                                static_cast<int>(shape[2]));
  }
  Direct forward;
  forward.bind(y, forward.graph.conv_fprop(forward.bind(x), forward.bind(w), padded<Conv_fprop_attributes>()));
  race.run(title("convolution", x), dnn::convolution(x, w, y, options), forward.engines(handle, engines, is_half),
           loops);

  Direct data;
  data.bind(y, data.graph.conv_dgrad(data.bind(x), data.bind(w), padded<Conv_dgrad_attributes>()));
  race.run(title("data gradient", x), dnn::convolution_data_gradient(x, w, y, options),
           data.engines(handle, engines, is_half));

  const Data<T> dw(race, w.operand.shape());
  Direct filter;
  filter.bind(dw, filter.graph.conv_wgrad(filter.bind(y), filter.bind(x), padded<Conv_wgrad_attributes>()));
  race.run(title("filter gradient", x), dnn::convolution_filter_gradient(y, x, dw, options),
           filter.engines(handle, engines, is_half));
  if (!is_half) return;

  const Data<T> bias(race, {1, shape[1], 1, 1});
  dnn::Graph layer;
  layer.output(layer.relu(layer.add(layer.convolution(layer.input(x), layer.input(w), options), layer.input(bias))), y);
  Direct fused;
  Value value = fused.graph.conv_fprop(fused.bind(x), fused.bind(w), padded<Conv_fprop_attributes>());
  value = fused.graph.pointwise(value, fused.bind(bias), Pointwise_attributes().set_mode(fe::PointwiseMode_t::ADD));
  fused.bind(y, fused.graph.pointwise(value, Pointwise_attributes().set_mode(fe::PointwiseMode_t::RELU_FWD)));
  race.run(title("convolution, bias and ReLU", x), layer.call(), fused.engines(handle, 4));
}

void attention(Race& race, cudnnHandle_t handle, const Shape& shape) {
  const auto make = [&] { return Data<half>(race, shape, true); };
  const std::array all{make(), make(), make(), make(), make(), make(), make(), make()};
  const auto& [q, k, v, o, d_o, dq, dk, dv] = all;
  const Data<float> sums(race, {shape[0], shape[1], shape[2], 1});
  const dnn::AttentionOptions options{.causal = true, .scale = 0.125};
  const auto causal = [](auto attributes) { return attributes.set_causal_mask(true).set_attn_scale(0.125F); };
  for (const bool is_training : {false, true}) {
    Direct direct;
    const auto results = direct.graph.sdpa(direct.bind(q), direct.bind(k), direct.bind(v),
                                           causal(fe::graph::SDPA_attributes().set_generate_stats(is_training)));
    direct.bind(o, results[0]);
    if (is_training) direct.bind(sums, results[1]);
    race.run(title(is_training ? "attention, training" : "attention", q),
             is_training ? dnn::attention_training(q, k, v, o, sums, options) : dnn::attention(q, k, v, o, options),
             direct.engines(handle, 4));
  }
  Direct back;
  const auto results = back.graph.sdpa_backward(back.bind(q), back.bind(k), back.bind(v), back.bind(o), back.bind(d_o),
                                                back.bind(sums), causal(fe::graph::SDPA_backward_attributes()));
  back.bind(dq, results[0]);
  back.bind(dk, results[1]);
  back.bind(dv, results[2]);
  race.run(title("attention's gradient", q), dnn::attention_gradient(d_o, q, k, v, o, sums, dq, dk, dv, options),
           back.engines(handle, 4));
}

// Each gradient follows its layer, whose results it reads.
void passes(Race& race, cudnnHandle_t handle, const Shape& shape) {
  const Data<float> x(race, shape);
  const Data<float> y(race, shape);
  const Data<float> dy(race, shape);
  const Data<float> dx(race, shape);
  auto* const layout = x.layout.get();
  const auto direct = [&](auto function, auto... arguments) {
    return std::vector<std::function<void()>>{[=] { succeed(function(handle, arguments...)); }};
  };

  const auto relu = own(cudnnCreateActivationDescriptor, cudnnDestroyActivationDescriptor);
  succeed(cudnnSetActivationDescriptor(relu.get(), CUDNN_ACTIVATION_RELU, CUDNN_PROPAGATE_NAN, 0));
  race.run(title("ReLU", x), dnn::relu(x, y),
           direct(cudnnActivationForward, relu.get(), &one, layout, x.data(), &zero, layout, y.data()),
           gyre::TaskGraph("loops").task("relu", relu_in_loops, x.array, y.array));
  race.run(title("ReLU's gradient", x), dnn::relu_gradient(dy, y, dx),
           direct(cudnnActivationBackward, relu.get(), &one, layout, y.data(), layout, dy.data(), layout, y.data(),
                  &zero, layout, dx.data()));

  race.run(title("softmax of channels", x), dnn::softmax(x, y, {.axis = 1}),
           direct(cudnnSoftmaxForward, CUDNN_SOFTMAX_ACCURATE, CUDNN_SOFTMAX_MODE_CHANNEL, &one, layout, x.data(),
                  &zero, layout, y.data()));
  race.run(title("softmax's gradient", x), dnn::softmax_gradient(dy, y, dx, {.axis = 1}),
           direct(cudnnSoftmaxBackward, CUDNN_SOFTMAX_ACCURATE, CUDNN_SOFTMAX_MODE_CHANNEL, &one, layout, y.data(),
                  layout, dy.data(), &zero, layout, dx.data()));

  const Data<float> pooled(race, {shape[0], shape[1], shape[2] / 2, shape[3] / 2});
  const Data<float> slopes(race, pooled.operand.shape());
  auto* const small = pooled.layout.get();
  const auto pool = own(cudnnCreatePoolingDescriptor, cudnnDestroyPoolingDescriptor);
  for (const bool is_max : {true, false}) {
    const std::string name = is_max ? "max pool" : "mean pool";
    succeed(cudnnSetPooling2dDescriptor(pool.get(),
                                        is_max ? CUDNN_POOLING_MAX : CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING,
                                        CUDNN_PROPAGATE_NAN, 2, 2, 0, 0, 2, 2));
    race.run(title(name, x), is_max ? dnn::max_pool(x, pooled) : dnn::mean_pool(x, pooled),
             direct(cudnnPoolingForward, pool.get(), &one, layout, x.data(), &zero, small, pooled.data()));
    race.run(title(name + "'s gradient", x),
             is_max ? dnn::max_pool_gradient(slopes, x, pooled, dx) : dnn::mean_pool_gradient(slopes, dx),
             direct(cudnnPoolingBackward, pool.get(), &one, small, pooled.data(), small, slopes.data(), layout,
                    x.data(), &zero, layout, dx.data()));
  }

  const auto make = [&] { return Data<float>(race, {1, shape[1], 1, 1}); };
  const std::array all{make(), make(), make(), make(), make(), make()};
  const auto& [scale, bias, mean, spread, dscale, dbias] = all;
  auto* const each = scale.layout.get();
  race.run(
      title("batch norm", x), dnn::batch_norm_training(x, scale, bias, y, mean, spread),
      direct(cudnnBatchNormalizationForwardTraining, CUDNN_BATCHNORM_SPATIAL, &one, &zero, layout, x.data(), layout,
             y.data(), each, scale.data(), bias.data(), 0, nullptr, nullptr, 1e-5, mean.data(), spread.data()));
  race.run(title("batch norm's gradient", x), dnn::batch_norm_gradient(dy, x, scale, mean, spread, dx, dscale, dbias),
           direct(cudnnBatchNormalizationBackward, CUDNN_BATCHNORM_SPATIAL, &one, &zero, &one, &zero, layout, x.data(),
                  layout, dy.data(), layout, dx.data(), each, scale.data(), dscale.data(), dbias.data(), 1e-5,
                  mean.data(), spread.data()));
  race.run(title("batch norm, inference", x), dnn::batch_norm_inference(x, scale, bias, mean, spread, y),
           direct(cudnnBatchNormalizationForwardInference, CUDNN_BATCHNORM_SPATIAL, &one, &zero, layout, x.data(),
                  layout, y.data(), each, scale.data(), bias.data(), mean.data(), spread.data(), 1e-5));
}

template <auto... Contest>
void at_two_sizes(Race& race, const Shape& small, const Shape& large) {
  const auto handle = own(cudnnCreate, cudnnDestroy);
  succeed(cudnnSetStream(handle.get(), race.stream.get()));
  for (const Shape& shape : {small, large}) (Contest(race, handle.get(), shape), ...);
}

const Family layers("cudnn", [](Race& race) {
  at_two_sizes<passes, convolutions<float>, convolutions<half>>(race, {1, 32, 14, 14}, {32, 128, 56, 56});
});
const Family heads("cudnn-attention",
                   [](Race& race) { at_two_sizes<attention>(race, {1, 4, 128, 64}, {4, 16, 4096, 128}); });

}  // namespace
}  // namespace bench
