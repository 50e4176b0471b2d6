#include <cublasLt.h>
#include <cublas_v2.h>

#include <gyre/blas.hpp>

#include "libraries/race.hpp"

namespace bench {
namespace {

constexpr std::size_t workspace_bytes = 32 << 20;

void require(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

template <class T>
void multiply(gyre::Matrix<const T> a, gyre::Matrix<const T> b, gyre::Matrix<T> c) {
  for (auto row : gyre::parallel(c.rows()))
    for (auto col : gyre::parallel(c.cols())) {
      std::conditional_t<sizeof(T) == 8, double, float> sum = 0;
      for (std::int64_t k = 0; k < a.cols(); ++k)
        sum += static_cast<decltype(sum)>(a(row, k)) * static_cast<decltype(sum)>(b(k, col));
      c(row, col) = T(sum);
    }
}

struct Variant {
  bool tf32 = false;
  bool has_epilogue = false;  // A bias and GELU.
  int batches = 1;
};

/// Row-major, by GemmEx and gemv where those apply, and by each of cuBLASLt's first eight algorithms.
template <class T>
void race_gemm(Race& race, cudaDataType type, int m, int n, int k, const Variant& variant = {}) {
  const auto [tf32, has_epilogue, batches] = variant;
  using Factor = std::conditional_t<sizeof(T) == 8, double, float>;
  const cublasComputeType_t compute =
      sizeof(T) == 8 ? CUBLAS_COMPUTE_64F : (tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F);
  const auto a = race.random<T>(std::size_t{1} * batches * m * k);
  const auto b = race.random<T>(std::size_t{1} * batches * k * n);
  const gyre::DeviceArray<T> c(race.device, std::size_t{1} * batches * m * n);
  const auto bias = race.random<T>(n);
  const auto workspace = allocate(workspace_bytes);
  const Factor one = 1;
  const Factor zero = 0;

  const auto classic = own(cublasCreate, cublasDestroy);
  require(cublasSetStream(classic.get(), race.stream.get()));
  require(cublasSetWorkspace(classic.get(), workspace.get(), workspace_bytes));
  std::vector<std::function<void()>> direct;
  if (!has_epilogue) {
    direct.emplace_back([&] {
      require(batches == 1
                  ? cublasGemmEx(classic.get(), CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, b.address(), type, n,
                                 a.address(), type, k, &zero, c.address(), type, n, compute, CUBLAS_GEMM_DEFAULT)
                  : cublasGemmStridedBatchedEx(classic.get(), CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, b.address(),
                                               type, n, k * n, a.address(), type, k, m * k, &zero, c.address(), type, n,
                                               m * n, batches, compute, CUBLAS_GEMM_DEFAULT));
    });
  }
  if constexpr (std::is_same_v<T, float>) {
    if (n == 1)
      direct.emplace_back([&] {
        require(
            cublasSgemv(classic.get(), CUBLAS_OP_T, k, m, &one, a.address(), k, b.address(), 1, &zero, c.address(), 1));
      });
  }

  const auto light = own(cublasLtCreate, cublasLtDestroy);
  const auto operation =
      own(cublasLtMatmulDescCreate, cublasLtMatmulDescDestroy, compute, sizeof(T) == 8 ? CUDA_R_64F : CUDA_R_32F);
  const auto set = [](auto setter, const auto& owner, auto attribute, auto value) {
    require(setter(owner.get(), attribute, &value, sizeof value));
  };
  if (has_epilogue) {
    set(cublasLtMatmulDescSetAttribute, operation, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_GELU_BIAS);
    set(cublasLtMatmulDescSetAttribute, operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER,
        static_cast<void*>(bias.address()));
  }
  const auto layout = [&](std::int64_t rows, std::int64_t cols) {
    auto made = own(cublasLtMatrixLayoutCreate, cublasLtMatrixLayoutDestroy, type, rows, cols, rows);
    set(cublasLtMatrixLayoutSetAttribute, made, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, batches);
    if (batches > 1)
      set(cublasLtMatrixLayoutSetAttribute, made, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, rows * cols);
    return made;
  };
  const std::array layouts{layout(n, k), layout(k, m), layout(n, m)};
  const auto wishes = own(cublasLtMatmulPreferenceCreate, cublasLtMatmulPreferenceDestroy);
  set(cublasLtMatmulPreferenceSetAttribute, wishes, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, workspace_bytes);
  std::array<cublasLtMatmulHeuristicResult_t, 8> found{};
  int count = 0;
  require(cublasLtMatmulAlgoGetHeuristic(light.get(), operation.get(), layouts[0].get(), layouts[1].get(),
                                         layouts[2].get(), layouts[2].get(), wishes.get(), found.size(), found.data(),
                                         &count));
  for (const cublasLtMatmulHeuristicResult_t& algorithm : std::span(found).first(count)) {
    direct.emplace_back([&] {
      require(cublasLtMatmul(light.get(), operation.get(), &one, b.address(), layouts[0].get(), a.address(),
                             layouts[1].get(), &zero, c.address(), layouts[2].get(), c.address(), layouts[2].get(),
                             &algorithm.algo, workspace.get(), workspace_bytes, race.stream.get()));
    });
  }

  const std::string title = std::string(tf32 ? "TF32" : gyre::name_of(gyre::type_of<T>())) + " GEMM " +
                            std::to_string(m) + " x " + std::to_string(n) + " x " + std::to_string(k);
  if (batches > 1) {
    race.run(title + ", " + std::to_string(batches) + " of them",
             gyre::blas::gemm(gyre::tensor(a, {batches, m, k}), gyre::tensor(b, {batches, k, n}),
                              gyre::tensor(c, {batches, m, n})),
             direct);
    return;
  }
  const auto left = gyre::matrix(a, m, k);
  const auto right = gyre::matrix(b, k, n);
  const auto result = gyre::matrix(c, m, n);
  if (has_epilogue) {
    race.run(title + ", bias and GELU",
             gyre::blas::gemm(left, right, result, {.bias = bias, .activation = gyre::blas::Activation::gelu}), direct);
    return;
  }
  race.run(title, n == 1 ? gyre::blas::gemv(left, b, c) : gyre::blas::gemm(left, right, result, {.tf32 = tf32}), direct,
           gyre::TaskGraph("loops").task("multiply", multiply<T>, left, right, result));
}

void race_cublas(Race& race) {
  for (const auto [m, n, k] : {std::array{64, 64, 64}, {1000, 1003, 517}, {4096, 4096, 4096}, {2048, 1, 8192}}) {
    race_gemm<float>(race, CUDA_R_32F, m, n, k);
    race_gemm<gyre::half>(race, CUDA_R_16F, m, n, k);
  }
  for (const int side : {64, 2048}) {
    race_gemm<gyre::half>(race, CUDA_R_16F, side, side, side, {.has_epilogue = true});
    race_gemm<gyre::half>(race, CUDA_R_16F, side, side, side, {.batches = 8});
  }
  race_gemm<gyre::bfloat16>(race, CUDA_R_16BF, 512, 4096, 1024);
  race_gemm<float>(race, CUDA_R_32F, 2048, 2048, 2048, {.tf32 = true});
  race_gemm<double>(race, CUDA_R_64F, 2048, 2048, 2048);
}

const Family family("cublas", race_cublas);

}  // namespace
}  // namespace bench
