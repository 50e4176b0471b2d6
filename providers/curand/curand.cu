// On cuRAND's device API. Its host API keeps part of its place in the sequence on the host, where the replays of a CUDA
// graph would not advance it.
#include <curand_kernel.h>

#include "common/cudart.hpp"
#include "common/random_call.hpp"

namespace gyre::providers {
namespace {

constexpr int threads = 128;
constexpr int blocks_for_a_processor = 64;

// What one block of Philox's bits gives.
template <class Real>
struct alignas(16) Numbers {
  static constexpr int count = 16 / sizeof(Real);
  Real values[count];
};

template <class Real, bool IsNormal>
__device__ Numbers<Real> draw(curandStatePhilox4_32_10_t& state) {
  if constexpr (sizeof(Real) == sizeof(float)) {
    const float4 drawn = IsNormal ? curand_normal4(&state) : curand_uniform4(&state);
    return {drawn.x, drawn.y, drawn.z, drawn.w};
  } else {
    const double2 drawn = IsNormal ? curand_normal2_double(&state) : curand_uniform2_double(&state);
    return {drawn.x, drawn.y};
  }
}

// Each run has a subsequence. Each block counts the runs for itself, so that none has to wait for the others.
template <class Real, bool IsNormal>
__global__ void __launch_bounds__(threads) fill(void* memory, const RandomCall call, std::uint64_t* runs) {
  constexpr int width = Numbers<Real>::count;
  const std::uint64_t run = runs[blockIdx.x];
  __syncthreads();
  if (threadIdx.x == 0) runs[blockIdx.x] = run + 1;

  auto* const out = static_cast<Real*>(memory);
  const bool is_aligned = reinterpret_cast<std::uintptr_t>(out) % alignof(Numbers<Real>) == 0;
  const auto mean = static_cast<Real>(call.mean);
  const auto deviation = static_cast<Real>(call.deviation);
  for (std::int64_t i = (blockIdx.x * threads) + threadIdx.x; i * width < call.count; i += gridDim.x * threads) {
    curandStatePhilox4_32_10_t state;
    curand_init(call.seed, run, 4 * i, &state);
    Numbers<Real> numbers = draw<Real, IsNormal>(state);
    if constexpr (IsNormal) {
      for (Real& value : numbers.values) value = mean + (deviation * value);
    }
    if (is_aligned && (i + 1) * width <= call.count) {
      static_cast<Numbers<Real>*>(memory)[i] = numbers;
      continue;
    }
    for (int k = 0; k < width; ++k) {
      if ((i * width) + k < call.count) out[(i * width) + k] = numbers.values[k];
    }
  }
}

template <class Real>
class Fill final : public PreparedCall {
 public:
  Fill(const RandomCall& call, ProviderContext& context)
      : call_(call),
        blocks_(std::min<std::int64_t>(((call.count - 1) / (threads * Numbers<Real>::count)) + 1,
                                       context.processors * blocks_for_a_processor)),
        runs_(context.allocate(blocks_ * sizeof(std::uint64_t))) {}

  void run(const RunArguments& arguments) override {
    const cudaLaunchConfig_t shape{.gridDim = blocks_, .blockDim = threads, .stream = stream_of(arguments)};
    check(cudaLaunchKernelEx(&shape, call_.is_normal ? fill<Real, true> : fill<Real, false>, arguments.tensors[0],
                             call_, static_cast<std::uint64_t*>(runs_.get())),
          "launching the fill");
  }

 private:
  RandomCall call_;
  unsigned blocks_;
  std::shared_ptr<void> runs_;
};

class Curand final : public Provider {
 public:
  [[nodiscard]] std::string name() const override { return "nvidia/curand"; }
  [[nodiscard]] std::string version() const override { return version_from(curandGetProperty); }

  std::unique_ptr<PreparedCall> prepare(const Call& call, ProviderContext& context) override {
    const RandomCall asked = RandomCall::from(call);
    if (asked.is_double) return std::make_unique<Fill<double>>(asked, context);
    return std::make_unique<Fill<float>>(asked, context);
  }
};

}  // namespace
}  // namespace gyre::providers

extern "C" const gyre::ProviderModule gyre_provider = gyre::ProviderModule::of<gyre::providers::Curand>();
