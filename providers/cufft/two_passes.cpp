#include "cufft/two_passes.hpp"

#include <bit>

namespace gyre::providers {
namespace {

using Count = long long;

constexpr Count shortest = 1 << 15;
constexpr Count longest = 1 << 20;
constexpr Count best_cols = 1024;
constexpr Count least_rows = 64;

std::string number(Count value) { return std::to_string(value) + "U"; }

class TwoPasses final : public PreparedCall {
 public:
  TwoPasses(const Call& call, ProviderContext& context)
      : callbacks_(call, context),
        direction_(call.operation == "fft.forward" ? CUFFT_FORWARD : CUFFT_INVERSE),
        length_(call["in"].extent(-1)),
        count_(call["in"].count()) {
    const Count rows = std::max(least_rows, length_ / best_cols);
    const Count cols = length_ / rows;
    const std::string turn =
        "float sine, cosine; const unsigned at = index % " + number(length_) + "; sincospif((float)(at / " +
        number(cols) + " * (at % " + number(cols) + ")) * (" + std::to_string(2 * direction_) + ".0f / " +
        number(length_) + "), &sine, &cosine); " +
        "element = make_float2(element.x * cosine - element.y * sine, element.x * sine + element.y * cosine);";
    callbacks_.attach(down_, Side::load, Callbacks::own_work(call, Side::load), place_in(cols));
    callbacks_.attach(down_, Side::store, turn, place_in(cols));
    make(down_, rows, true);
    callbacks_.attach(across_, Side::store, Callbacks::own_work(call, Side::store), place_in(rows));
    make(across_, cols, false);
    workspace_bytes = count_ * sizeof(cufftComplex);
  }

  void run(const RunArguments& arguments) override {
    callbacks_.pass(arguments);
    queue(down_, arguments.tensors[0], arguments.workspace, stream_of(arguments));
    queue(across_, arguments.workspace, arguments.tensors[1], stream_of(arguments));
  }

 private:
  // A batch has one distance, so cuFFT is told that the signals' matrices lie side by side, and not one after another.
  [[nodiscard]] std::string place_in(Count width) const {
    const std::string across_all = number(count_ / length_ * width);
    return "(unsigned)index % " + across_all + " / " + number(width) + " * " + number(length_) +
           " + (unsigned)index / " + across_all + " * " + number(width) + " + (unsigned)index % " + number(width);
  }

  void make(cufftHandle plan, Count length, bool reads_columns) const {
    const Count batch = count_ / length;
    std::size_t work_area = 0;
    check(cufftSetAutoAllocation(plan, 0), "cufftSetAutoAllocation");
    check(cufftXtMakePlanMany(plan, 1, &length, &length, reads_columns ? batch : 1, reads_columns ? 1 : length,
                              CUDA_C_32F, &length, batch, 1, CUDA_C_32F, batch, &work_area, CUDA_C_32F),
          "cufftXtMakePlanMany");
    if (work_area != 0 || count_kernels(plan) != 1) throw Declined("a pass takes several kernels");
  }

  // With more than one, the result could hold values on their way, which the callback would write over.
  [[nodiscard]] std::size_t count_kernels(cufftHandle plan) const {
    auto* const in = std::bit_cast<cufftComplex*>(std::uintptr_t{1} << 40U);  // Nothing runs.
    check(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeThreadLocal), "cudaStreamBeginCapture");
    const bool is_queued = cufftSetStream(plan, cudaStreamPerThread) == CUFFT_SUCCESS &&
                           cufftXtExec(plan, in, in + count_, direction_) == CUFFT_SUCCESS;
    cudaGraph_t graph = nullptr;
    check(cudaStreamEndCapture(cudaStreamPerThread, &graph), "cudaStreamEndCapture");
    std::size_t nodes = 0;
    cudaGraphGetNodes(graph, nullptr, &nodes);
    cudaGraphDestroy(graph);
    return is_queued ? nodes : 0;
  }

  void queue(cufftHandle plan, void* in, void* out, cudaStream_t stream) const {
    check(cufftSetStream(plan, stream), "cufftSetStream");
    check(cufftXtExec(plan, in, out, direction_), "cufftXtExec");
  }

  Callbacks callbacks_;
  int direction_;
  Count length_;
  Count count_;
  Handle down_;
  Handle across_;
};

}  // namespace

bool suits_two_passes(const Call& call) {
  const auto suits = [](const Tensor& tensor) {
    return tensor.type == Type::c32 && tensor.is_packed() && tensor.alignment >= sizeof(cufftComplex);
  };
  const Count length = call["in"].extent(-1);
  return suits(call["in"]) && suits(call["out"]) && call.attributes.get<std::int64_t>("dimensions") == 1 &&
         std::has_single_bit<std::uint64_t>(length) && length >= shortest && length <= longest &&
         call["in"].count() <= INT32_MAX;
}

std::unique_ptr<PreparedCall> in_two_passes(const Call& call, ProviderContext& context) {
  return std::make_unique<TwoPasses>(call, context);
}

}  // namespace gyre::providers
