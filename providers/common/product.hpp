// "blas.gemm" and "blas.gemv" as one thing.
#pragma once

#include <gyre/provider.hpp>

namespace gyre::providers {

struct Matrix {
  /// A vector is one column.
  explicit Matrix(const Tensor& tensor)
      : type(tensor.type),
        rows(tensor.extent(tensor.rank() == 1 ? 0 : -2)),
        cols(tensor.rank() == 1 ? 1 : tensor.extent(-1)),
        batch_stride(tensor.rank() == 3 ? tensor.stride(0) : 0),
        alignment(tensor.alignment) {
    const std::int64_t row_stride = tensor.stride(tensor.rank() == 1 ? 0 : -2);
    const std::int64_t col_stride = tensor.rank() == 1 ? 1 : tensor.stride(-1);
    is_row_major = (cols <= 1 || col_stride == 1) && (rows <= 1 || row_stride >= cols);
    const bool has_one_line = (is_row_major ? rows : cols) <= 1 || rows * cols == 0;
    pitch =
        has_one_line ? std::max<std::int64_t>(is_row_major ? cols : rows, 1) : (is_row_major ? row_stride : col_stride);
  }

  [[nodiscard]] Matrix transposed() const {
    Matrix other = *this;
    std::swap(other.rows, other.cols);
    other.is_row_major = !is_row_major;
    return other;
  }

  [[nodiscard]] std::int64_t at(std::int64_t row, std::int64_t col) const {
    return is_row_major ? (row * pitch) + col : (col * pitch) + row;
  }

  Type type;
  std::int64_t rows;
  std::int64_t cols;
  std::int64_t batch_stride;
  std::size_t alignment;
  bool is_row_major = true;
  std::int64_t pitch = 0;  // From one line to the next.
};

/// `c = activation(alpha * a * b + beta * c + bias)`, with a column-major `c`, as BLAS has it.
struct Product {
  static constexpr int c_tensor = 2;

  explicit Product(const Call& call)
      : a(first_factor(call)),
        b(call.tensors[1]),
        c(call.tensors[c_tensor]),
        batches(call.tensors[c_tensor].rank() == 3 ? call.tensors[c_tensor].extent(0) : 1),
        alpha(call.attributes.get<double>("alpha")),
        beta(call.attributes.get<double>("beta")),
        activation(call.attributes.get<std::string>("activation", "none")),
        tf32(call.attributes.flag("tf32")),
        bias_tensor(call.find("bias")),
        bias_alignment(bias_tensor >= 0 ? call["bias"].alignment : 0),
        is_swapped(c.is_row_major) {
    if (!is_swapped) return;
    std::swap(a, b);
    for (Matrix* matrix : {&a, &b, &c}) *matrix = matrix->transposed();
  }

  [[nodiscard]] int a_tensor() const { return is_swapped ? 1 : 0; }
  [[nodiscard]] int b_tensor() const { return is_swapped ? 0 : 1; }
  [[nodiscard]] bool has_epilogue() const { return bias_tensor >= 0 || activation != "none"; }
  /// Whether the 32-bit interface of BLAS can take it.
  [[nodiscard]] bool fits_ints() const {
    return std::max({a.rows, a.cols, b.cols, a.pitch, b.pitch, c.pitch, batches}) <= INT32_MAX;
  }

  Matrix a;
  Matrix b;
  Matrix c;
  std::int64_t batches;
  double alpha;
  double beta;
  std::string activation;
  bool tf32;
  int bias_tensor;
  std::size_t bias_alignment;
  bool is_swapped;  // It is the transpose of the user's product, and the bias has an element for each row.

 private:
  static const Tensor& first_factor(const Call& call) {
    if (call.operation != "blas.gemm" && call.operation != "blas.gemv") throw Declined("it has no such operation");
    return call.tensors[0];
  }
};

/// A product with one row or column, as `y = alpha * op(matrix) * x + beta * y`.
struct VectorProduct {
  static bool suits(const Product& product) {
    return product.batches == 1 && (product.c.rows == 1 || product.c.cols == 1) && product.a.cols > 0;
  }

  explicit VectorProduct(const Product& product)
      : is_column(product.c.cols == 1),
        matrix(is_column ? product.a : product.b.transposed()),
        matrix_tensor(is_column ? product.a_tensor() : product.b_tensor()),
        x_tensor(is_column ? product.b_tensor() : product.a_tensor()),
        x_step(is_column ? product.b.at(1, 0) : product.a.at(0, 1)),
        y_step(is_column ? product.c.at(1, 0) : product.c.at(0, 1)) {}

  /// Of the matrix as it is stored, column by column.
  [[nodiscard]] std::int64_t stored_rows() const { return matrix.is_row_major ? matrix.cols : matrix.rows; }
  [[nodiscard]] std::int64_t stored_cols() const { return matrix.is_row_major ? matrix.rows : matrix.cols; }

  bool is_column;
  Matrix matrix;
  int matrix_tensor;
  int x_tensor;
  std::int64_t x_step;
  std::int64_t y_step;
};

}  // namespace gyre::providers
