// cuBLAS's own interface, which has kernels that cuBLASLt does not offer.
#include "cublas/cublas.hpp"

namespace gyre::providers {
namespace {

class Classic : public PreparedCall {
 public:
  Classic(Handles& handles, const Product& given, std::size_t workspace)
      : product(given), alpha(given.alpha, given), beta(given.beta, given), handles_(handles) {
    workspace_bytes = workspace;
  }

  void run(const RunArguments& arguments) final {
    const std::scoped_lock lock(handles_.mutex);
    // Setting the stream resets the workspace.
    check(cublasSetStream(handles_.classic, stream_of(arguments)));
    check(cublasSetWorkspace(handles_.classic, arguments.workspace, workspace_bytes));
    check(enqueue(handles_.classic, arguments));
  }

 protected:
  virtual cublasStatus_t enqueue(cublasHandle_t handle, const RunArguments& arguments) = 0;

  Product product;
  Factor alpha;
  Factor beta;

 private:
  Handles& handles_;
};

class Gemm final : public Classic {
  using Classic::Classic;

 protected:
  cublasStatus_t enqueue(cublasHandle_t handle, const RunArguments& arguments) override {
    const Matrix& a = product.a;
    const Matrix& b = product.b;
    const Matrix& c = product.c;
    return cublasGemmStridedBatchedEx(handle, operation_for(a), operation_for(b), c.rows, c.cols, a.cols, alpha.get(),
                                      arguments.tensors[product.a_tensor()], data_type(a.type), a.pitch, a.batch_stride,
                                      arguments.tensors[product.b_tensor()], data_type(b.type), b.pitch, b.batch_stride,
                                      beta.get(), arguments.tensors[Product::c_tensor], data_type(c.type), c.pitch,
                                      c.batch_stride, product.batches, compute_type(product), CUBLAS_GEMM_DEFAULT);
  }
};

template <class T, auto Function>
class Gemv final : public Classic {
  using Classic::Classic;

 protected:
  cublasStatus_t enqueue(cublasHandle_t handle, const RunArguments& arguments) override {
    const VectorProduct vector(product);
    return Function(handle, operation_for(vector.matrix), vector.stored_rows(), vector.stored_cols(), alpha.get<T>(),
                    arguments.at<T>(vector.matrix_tensor), vector.matrix.pitch, arguments.at<T>(vector.x_tensor),
                    vector.x_step, beta.get<T>(), arguments.at<T>(Product::c_tensor), vector.y_step);
  }
};

bool is_classic(const Product& product) {
  return !product.has_epilogue() && product.fits_ints() && product.a.type >= Type::f16;
}

}  // namespace

Candidate classic_gemm(Handles& handles, const Product& product, std::size_t workspace) {
  return is_classic(product) ? std::make_unique<Gemm>(handles, product, workspace) : nullptr;
}

Candidate classic_gemv(Handles& handles, const Product& product, std::size_t workspace) {
  if (!is_classic(product) || !VectorProduct::suits(product)) return nullptr;
  if (product.a.type == Type::f32) return std::make_unique<Gemv<float, cublasSgemv>>(handles, product, workspace);
  return product.a.type == Type::f64 ? std::make_unique<Gemv<double, cublasDgemv>>(handles, product, workspace)
                                     : nullptr;
}

}  // namespace gyre::providers
