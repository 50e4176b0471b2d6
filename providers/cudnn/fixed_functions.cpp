#include <limits>

#include "cudnn/candidates.hpp"

// The graph API has no softmax, and the others only in some layouts.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace gyre::providers::cudnn {
namespace {

constexpr float one = 1;
constexpr float zero = 0;

std::vector<int> ints(const Shape& numbers) { return {numbers.begin(), numbers.end()}; }

// A function's arguments, with the node's inputs and then its outputs numbered from 0.
struct Operands {
  cudnnContext* handle;
  std::vector<cudnnTensorDescriptor_t> layout;
  std::vector<void*> data;
  void* workspace;
};

class Function final : public PreparedCall {
 public:
  Function(const Call& call, Handle handle) : handle_(std::move(handle)), places_(call.nodes[0].inputs) {
    places_.insert(places_.end(), call.nodes[0].outputs.begin(), call.nodes[0].outputs.end());
    operands.handle = handle_.get();
    for (const int place : places_) {
      const Tensor tensor = with_rank(call.tensors[place], 4);
      if (std::max({tensor.span(), tensor.count(), std::ranges::max(tensor.strides)}) > std::numeric_limits<int>::max())
        throw Declined(tensor.name + " has too many elements");
      const cudnnDataType_t type = tensor.type == Type::f32
                                       ? CUDNN_DATA_FLOAT
                                       : (tensor.type == Type::f16 ? CUDNN_DATA_HALF : CUDNN_DATA_BFLOAT16);
      operands.layout.push_back(
          descriptors_.emplace_back(own(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor)).get());
      check(cudnnSetTensorNdDescriptor(operands.layout.back(), type, static_cast<int>(tensor.rank()),
                                       ints(tensor.shape).data(), ints(tensor.strides).data()));
    }
  }

  void run(const RunArguments& arguments) override {
    operands.data.clear();
    for (const int place : places_) operands.data.push_back(arguments.tensors[place]);
    operands.workspace = arguments.workspace;
    check(cudnnSetStream(operands.handle, stream_of(arguments)));
    check(body(operands));
  }

  using Body = std::function<cudnnStatus_t(const Operands&)>;
  Body body;
  Operands operands{};

 private:
  Handle handle_;
  std::vector<int> places_;
  std::vector<std::shared_ptr<cudnnTensorStruct>> descriptors_;
};

Function::Body activation(const CallNode& node, int mode, Function& /*function*/) {
  const auto kind = own(cudnnCreateActivationDescriptor, cudnnDestroyActivationDescriptor);
  check(cudnnSetActivationDescriptor(kind.get(), static_cast<cudnnActivationMode_t>(mode), CUDNN_PROPAGATE_NAN, 0));
  return [kind, is_forward = node.inputs.size() == 1](const Operands& operands) {
    const auto& [handle, layout, data, workspace] = operands;
    if (is_forward)
      return cudnnActivationForward(handle, kind.get(), &one, layout[0], data[0], &zero, layout[1], data[1]);
    // Only ReLU's gradient reads x, and y is positive wherever that is.
    return cudnnActivationBackward(handle, kind.get(), &one, layout[1], data[1], layout[0], data[0], layout[1], data[1],
                                   &zero, layout[2], data[2]);
  };
}

Function::Body softmax(const CallNode& node, int /*mode*/, Function& /*function*/) {
  return [is_forward = node.inputs.size() == 1](const Operands& operands) {
    const auto& [handle, layout, data, workspace] = operands;
    if (is_forward) {
      return cudnnSoftmaxForward(handle, CUDNN_SOFTMAX_ACCURATE, CUDNN_SOFTMAX_MODE_CHANNEL, &one, layout[0], data[0],
                                 &zero, layout[1], data[1]);
    }
    return cudnnSoftmaxBackward(handle, CUDNN_SOFTMAX_ACCURATE, CUDNN_SOFTMAX_MODE_CHANNEL, &one, layout[1], data[1],
                                layout[0], data[0], &zero, layout[2], data[2]);
  };
}

Function::Body pool(const CallNode& node, int mode, Function& /*function*/) {
  const auto kind = own(cudnnCreatePoolingDescriptor, cudnnDestroyPoolingDescriptor);
  const auto list = [&](const char* name) { return ints(node.attributes.get<Shape>(name)); };
  check(cudnnSetPoolingNdDescriptor(kind.get(), static_cast<cudnnPoolingMode_t>(mode), CUDNN_PROPAGATE_NAN,
                                    static_cast<int>(list("window").size()), list("window").data(),
                                    list("padding").data(), list("stride").data()));
  return [kind, is_forward = !node.operation.ends_with("gradient")](const Operands& operands) {
    const auto& [handle, layout, data, workspace] = operands;
    if (is_forward) return cudnnPoolingForward(handle, kind.get(), &one, layout[0], data[0], &zero, layout[1], data[1]);
    // A mean's gradient reads neither x nor y, so dx and dy stand in for them.
    const std::size_t y = data.size() - 2;
    return cudnnPoolingBackward(handle, kind.get(), &one, layout[y], data[y], layout[0], data[0], layout[1], data[1],
                                &zero, layout.back(), data.back());
  };
}

Function::Body batch_norm(const CallNode& node, int /*mode*/, Function& /*function*/) {
  const auto epsilon = node.attributes.get<double>("epsilon");
  const auto momentum = node.attributes.get<double>("momentum");
  return [=, results = node.outputs.size(), is_training = node.inputs.size() == 3](const Operands& operands) {
    const auto& [handle, layout, data, workspace] = operands;
    constexpr auto mode = CUDNN_BATCHNORM_SPATIAL;
    if (is_training) {
      return cudnnBatchNormalizationForwardTraining(
          handle, mode, &one, &zero, layout[0], data[0], layout[3], data[3], layout[1], data[1], data[2], momentum,
          results > 3 ? data[6] : nullptr, results > 3 ? data[7] : nullptr, epsilon, data[4], data[5]);
    }
    if (results == 1) {
      return cudnnBatchNormalizationForwardInference(handle, mode, &one, &zero, layout[0], data[0], layout[5], data[5],
                                                     layout[1], data[1], data[2], data[3], data[4], epsilon);
    }
    return cudnnBatchNormalizationBackward(handle, mode, &one, &zero, &one, &zero, layout[1], data[1], layout[0],
                                           data[0], layout[5], data[5], layout[2], data[2], data[6], data[7], epsilon,
                                           data[3], data[4]);
  };
}

Function::Body binary(const CallNode& node, int mode, Function& /*function*/) {
  const auto kind = own(cudnnCreateOpTensorDescriptor, cudnnDestroyOpTensorDescriptor);
  check(cudnnSetOpTensorDescriptor(kind.get(), static_cast<cudnnOpTensorOp_t>(mode), CUDNN_DATA_FLOAT,
                                   CUDNN_PROPAGATE_NAN));
  return [kind, sign = node.operation == "subtract" ? -one : one](const Operands& operands) {
    const auto& [handle, layout, data, workspace] = operands;
    return cudnnOpTensor(handle, kind.get(), &one, layout[0], data[0], &sign, layout[1], data[1], &zero, layout[2],
                         data[2]);
  };
}

Function::Body reduction(const CallNode& /*node*/, int mode, Function& function) {
  const auto kind = own(cudnnCreateReduceTensorDescriptor, cudnnDestroyReduceTensorDescriptor);
  check(cudnnSetReduceTensorDescriptor(kind.get(), static_cast<cudnnReduceTensorOp_t>(mode), CUDNN_DATA_FLOAT,
                                       CUDNN_PROPAGATE_NAN, CUDNN_REDUCE_TENSOR_NO_INDICES, CUDNN_32BIT_INDICES));
  check(cudnnGetReductionWorkspaceSize(function.operands.handle, kind.get(), function.operands.layout[0],
                                       function.operands.layout[1], &function.workspace_bytes));
  return [kind, bytes = function.workspace_bytes](const Operands& operands) {
    const auto& [handle, layout, data, workspace] = operands;
    return cudnnReduceTensor(handle, kind.get(), nullptr, 0, workspace, bytes, &one, layout[0], data[0], &zero,
                             layout[1], data[1]);
  };
}

// An operation's gradient has the same entry.
const std::map<std::string, std::pair<Function::Body (*)(const CallNode&, int, Function&), int>> functions{
    {"relu", {activation, CUDNN_ACTIVATION_RELU}},
    {"sigmoid", {activation, CUDNN_ACTIVATION_SIGMOID}},
    {"tanh", {activation, CUDNN_ACTIVATION_TANH}},
    {"softmax", {softmax, 0}},
    {"max_pool", {pool, CUDNN_POOLING_MAX}},
    {"mean_pool", {pool, CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING}},
    {"batch_norm", {batch_norm, 0}},
    {"batch_norm_inference", {batch_norm, 0}},
    {"batch_norm_training", {batch_norm, 0}},
    {"add", {binary, CUDNN_OP_TENSOR_ADD}},
    {"subtract", {binary, CUDNN_OP_TENSOR_ADD}},
    {"multiply", {binary, CUDNN_OP_TENSOR_MUL}},
    {"maximum", {binary, CUDNN_OP_TENSOR_MAX}},
    {"minimum", {binary, CUDNN_OP_TENSOR_MIN}},
    {"sum", {reduction, CUDNN_REDUCE_TENSOR_ADD}},
    {"mean", {reduction, CUDNN_REDUCE_TENSOR_AVG}},
    {"max", {reduction, CUDNN_REDUCE_TENSOR_MAX}},
    {"min", {reduction, CUDNN_REDUCE_TENSOR_MIN}}};

// These functions tell what they support only when they are called.
void try_out(Function& function, const Call& call, ProviderContext& context) {
  std::vector<std::shared_ptr<void>> memory{context.allocate(function.workspace_bytes)};
  std::vector<void*> addresses;
  addresses.reserve(call.tensors.size());
  for (const Tensor& tensor : call.tensors)
    addresses.push_back(memory.emplace_back(context.allocate(tensor.span() * size_of(tensor.type))).get());
  function.run({.tensors = addresses, .workspace = memory[0].get(), .stream = cudaStreamPerThread});
  check(cudaStreamSynchronize(cudaStreamPerThread));
}

}  // namespace

Prepared fixed_function(const Call& call, const Handle& handle, ProviderContext& context) {
  const CallNode& node = call.nodes[0];
  const auto found = functions.find(node.operation.substr(0, node.operation.find("_gradient")));
  if (call.nodes.size() != 1 || found == functions.end()) return nullptr;
  try {
    auto function = std::make_unique<Function>(call, handle);
    function->body = found->second.first(node, found->second.second, *function);
    try_out(*function, call, context);
    return function;
  } catch (const std::runtime_error& error) {
    throw Declined(node.operation + " does not take these types, shapes and strides: " + error.what());
  }
}

}  // namespace gyre::providers::cudnn
