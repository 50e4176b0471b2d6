// cuBLASLt, which has epilogues, FP8, and a choice of algorithms.
#include <bit>

#include "cublas/cublas.hpp"

namespace gyre::providers {
namespace {

template <class Value>
void set(auto setter, const auto& owner, auto attribute, Value value) {
  check(setter(owner.get(), attribute, &value, sizeof value));
}

Owned<cublasLtMatrixLayout_t> layout_of(const Matrix& matrix, std::int64_t batches) {
  const Matrix stored = matrix.is_row_major ? matrix.transposed() : matrix;
  auto layout = own(cublasLtMatrixLayoutCreate, cublasLtMatrixLayoutDestroy, data_type(matrix.type), stored.rows,
                    stored.cols, stored.pitch);
  set<std::int32_t>(cublasLtMatrixLayoutSetAttribute, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, batches);
  set(cublasLtMatrixLayoutSetAttribute, layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, matrix.batch_stride);
  return layout;
}

std::uint32_t epilogue_of(const Product& product) {
  if (product.bias_tensor >= 0 && !product.is_swapped) throw Declined("a bias needs a row-major c");
  const bool has_bias = product.bias_tensor >= 0;
  if (product.activation == "relu") return has_bias ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_RELU;
  if (product.activation == "gelu") return has_bias ? CUBLASLT_EPILOGUE_GELU_BIAS : CUBLASLT_EPILOGUE_GELU;
  if (product.activation != "none") throw Declined("its activations are relu and gelu");
  return has_bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
}

struct Description {
  explicit Description(const Product& given)
      : product(given),
        operation(own(cublasLtMatmulDescCreate, cublasLtMatmulDescDestroy, compute_type(given),
                      data_type(std::max(given.c.type, Type::f32)))),
        a(layout_of(given.a, given.batches)),
        b(layout_of(given.b, given.batches)),
        c(layout_of(given.c, given.batches)) {
    set(cublasLtMatmulDescSetAttribute, operation, CUBLASLT_MATMUL_DESC_TRANSA, operation_for(product.a));
    set(cublasLtMatmulDescSetAttribute, operation, CUBLASLT_MATMUL_DESC_TRANSB, operation_for(product.b));
    set(cublasLtMatmulDescSetAttribute, operation, CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue_of(product));
  }

  void set_bias(const void* address) const {
    if (product.bias_tensor >= 0)
      set(cublasLtMatmulDescSetAttribute, operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, address);
  }

  Product product;
  Owned<cublasLtMatmulDesc_t> operation;
  Owned<cublasLtMatrixLayout_t> a;
  Owned<cublasLtMatrixLayout_t> b;
  Owned<cublasLtMatrixLayout_t> c;
};

class Matmul final : public PreparedCall {
 public:
  Matmul(cublasLtHandle_t handle, Description description, const cublasLtMatmulHeuristicResult_t& found)
      : handle_(handle), description_(std::move(description)), algorithm_(found.algo) {
    workspace_bytes = found.workspaceSize;
  }

  void run(const RunArguments& arguments) override {
    const auto& [product, operation, a, b, c] = description_;
    description_.set_bias(arguments.at<void>(product.bias_tensor));
    void* result = arguments.tensors[Product::c_tensor];
    check(cublasLtMatmul(handle_, operation.get(), Factor(product.alpha, product).get(),
                         arguments.tensors[product.a_tensor()], a.get(), arguments.tensors[product.b_tensor()], b.get(),
                         Factor(product.beta, product).get(), result, c.get(), result, c.get(), &algorithm_,
                         arguments.workspace, workspace_bytes, stream_of(arguments)));
  }

 private:
  cublasLtHandle_t handle_;
  Description description_;
  cublasLtMatmulAlgo_t algorithm_;
};

}  // namespace

std::vector<Candidate> light_candidates(Handles& handles, const Product& product, std::size_t most_workspace,
                                        int most) {
  if (product.batches > INT32_MAX || (product.a.cols == 0 && !product.has_epilogue())) return {};
  const Description description(product);
  // The heuristics look at nothing but its alignment.
  description.set_bias(std::bit_cast<const void*>(product.bias_alignment));
  const auto wishes = own(cublasLtMatmulPreferenceCreate, cublasLtMatmulPreferenceDestroy);
  set(cublasLtMatmulPreferenceSetAttribute, wishes, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, most_workspace);
  // The other schemes round partial sums to the result's type.
  if (product.c.type < Type::f32)
    set<std::uint32_t>(cublasLtMatmulPreferenceSetAttribute, wishes, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                       CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
  for (const auto& [attribute, matrix] : {std::pair(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, product.a),
                                          {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, product.b},
                                          {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, product.c},
                                          {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, product.c}})
    set<std::uint32_t>(cublasLtMatmulPreferenceSetAttribute, wishes, attribute, matrix.alignment);

  std::vector<cublasLtMatmulHeuristicResult_t> found(most);
  int count = 0;
  const auto& [unused, operation, a, b, c] = description;
  const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
      handles.light, operation.get(), a.get(), b.get(), c.get(), c.get(), wishes.get(), most, found.data(), &count);
  if (status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_INVALID_VALUE) return {};
  check(status);
  std::vector<Candidate> candidates;
  for (const cublasLtMatmulHeuristicResult_t& one : std::span(found).first(count))
    candidates.push_back(std::make_unique<Matmul>(handles.light, description, one));
  return candidates;
}

}  // namespace gyre::providers
