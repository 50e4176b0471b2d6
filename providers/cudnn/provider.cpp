#include <mutex>
#include <optional>

#include "common/tuning.hpp"
#include "cudnn/candidates.hpp"

namespace gyre::providers::cudnn {
namespace {

// Each prepared call has a handle to itself, since a handle's inner streams join any capture that it is used in. They
// are lent and never destroyed, which would wait for the device and so break another thread's capture.
Handle borrow_handle(const std::string& device) {
  struct Pool {
    std::mutex mutex;
    std::multimap<std::string, cudnnHandle_t> idle;
  };
  static auto* const pool = new Pool();
  const std::scoped_lock lock(pool->mutex);
  cudnnHandle_t handle = nullptr;
  if (const auto idle = pool->idle.extract(device)) {
    handle = idle.mapped();
    check(cudnnSetStream(handle, nullptr));  // Its last one may be gone.
  } else {
    check(cudnnCreate(&handle));
  }
  return {handle, [device](cudnnHandle_t returned) {
            const std::scoped_lock returning(pool->mutex);
            pool->idle.emplace(device, returned);
          }};
}

// cuDNN's softmax runs along the second of four dimensions.
void move_axis_to_channels(Call& call) {
  const auto axis = call.nodes[0].attributes.get<std::int64_t>("axis");
  const bool are_packed = std::ranges::all_of(call.tensors, &Tensor::is_packed);
  for (Tensor& tensor : call.tensors) {
    if (are_packed) {
      pack(tensor, false);
      const std::int64_t inner = tensor.strides[axis];
      tensor.shape = {tensor.count() / tensor.shape[axis] / inner, tensor.shape[axis], inner, 1};
      pack(tensor, false);
      continue;
    }
    const std::int64_t from_end = std::ssize(tensor.shape) - axis;
    tensor = with_rank(tensor, 4);
    std::swap(tensor.shape[1], tensor.shape.end()[-from_end]);
    std::swap(tensor.strides[1], tensor.strides.end()[-from_end]);
  }
}

void shape_batch_norm(Call& call) {
  const std::size_t rank = std::max<std::size_t>(call["x"].rank(), 4);
  for (Tensor& tensor : call.tensors) {
    const bool is_per_channel = tensor.name != "x" && tensor.name != "y" && tensor.name != "dx" && tensor.name != "dy";
    if (is_per_channel) tensor.shape = {1, tensor.count()};
    tensor.shape.resize(rank, 1);
    tensor.strides.resize(rank, 1);
    if (is_per_channel) pack(tensor, call["x"].stride(1) == 1);
  }
}

// cuDNN refuses a reduction whose axes all have an extent of 1.
void replace_idle_reductions(Call& call) {
  for (CallNode& node : call.nodes) {
    const std::string& name = node.operation;
    const bool is_reduction = name == "sum" || name == "mean" || name == "max" || name == "min";
    if (!is_reduction || call.tensors[node.inputs[0]].shape != call.tensors[node.outputs[0]].shape) continue;
    node.operation = "maximum";
    node.inputs = {node.inputs[0], node.inputs[0]};
  }
}

// The same call, in the shapes that cuDNN expects.
Call reshaped(Call call) {
  replace_idle_reductions(call);
  if (call.operation.starts_with("dnn.softmax")) move_axis_to_channels(call);
  if (call.operation.starts_with("dnn.batch_norm")) shape_batch_norm(call);
  if (const int place = call.find("log_sums"); place >= 0) {
    call.tensors[place].shape = call["q"].shape;
    call.tensors[place].shape.back() = 1;
    pack(call.tensors[place], false);
  }
  const auto is_channels_last = [](const Tensor& tensor) {
    return tensor.use != Use::none && tensor.rank() >= 4 && tensor.stride(1) == 1 && tensor.stride(-1) > 1;
  };
  const bool has_channels_last = std::ranges::any_of(call.tensors, is_channels_last);
  for (Tensor& tensor : call.tensors) {
    if (tensor.use == Use::none) pack(tensor, has_channels_last && tensor.rank() >= 4);
  }
  return call;
}

// Both were seen with cuDNN 9.14 on an H100.
void decline_known_faults(const Call& call) {
  // An engine multiplies the first factor of the first by the second of the last, and ignores all between.
  if (std::ranges::count_if(call.nodes, multiplies) > 1) throw Declined("it fuses at most one product");
  if (call.operation.ends_with("pool") && call.tensors.front().type == Type::bf16)
    throw Declined("its first engine for pools gets bfloat16 wrong");
}

// The user's own loop was exact, and a fused engine may use the GPU's approximate tanh.
void decline_approximations(const Call& call) {
  const std::string& last = call.nodes.back().operation;
  const bool is_strict = call.tensors.front().type == Type::f32 && !call.nodes.front().attributes.flag("tf32");
  if (is_strict && (last == "tanh" || last == "gelu"))
    throw Declined("its " + last + " is only known to be as exact as 16 bits are");
}

// The first numbers are for a graph's nodes one after another, or a layer's fixed function. The engines follow.
class Candidates {
 public:
  Candidates(const Call& call, ProviderContext& context) : call_(call), context_(context) {
    try {
      decline_known_faults(call_);
      engines_ = engines(call_, handle_, context_);
    } catch (const Declined& declined) {
      reason_ = declined.what();
    }
  }

  [[nodiscard]] int count() const { return first_engine_ + engines_.count; }

  Prepared make(int number) {
    if (number >= first_engine_) return make_engine(number - first_engine_);
    is_unproven_ = true;
    if (is_graph_ && !call_.tuning.flag("must_fuse")) return unfused(call_, number, handle_, context_);
    Prepared function = is_graph_ ? nullptr : fixed_function(call_, handle_, context_);
    if (!function) throw Declined(reason_);
    usual_engines_ = 1;
    return function;
  }

 private:
  Prepared make_engine(int index) {
    if (built_ >= std::max<std::int64_t>(call_.tuning.get("engines", usual_engines_), 1)) return nullptr;
    Prepared engine = engines_.build(index);
    ++built_;
    if (is_unproven_) prove(*engine);
    return engine;
  }

  void prove(PreparedCall& engine) {
    if (!witness_) {
      Prepared trusted;
      try {
        trusted = is_graph_ ? unfused(call_, 0, handle_, context_) : fixed_function(call_, handle_, context_);
      } catch (const Declined&) {
        if (is_graph_) throw;
      }
      if (!trusted) return;  // Only engines do this layer.
      witness_.emplace(call_, *trusted, context_);
    }
    witness_->require_agreement(engine);
  }

  const Call& call_;
  ProviderContext& context_;
  Handle handle_ = borrow_handle(context_.device_id);
  bool is_graph_ = call_.operation == "dnn.graph";
  int first_engine_ = is_graph_ && std::ranges::count(call_.nodes, "convolution", &CallNode::operation) != 0 ? 3 : 1;
  EngineList engines_;
  std::string reason_ = "with must_fuse, only engines serve it";
  // Except for a lone convolution's, engines are compiled when they are built, which takes far longer than timing them.
  std::int64_t usual_engines_ = call_.operation.starts_with("dnn.convolution") ? 20 : 4;
  std::int64_t built_ = 0;
  // An engine that is asked for before candidate 0 is a cached winner, which was checked when it won.
  bool is_unproven_ = call_.tuning.contains("algorithm");
  std::optional<Witness> witness_;
};

class Cudnn final : public Provider {
 public:
  [[nodiscard]] std::string name() const override { return "nvidia/cudnn"; }
  [[nodiscard]] bool takes(Fold fold) const override { return fold == Fold::epilogue; }
  [[nodiscard]] std::string version() const override { return version_from(cudnnGetProperty); }

  Prepared prepare(const Call& given, ProviderContext& context) override {
    if (given.nodes.empty()) throw Declined("it has no such operation");
    check_tuning(given, {"algorithm", "engines", "must_fuse"});
    if (given.attributes.flag("folded")) decline_approximations(given);
    const Call call = reshaped(given);
    Candidates candidates(call, context);
    return choose(call, context, candidates.count(), [&](int number) { return candidates.make(number); });
  }
};

}  // namespace
}  // namespace gyre::providers::cudnn

extern "C" const gyre::ProviderModule gyre_provider = gyre::ProviderModule::of<gyre::providers::cudnn::Cudnn>();
