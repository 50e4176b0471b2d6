#include "pipelines/libraries.hpp"

#include <cublasLt.h>
#include <cudnn_frontend.h>
#include <cufftXt.h>

#include <cmath>
#include <span>
#include <vector>

namespace bench::pipelines {
namespace {

namespace fe = cudnn_frontend;
using Value = std::shared_ptr<fe::graph::Tensor_attributes>;

template <class Status>
void succeed(Status status) {
  if (status != Status()) throw std::runtime_error("a library failed with status " + std::to_string(status));
}

void succeed(fe::error_t status) {
  if (status.is_bad()) throw std::runtime_error(status.get_message());
}

Enqueue best_of(const Stream& stream, const std::vector<Enqueue>& candidates) {
  if (candidates.empty()) throw std::runtime_error("the library has no algorithm for this call");
  const Enqueue* last_run = nullptr;
  std::vector<Run> runs;
  for (const Enqueue& candidate : candidates) {
    candidate();  // Loads the kernel, which cannot be done while recording.
    stream.finish();
    runs.emplace_back([&last_run, &candidate, replay = stream.record(candidate)] {
      replay();
      last_run = &candidate;
    });
  }
  fastest(runs)();
  return *last_run;
}

struct Cudnn {
  explicit Cudnn(fe::DataType_t type) {
    graph->set_io_data_type(type)
        .set_intermediate_data_type(fe::DataType_t::FLOAT)
        .set_compute_data_type(fe::DataType_t::FLOAT);
  }

  Value bind(void* address, const Extents& shape, Value result = nullptr) {
    if (!result) result = graph->tensor(fe::graph::Tensor_attributes());
    result->set_output(true)
        .set_dim({shape.begin(), shape.end()})
        .set_stride({shape[1] * shape[2] * shape[3], shape[2] * shape[3], shape[3], 1});
    addresses[result] = address;
    return result;
  }

  [[nodiscard]] Enqueue best_engine(const Stream& stream, std::size_t most, bool has_tensor_cores) const {
    const auto handle = own(cudnnCreate, cudnnDestroy);
    succeed(cudnnSetStream(handle.get(), stream.get()));
    succeed(graph->validate());
    succeed(graph->build_operation_graph(handle.get()));
    succeed(graph->create_execution_plans({fe::HeurMode_t::A, fe::HeurMode_t::FALLBACK}));
    if (!has_tensor_cores) graph->deselect_numeric_notes({fe::NumericalNote_t::TENSOR_CORE});
    std::vector<Enqueue> engines;
    for (std::int64_t i = 0; i < graph->get_execution_plan_count() && engines.size() < most; ++i) {
      if (graph->build_plan_at_index(i).is_bad()) continue;
      const auto workspace = allocate(graph->get_workspace_size_plan_at_index(i) + 1);
      engines.emplace_back([handle, workspace, i, self = *this]() mutable {
        succeed(self.graph->execute_plan_at_index(handle.get(), self.addresses, workspace.get(), i));
      });
    }
    return best_of(stream, engines);
  }

  std::shared_ptr<fe::graph::Graph> graph = std::make_shared<fe::graph::Graph>();
  std::unordered_map<Value, void*> addresses;
};

}  // namespace

Enqueue direct_fft(const Stream& stream, void* in, void* out, int rows, int cols, bool is_inverse) {
  cufftHandle plan = 0;
  succeed(cufftPlan1d(&plan, cols, CUFFT_C2C, rows));
  const std::shared_ptr<void> owner(nullptr, [plan](void*) { cufftDestroy(plan); });
  succeed(cufftSetStream(plan, stream.get()));
  const int direction = is_inverse ? CUFFT_INVERSE : CUFFT_FORWARD;
  return best_of(stream, {[owner, plan, in, out, direction] { succeed(cufftXtExec(plan, in, out, direction)); }});
}

Enqueue direct_linear(const Stream& stream, const void* x, const void* w, void* y, int m, int n, int k) {
  static constexpr std::size_t workspace_bytes = 32 << 20;
  static constexpr float one = 1;
  static constexpr float zero = 0;
  const auto handle = own(cublasLtCreate, cublasLtDestroy);
  const auto product = own(cublasLtMatmulDescCreate, cublasLtMatmulDescDestroy, CUBLAS_COMPUTE_32F, CUDA_R_32F);
  const cublasOperation_t transpose = CUBLAS_OP_T;
  succeed(cublasLtMatmulDescSetAttribute(product.get(), CUBLASLT_MATMUL_DESC_TRANSA, &transpose, sizeof transpose));
  const auto layout = [](int rows, int cols) {
    return own(cublasLtMatrixLayoutCreate, cublasLtMatrixLayoutDestroy, CUDA_R_16F, rows, cols, rows);
  };
  const auto left = layout(k, n);
  const auto right = layout(k, m);
  const auto result = layout(n, m);
  const auto wishes = own(cublasLtMatmulPreferenceCreate, cublasLtMatmulPreferenceDestroy);
  succeed(cublasLtMatmulPreferenceSetAttribute(wishes.get(), CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &workspace_bytes,
                                               sizeof workspace_bytes));
  std::array<cublasLtMatmulHeuristicResult_t, 8> advice{};
  int count = 0;
  succeed(cublasLtMatmulAlgoGetHeuristic(handle.get(), product.get(), left.get(), right.get(), result.get(),
                                         result.get(), wishes.get(), advice.size(), advice.data(), &count));
  const auto workspace = allocate(workspace_bytes);
  std::vector<Enqueue> algorithms;
  for (const auto& advised : std::span(advice).first(count)) {
    algorithms.emplace_back([=] {
      succeed(cublasLtMatmul(handle.get(), product.get(), &one, w, left.get(), x, right.get(), &zero, y, result.get(),
                             y, result.get(), &advised.algo, workspace.get(), workspace_bytes, stream.get()));
    });
  }
  return best_of(stream, algorithms);
}

Enqueue direct_convolution(const Stream& stream, void* x, void* w, void* y, const Extents& shape, bool tf32) {
  Cudnn call(fe::DataType_t::FLOAT);
  const auto options = fe::graph::Conv_fprop_attributes().set_padding({1, 1}).set_stride({1, 1}).set_dilation({1, 1});
  call.bind(y, shape, call.graph->conv_fprop(call.bind(x, shape), call.bind(w, {shape[1], shape[1], 3, 3}), options));
  return call.best_engine(stream, 20, tf32);
}

Enqueue direct_attention(const Stream& stream, void* q, void* k, void* v, void* o, const Extents& shape) {
  Cudnn call(fe::DataType_t::HALF);
  const float scale = 1 / std::sqrt(static_cast<float>(shape[3]));
  const auto options =
      fe::graph::SDPA_attributes().set_generate_stats(false).set_causal_mask(true).set_attn_scale(scale);
  call.bind(o, shape, call.graph->sdpa(call.bind(q, shape), call.bind(k, shape), call.bind(v, shape), options)[0]);
  return call.best_engine(stream, 4, true);
}

}  // namespace bench::pipelines
