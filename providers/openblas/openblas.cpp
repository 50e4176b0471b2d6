// Dense products on the CPU. Small floats are widened to float in the workspace.
#include <cblas.h>

#include <cmath>
#include <complex>
#include <gyre/floats.hpp>
#include <optional>
#include <tuple>

#include "common/product.hpp"

namespace gyre::providers {
namespace {

constexpr std::int64_t most_folded_elements = 1 << 18;

template <class T>
constexpr bool is_complex = !std::is_floating_point_v<T>;

// BLAS takes a complex number by its address.
template <class T>
auto pass(const T& value) {
  if constexpr (is_complex<T>) {
    return &value;
  } else {
    return value;
  }
}

template <class T>
constexpr auto for_type(auto single, auto wide, auto complex_single, auto complex_wide) {
  return std::get<(is_complex<T> ? 2 : 0) + (sizeof(std::abs(T())) == sizeof(double) ? 1 : 0)>(
      std::tuple(single, wide, complex_single, complex_wide));
}

// Each has a type of its own, so that the loop around it is vectorised.
template <class T>
void with_activation(const std::string& name, const auto& use) {
  if constexpr (!is_complex<T>) {
    if (name == "relu") use([](T x) { return std::max<T>(x, 0); });
    if (name == "gelu")
      use([](T x) -> T { return x / 2 * (1 + std::tanh(T(0.7978845608028654) * (x + (T(0.044715) * x * x * x)))); });
    if (name == "silu") use([](T x) -> T { return x / (1 + std::exp(-x)); });
    if (name == "sigmoid") use([](T x) -> T { return 1 / (1 + std::exp(-x)); });
    if (name == "tanh") use([](T x) { return std::tanh(x); });
    if (name == "hard_swish") use([](T x) -> T { return x * std::clamp<T>(x + 3, 0, 6) / 6; });
  }
}

CBLAS_TRANSPOSE operation_for(const Matrix& matrix) { return matrix.is_row_major ? CblasTrans : CblasNoTrans; }

template <class T>
void multiply(const Product& product, const T* a, const T* b, T* c, const T* bias) {
  const T alpha(product.alpha);
  const T beta(product.beta);
  const auto each = [&](const auto& visit) {
    for (std::int64_t col = 0; col < product.c.cols; ++col) {
      for (std::int64_t row = 0; row < product.c.rows; ++row)
        visit(c[product.c.at(row, col)], product.is_swapped ? row : col);
    }
  };
  if (VectorProduct::suits(product)) {
    // Some versions scale the old values, NaN included, by a beta of 0.
    if (product.beta == 0) each([](T& value, std::int64_t /*column*/) { value = T(); });
    const VectorProduct vector(product);
    for_type<T>(cblas_sgemv, cblas_dgemv, cblas_cgemv, cblas_zgemv)(
        CblasColMajor, operation_for(vector.matrix), vector.stored_rows(), vector.stored_cols(), pass(alpha),
        vector.is_column ? a : b, vector.matrix.pitch, vector.is_column ? b : a, vector.x_step, pass(beta), c,
        vector.y_step);
  } else {
    for_type<T>(cblas_sgemm, cblas_dgemm, cblas_cgemm, cblas_zgemm)(
        CblasColMajor, operation_for(product.a), operation_for(product.b), product.c.rows, product.c.cols,
        product.a.cols, pass(alpha), a, product.a.pitch, b, product.b.pitch, pass(beta), c, product.c.pitch);
  }
  if (bias != nullptr) each([bias](T& value, std::int64_t column) { value += bias[column]; });
  with_activation<T>(product.activation, [&](auto activate) {
    each([activate](T& value, std::int64_t /*column*/) { value = activate(value); });
  });
}

template <class T>
class Direct final : public PreparedCall {
 public:
  explicit Direct(Product product) : product_(std::move(product)) {}

  void run(const RunArguments& arguments) override {
    for (std::int64_t batch = 0; batch < product_.batches; ++batch) {
      multiply<T>(product_, arguments.at<T>(product_.a_tensor()) + (batch * product_.a.batch_stride),
                  arguments.at<T>(product_.b_tensor()) + (batch * product_.b.batch_stride),
                  arguments.at<T>(Product::c_tensor) + (batch * product_.c.batch_stride),
                  arguments.at<T>(product_.bias_tensor));
    }
  }

 private:
  Product product_;
};

Matrix packed(Matrix matrix) {
  matrix.pitch = std::max<std::int64_t>(matrix.is_row_major ? matrix.cols : matrix.rows, 1);
  return matrix;
}

/// Calls `visit(narrow, wide)` for each element of one matrix of a batch, and of a packed copy of it.
void pair_up(const Matrix& matrix, void* tensor, std::int64_t batch, float* copy, const auto& visit) {
  const Matrix stored = matrix.is_row_major ? matrix : matrix.transposed();
  const auto as = [&]<class T>(T* elements) {
    for (std::int64_t row = 0; row < stored.rows; ++row) {
      T* line = elements + (batch * stored.batch_stride) + stored.at(row, 0);
      for (std::int64_t col = 0; col < stored.cols; ++col) visit(line[col], *copy++);
    }
  };
  switch (matrix.type) {
    case Type::e4m3: as(static_cast<fp8_e4m3*>(tensor)); break;
    case Type::e5m2: as(static_cast<fp8_e5m2*>(tensor)); break;
    case Type::f16: as(static_cast<half*>(tensor)); break;
    case Type::bf16: as(static_cast<bfloat16*>(tensor)); break;
    default: as(static_cast<float*>(tensor));
  }
}

class Widened final : public PreparedCall {
 public:
  Widened(const Product& product, const Call& call) : narrow_(product), wide_(product) {
    if (product.bias_tensor >= 0) bias_.emplace(call["bias"]);
    for (Matrix* matrix : {&wide_.a, &wide_.b, &wide_.c}) {
      *matrix = packed(*matrix);
      workspace_bytes += matrix->rows * matrix->cols * sizeof(float);
    }
    if (bias_) workspace_bytes += bias_->rows * sizeof(float);
  }

  void run(const RunArguments& arguments) override {
    const auto widen = [](const auto& narrow, float& wide) { wide = static_cast<float>(narrow); };
    auto* a = static_cast<float*>(arguments.workspace);
    float* b = a + (wide_.a.rows * wide_.a.cols);
    float* c = b + (wide_.b.rows * wide_.b.cols);
    float* bias = bias_ ? c + (wide_.c.rows * wide_.c.cols) : nullptr;
    if (bias_) pair_up(*bias_, arguments.tensors[narrow_.bias_tensor], 0, bias, widen);
    for (std::int64_t batch = 0; batch < narrow_.batches; ++batch) {
      pair_up(narrow_.a, arguments.tensors[narrow_.a_tensor()], batch, a, widen);
      pair_up(narrow_.b, arguments.tensors[narrow_.b_tensor()], batch, b, widen);
      if (narrow_.beta != 0) pair_up(narrow_.c, arguments.tensors[Product::c_tensor], batch, c, widen);
      multiply(wide_, a, b, c, bias);
      pair_up(narrow_.c, arguments.tensors[Product::c_tensor], batch, c,
              []<class T>(T& narrow, float wide) { narrow = T(wide); });
    }
  }

 private:
  Product narrow_;
  Product wide_;
  std::optional<Matrix> bias_;
};

class OpenBlas final : public Provider {
 public:
  [[nodiscard]] std::string name() const override { return "openblas"; }
  [[nodiscard]] bool takes(Fold fold) const override { return fold == Fold::epilogue; }

  [[nodiscard]] std::string version() const override {
    const std::string words = openblas_get_config();
    const std::size_t first = words.find(' ') + 1;
    return words.substr(first, words.find(' ', first) - first);
  }

  std::unique_ptr<PreparedCall> prepare(const Call& call, ProviderContext& /*context*/) override {
    const Product product(call);
    if (!product.fits_ints()) throw Declined("it takes sizes and strides below 2^31");
    if (call.attributes.flag("folded") && call["c"].count() > most_folded_elements)
      throw Declined("its epilogue runs on one thread, and the result is large");
    switch (product.a.type) {
      case Type::f32: return std::make_unique<Direct<float>>(product);
      case Type::f64: return std::make_unique<Direct<double>>(product);
      case Type::c32: return std::make_unique<Direct<std::complex<float>>>(product);
      case Type::c64: return std::make_unique<Direct<std::complex<double>>>(product);
      default: return std::make_unique<Widened>(product, call);
    }
  }
};

}  // namespace
}  // namespace gyre::providers

extern "C" const gyre::ProviderModule gyre_provider = gyre::ProviderModule::of<gyre::providers::OpenBlas>();
