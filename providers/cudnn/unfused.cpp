// cuDNN fuses only some patterns, layouts and sizes, and no product in full FP32. This runs the other graphs.
#include "cublas/cublas.hpp"
#include "cudnn/candidates.hpp"

namespace gyre::providers::cudnn {
namespace {

Prepared prepare_alone(const Call& call, int rank, const Handle& handle, ProviderContext& context) {
  std::string reason = "no engine builds";
  try {
    if (Prepared function = fixed_function(call, handle, context)) return function;
  } catch (const Declined& declined) {
    reason = declined.what();
  }
  const EngineList list = engines(call, handle, context);
  Prepared last;
  for (int index = 0; index < list.count && rank >= 0; ++index) {
    try {
      last = list.build(index);
      --rank;
    } catch (const Declined& declined) {
      reason = declined.what();
    }
  }
  if (!last) throw Declined(reason);
  return last;
}

Prepared prepare_product(Call call, const ProviderContext& context) {
  call.operation = "blas.gemm";
  call.attributes = {
      {"alpha", 1.0},
      {"tf32", std::int64_t{call.tensors[0].type == Type::f32 && call.nodes[0].attributes.flag("tf32")}}};
  for (Tensor& tensor : call.tensors) {
    if (!tensor.has_lines())
      throw Declined("each matrix needs a stride of 1 along one dimension, and lines that lie apart");
    if (tensor.rank() == 3 && tensor.extent(0) == 1) tensor.strides[0] = 0;
  }
  static auto* const handles = new std::map<std::string, Handles>();
  Prepared product = classic_gemm((*handles)[context.device_id], Product(call), usual_workspace);
  if (!product) throw Declined("it takes sizes and strides below 2^31");
  return product;
}

class Sequence final : public PreparedCall {
 public:
  Sequence(const Call& call, int rank, const Handle& handle, ProviderContext& context) {
    for (const Tensor& tensor : call.tensors) {
      offsets_.push_back(intermediate_bytes_);
      if (tensor.use == Use::none) intermediate_bytes_ += aligned(tensor.span() * size_of(tensor.type));
    }
    for (const CallNode& node : call.nodes) {
      Step& step = steps_.emplace_back();
      step.places = node.inputs;
      step.places.push_back(node.outputs[0]);
      Call alone{.nodes = {node}};
      for (const int place : step.places) alone.tensors.emplace_back(call.tensors[place]).use = Use::read;
      alone.tensors.back().use = Use::write;
      std::iota(alone.nodes[0].inputs.begin(), alone.nodes[0].inputs.end(), 0);
      alone.nodes[0].outputs = {static_cast<int>(node.inputs.size())};
      try {
        step.prepared = node.operation == "matmul" ? prepare_product(alone, context)
                                                   : prepare_alone(alone, multiplies(node) ? rank : 0, handle, context);
      } catch (const Declined& declined) {
        throw Declined(alone.tensors.back().name + ": " + declined.what());
      }
      workspace_bytes = std::max(workspace_bytes, intermediate_bytes_ + step.prepared->workspace_bytes);
    }
  }

  void run(const RunArguments& arguments) override {
    auto* const workspace = static_cast<std::byte*>(arguments.workspace);
    for (const Step& step : steps_) {
      std::vector<void*> addresses(step.places.size());
      std::ranges::transform(step.places, addresses.begin(), [&](int place) {
        auto* const given = arguments.at<std::byte>(place);
        return given != nullptr ? given : workspace + offsets_[place];
      });
      step.prepared->run({addresses, workspace + intermediate_bytes_, arguments.stream, arguments.is_capturing});
    }
  }

 private:
  struct Step {
    Prepared prepared;
    std::vector<int> places;
  };

  std::vector<Step> steps_;
  std::vector<std::size_t> offsets_;
  std::size_t intermediate_bytes_ = 0;
};

}  // namespace

Prepared unfused(const Call& call, int rank, const Handle& handle, ProviderContext& context) {
  return std::make_unique<Sequence>(call, rank, handle, context);
}

}  // namespace gyre::providers::cudnn
