// Describes a call to cuDNN's graph API. No other file of the provider includes cudnn-frontend, which compiles slowly.
#include <cudnn_frontend.h>

#include "cudnn/candidates.hpp"

namespace gyre::providers::cudnn {
namespace {

namespace fe = cudnn_frontend;
using Value = std::shared_ptr<fe::graph::Tensor_attributes>;
using Values = std::vector<Value>;

const std::map<std::string, fe::PointwiseMode_t> pointwise_modes{
    {"add", fe::PointwiseMode_t::ADD},       {"subtract", fe::PointwiseMode_t::SUB},
    {"multiply", fe::PointwiseMode_t::MUL},  {"divide", fe::PointwiseMode_t::DIV},
    {"maximum", fe::PointwiseMode_t::MAX},   {"minimum", fe::PointwiseMode_t::MIN},
    {"relu", fe::PointwiseMode_t::RELU_FWD}, {"sigmoid", fe::PointwiseMode_t::SIGMOID_FWD},
    {"tanh", fe::PointwiseMode_t::TANH_FWD}, {"gelu", fe::PointwiseMode_t::GELU_FWD},
    {"exp", fe::PointwiseMode_t::EXP},       {"relu_gradient", fe::PointwiseMode_t::RELU_BWD}};
const std::map<std::string, fe::ReductionMode_t> reduction_modes{
    {"sum", fe::ReductionMode_t::ADD}, {"max", fe::ReductionMode_t::MAX}, {"min", fe::ReductionMode_t::MIN}};

// A refusal can list every check of every engine. Its first lines have the first engine's cause.
void require(fe::error_t status) {
  if (status.is_good()) return;
  std::string message = status.get_message();
  message = message.substr(0, message.find('\n', message.find("Reason")));
  std::ranges::replace(message, '\n', ' ');
  throw Declined(message);
}

template <class Convolution>
Convolution convolution(const Attributes& attributes) {
  return Convolution()
      .set_stride(attributes.get<Shape>("stride"))
      .set_padding(attributes.get<Shape>("padding"))
      .set_dilation(attributes.get<Shape>("dilation"));
}

template <class Attention>
Attention attention(const Attributes& attributes, const Value& q, const Value& k) {
  Attention result;
  result.set_attn_scale(static_cast<float>(attributes.get<double>("scale")));
  const std::int64_t queries = q->get_dim()[2];
  // One query sees every key.
  if (!attributes.flag("causal") || queries == 1) return result;
  return queries == k->get_dim()[2] ? result.set_causal_mask(true) : result.set_causal_mask_bottom_right(true);
}

class Translation {
 public:
  Translation(const Call& call, ProviderContext& context)
      : call_(call), context_(context), values_(call.tensors.size()) {
    graph->set_io_data_type(type_of(call.tensors.front()))
        .set_intermediate_data_type(fe::DataType_t::FLOAT)
        .set_compute_data_type(fe::DataType_t::FLOAT);
    for (const CallNode& node : call.nodes) {
      Values inputs;
      for (const int place : node.inputs) inputs.push_back(values_[place] ? values_[place] : input(place));
      const Values results = add(node, inputs);
      for (std::size_t i = 0; i < node.outputs.size(); ++i)
        values_[node.outputs[i]] = bind(results[i], node.outputs[i]);
    }
  }

  std::shared_ptr<fe::graph::Graph> graph = std::make_shared<fe::graph::Graph>();
  /// The call's tensor for each of the graph's that has memory, by its identifier.
  std::map<std::int64_t, int> places;
  /// The memory of those that are not the call's.
  std::map<std::int64_t, std::shared_ptr<void>> constants;

 private:
  static fe::DataType_t type_of(const Tensor& tensor) {
    if (tensor.type == Type::f32) return fe::DataType_t::FLOAT;
    return tensor.type == Type::f16 ? fe::DataType_t::HALF : fe::DataType_t::BFLOAT16;
  }

  Value input(int place) { return values_[place] = bind(graph->tensor(fe::graph::Tensor_attributes()), place); }

  Value bind(const Value& value, int place) {
    const Tensor tensor = with_rank(call_.tensors[place], 3);
    const bool is_virtual = tensor.use == Use::none;
    const bool is_factor = std::ranges::any_of(call_.nodes, [&](const CallNode& node) {
      return multiplies(node) && std::ranges::count(node.inputs, place) != 0;
    });
    value->set_dim(tensor.shape).set_stride(tensor.strides).set_is_virtual(is_virtual);
    value->set_data_type(is_virtual && !is_factor ? fe::DataType_t::FLOAT : type_of(tensor));
    if (is_virtual) return value;
    const std::int64_t identifier = next_identifier_++;
    value->set_uid(identifier).set_alignment(static_cast<std::int64_t>(tensor.alignment));
    places[identifier] = place;
    return value;
  }

  Values add(const CallNode& node, const Values& in) {
    using namespace fe::graph;
    const std::string& name = node.operation;
    const Attributes& given = node.attributes;
    if (pointwise_modes.contains(name)) {
      const auto mode = Pointwise_attributes().set_mode(pointwise_modes.at(name));
      return {in.size() == 1 ? graph->pointwise(in[0], mode) : graph->pointwise(in[0], in[1], mode)};
    }
    if (reduction_modes.contains(name))
      return {graph->reduction(in[0], Reduction_attributes().set_mode(reduction_modes.at(name)))};
    if (name == "matmul") return {graph->matmul(in[0], in[1], Matmul_attributes())};
    if (name == "convolution") return {graph->conv_fprop(in[0], in[1], convolution<Conv_fprop_attributes>(given))};
    if (name == "convolution_data_gradient")
      return {graph->conv_dgrad(in[0], in[1], convolution<Conv_dgrad_attributes>(given))};
    if (name == "convolution_filter_gradient")
      return {graph->conv_wgrad(in[0], in[1], convolution<Conv_wgrad_attributes>(given))};
    if (name == "max_pool" || name == "mean_pool") return {pool(given, name == "max_pool", in[0])};
    if (name == "batch_norm_training") return batch_norm(node, in);
    if (name == "batch_norm_gradient") {
      return list(graph->batchnorm_backward(
          in[0], in[1], in[2], Batchnorm_backward_attributes().set_saved_mean_and_inv_variance(in[3], in[4])));
    }
    if (name == "attention" || name == "attention_training") {
      return list(graph->sdpa(in[0], in[1], in[2],
                              attention<SDPA_attributes>(given, in[0], in[1]).set_generate_stats(name != "attention")));
    }
    if (name == "attention_gradient") return attention_gradient(given, in);
    throw Declined("its graph API has no " + name);
  }

  Value pool(const Attributes& given, bool is_max, const Value& x) const {
    using Mode = fe::ResampleMode_t;
    return graph->resample(x,
                           fe::graph::Resample_attributes()
                               .set_generate_index(false)
                               .set_resampling_mode(is_max ? Mode::MAXPOOL : Mode::AVGPOOL_EXCLUDE_PADDING)
                               .set_padding_mode(is_max ? fe::PaddingMode_t::NEG_INF_PAD : fe::PaddingMode_t::ZERO_PAD)
                               .set_window(given.get<Shape>("window"))
                               .set_stride(given.get<Shape>("stride"))
                               .set_pre_padding(given.get<Shape>("padding"))
                               .set_post_padding(given.get<Shape>("padding")))[0];
  }

  Values batch_norm(const CallNode& node, const Values& in) {
    const auto scalar = [&](const char* name) {
      const Shape ones(in[0]->get_dim().size(), 1);
      const fe::graph::Tensor_attributes number(static_cast<float>(node.attributes.get<double>(name)));
      const Value value = graph->tensor(number);
      value->set_dim(ones).set_stride(ones);
      return value;
    };
    fe::graph::Batchnorm_attributes attributes;
    Value epsilon = scalar("epsilon");
    attributes.set_epsilon(epsilon);
    if (node.outputs.size() > 3) {
      Values running{input(node.outputs[3]), input(node.outputs[4]), scalar("momentum")};
      attributes.set_previous_running_stats(running[0], running[1], running[2]);
    }
    return list(graph->batchnorm(in[0], in[1], in[2], attributes));
  }

  Values attention_gradient(const Attributes& given, const Values& in) {
    auto attributes = attention<fe::graph::SDPA_backward_attributes>(given, in[1], in[2]);
    // A part of a tile of keys needs a padding mask. cudnn-frontend would add one itself, but copies its lengths from a
    // temporary on the host, which is gone when a CUDA graph is replayed.
    if (in[2]->get_dim()[2] % 128 != 0)
      attributes.set_padding_mask(true).set_seq_len_q(lengths(in[1])).set_seq_len_kv(lengths(in[2]));
    return list(graph->sdpa_backward(in[1], in[2], in[3], in[4], in[0], in[5], attributes));
  }

  Value lengths(const Value& sequences) {
    const Shape shape = sequences->get_dim();
    const std::vector<std::int32_t> numbers(shape[0], shape[2]);
    const std::size_t bytes = std::span(numbers).size_bytes();
    const std::int64_t identifier = next_identifier_++;
    constants[identifier] = context_.allocate(bytes);
    queue_copy(constants[identifier].get(), numbers.data(), bytes, cudaStreamPerThread);
    check(cudaStreamSynchronize(cudaStreamPerThread));
    return graph->tensor(fe::graph::Tensor_attributes()
                             .set_uid(identifier)
                             .set_dim({shape[0], 1, 1, 1})
                             .set_stride({1, 1, 1, 1})
                             .set_data_type(fe::DataType_t::INT32));
  }

  static Values list(const auto& values) { return {values.begin(), values.end()}; }

  const Call& call_;
  ProviderContext& context_;
  Values values_;
  std::int64_t next_identifier_ = 1;
};

class Engine final : public PreparedCall {
 public:
  Engine(const Translation& translation, int index, Handle handle)
      : handle_(std::move(handle)),
        graph_(translation.graph),
        places_(translation.places),
        constants_(translation.constants),
        index_(index) {
    require(graph_->build_plan_at_index(index));
    workspace_bytes = graph_->get_workspace_size_plan_at_index(index);
  }

  void run(const RunArguments& arguments) override {
    std::unordered_map<std::int64_t, void*> addresses;
    for (const auto [identifier, place] : places_) addresses[identifier] = arguments.tensors[place];
    for (const auto& [identifier, memory] : constants_) addresses[identifier] = memory.get();
    check(cudnnSetStream(handle_.get(), stream_of(arguments)));
    fe::error_t status = graph_->execute_plan_at_index(handle_.get(), addresses, arguments.workspace, index_);
    if (status.is_bad()) throw std::runtime_error(status.get_message());
  }

 private:
  Handle handle_;
  std::shared_ptr<fe::graph::Graph> graph_;
  std::map<std::int64_t, int> places_;
  std::map<std::int64_t, std::shared_ptr<void>> constants_;
  int index_;
};

}  // namespace

EngineList engines(const Call& call, const Handle& handle, ProviderContext& context) try {
  const auto translation = std::make_shared<Translation>(call, context);
  fe::graph::Graph& graph = *translation->graph;
  require(graph.validate());
  require(graph.build_operation_graph(handle.get()));
  require(graph.create_execution_plans({fe::HeurMode_t::A, fe::HeurMode_t::FALLBACK}));

  using Note = fe::NumericalNote_t;
  graph.deselect_numeric_notes({Note::DOWN_CONVERT_INPUTS, Note::REDUCED_PRECISION_REDUCTION});
  const auto is_strict = [](const CallNode& node) { return multiplies(node) && !node.attributes.flag("tf32"); };
  if (call.tensors.front().type == Type::f32) {
    for (const CallNode& node : call.nodes) {
      if (!is_strict(node)) continue;
      if (node.operation == "matmul") throw Declined("it fuses a product of floats only with tf32");
      graph.deselect_numeric_notes({Note::TENSOR_CORE});
    }
  }
  require(graph.check_support());
  return {.count = static_cast<int>(graph.get_execution_plan_count()),
          .build = [=](int index) { return std::make_unique<Engine>(*translation, index, handle); }};
} catch (const fe::cudnnException& error) {
  throw Declined(error.what());
}

}  // namespace gyre::providers::cudnn
