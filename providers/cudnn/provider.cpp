#include <mutex>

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

// The same call, in the shapes that cuDNN expects.
Call reshaped(Call call) {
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

// Times the first engines that build, and the fixed function.
Prepared fastest_whole(const Call& call, const Handle& handle, ProviderContext& context) {
  EngineList list;
  Prepared function;
  std::string reason;
  try {
    list = engines(call, handle, context);
  } catch (const Declined& declined) {
    reason = declined.what();
  }
  try {
    function = fixed_function(call, handle, context);
  } catch (const Declined& declined) {
    reason = declined.what();
  }
  if (list.count == 0 && !function) throw Declined(reason);
  // Except for a lone convolution's, engines are compiled when they are built, which takes far longer than timing them.
  const std::int64_t usual = call.operation.starts_with("dnn.convolution") ? 20 : (function ? 1 : 4);
  std::int64_t left = call.tuning.get("engines", usual);
  return context.fastest(list.count + 1, [&](int number) -> Prepared {
    if (number == list.count) return std::move(function);
    if (left <= 0) return nullptr;
    Prepared engine = list.build(number);
    --left;
    return engine;
  });
}

class Cudnn final : public Provider {
 public:
  [[nodiscard]] std::string name() const override { return "nvidia/cudnn"; }
  [[nodiscard]] std::string version() const override {
    const std::size_t number = cudnnGetVersion();
    return std::to_string(number / 10000) + "." + std::to_string(number / 100 % 100) + "." +
           std::to_string(number % 100);
  }

  Prepared prepare(const Call& given, ProviderContext& context) override {
    if (given.nodes.empty()) throw Declined("it has no such operation");
    const Call call = reshaped(given);
    const Handle handle = borrow_handle(context.device_id);
    try {
      return fastest_whole(call, handle, context);
    } catch (const Declined&) {
      if (call.operation != "dnn.graph" || call.tuning.flag("must_fuse")) throw;
    }
    const int ranks = std::ranges::any_of(call.nodes, multiplies) ? 3 : 1;
    return context.fastest(ranks, [&](int rank) { return unfused(call, rank, handle, context); });
  }
};

}  // namespace
}  // namespace gyre::providers::cudnn

extern "C" const gyre::ProviderModule gyre_provider = gyre::ProviderModule::of<gyre::providers::cudnn::Cudnn>();
