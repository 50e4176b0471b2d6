#include <oneapi/dnnl/dnnl.h>

#include <gyre/floats.hpp>

#include "onednn/steps.hpp"

namespace gyre::providers::onednn {
namespace {

Tensor packed(Tensor tensor) {
  std::int64_t step = 1;
  for (std::size_t i = tensor.rank(); i-- > 0; step *= tensor.shape[i]) tensor.strides[i] = step;
  return tensor;
}

Step make_step(const Node& node) {
  for (const auto make : {primitive_step, attention_step, loop_step}) {
    if (Step step = make(node)) return step;
  }
  throw Declined("it has no " + node.operation);
}

// Calls `visit(element, copy)` for each element of the tensor.
void pair_up(const Tensor& tensor, void* memory, float* copy, const auto& visit) {
  const auto walk = [&](auto* elements) {
    for_each_element(tensor.shape, tensor.strides,
                     [&](std::int64_t i, std::int64_t j) { visit(elements[j], copy[i]); });
  };
  if (tensor.type == Type::f16) walk(static_cast<half*>(memory));
  if (tensor.type == Type::bf16) walk(static_cast<bfloat16*>(memory));
  if (tensor.type == Type::f32) walk(static_cast<float*>(memory));
}

// Few CPUs have arithmetic on 16 bits, so any tensor that is not packed floats has such a copy in the workspace.
class Steps final : public PreparedCall {
 public:
  explicit Steps(const Call& call) : tensors_(call.tensors) {
    for (const Tensor& tensor : tensors_) {
      offsets_.push_back(workspace_bytes / sizeof(float));
      if (!is_direct(tensor)) workspace_bytes += tensor.count() * sizeof(float);
    }
    for (const CallNode& given : call.nodes) {
      std::vector<int> places = given.inputs;
      places.insert(places.end(), given.outputs.begin(), given.outputs.end());
      Node node{.operation = given.operation, .attributes = given.attributes, .tensors = {}};
      for (const int place : places) node.tensors.push_back(packed(tensors_[place]));
      steps_.emplace_back(make_step(node), places);
    }
  }

  void run(const RunArguments& arguments) override {
    const auto floats = [&](std::size_t i) {
      return static_cast<float*>(is_direct(tensors_[i]) ? arguments.tensors[i] : arguments.workspace) +
             (is_direct(tensors_[i]) ? 0 : offsets_[i]);
    };
    const auto copy = [&](Use use, const auto& visit) {
      for (std::size_t i = 0; i < tensors_.size(); ++i) {
        if (!is_direct(tensors_[i]) && (tensors_[i].use == use || tensors_[i].use == Use::update))
          pair_up(tensors_[i], arguments.tensors[i], floats(i), visit);
      }
    };
    copy(Use::read, [](auto element, float& wide) { wide = element; });
    for (const auto& [step, places] : steps_) {
      std::vector<float*> data(places.size());
      std::ranges::transform(places, data.begin(), floats);
      step(data);
    }
    copy(Use::write, [](auto& element, float wide) { element = wide; });
  }

 private:
  static bool is_direct(const Tensor& tensor) {
    return tensor.use != Use::none && tensor.type == Type::f32 && tensor.is_packed();
  }

  std::vector<Tensor> tensors_;
  std::vector<std::size_t> offsets_;
  std::vector<std::pair<Step, std::vector<int>>> steps_;
};

class OneDnn final : public Provider {
 public:
  [[nodiscard]] std::string name() const override { return "onednn"; }
  [[nodiscard]] std::string version() const override {
    const dnnl_version_t& found = *dnnl_version();
    return std::to_string(found.major) + "." + std::to_string(found.minor) + "." + std::to_string(found.patch);
  }

  std::unique_ptr<PreparedCall> prepare(const Call& call, ProviderContext& /*context*/) override {
    if (call.nodes.empty()) throw Declined("it has no such operation");
    return std::make_unique<Steps>(call);
  }
};

}  // namespace
}  // namespace gyre::providers::onednn

extern "C" const gyre::ProviderModule gyre_provider = gyre::ProviderModule::of<gyre::providers::onednn::OneDnn>();
