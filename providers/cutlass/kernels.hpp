// The kernels that nvcc compiles. Each takes long, so only the factors' type and the layout of b are compiled in.
#pragma once

#include <cuda_runtime_api.h>

#include <gyre/call.hpp>

namespace gyre::providers {

/// A batch of matrices on the device.
struct Strided {
  [[nodiscard]] constexpr std::int64_t at(std::int64_t batch, std::int64_t row, std::int64_t col) const {
    return (batch * batch_stride) + (row * row_stride) + (col * col_stride);
  }
  [[nodiscard]] Strided transposed() const { return {data, type, cols, rows, col_stride, row_stride, batch_stride}; }

  void* data = nullptr;
  Type type = Type::f32;
  int rows = 0;
  int cols = 0;
  std::int64_t row_stride = 0;
  std::int64_t col_stride = 1;
  std::int64_t batch_stride = 0;
};

enum class Activation : std::uint8_t { none, relu, gelu, silu, sigmoid, tanh, hard_swish };

inline constexpr int result_vector = 4;

/// `c = activation(alpha * sums + beta * c + bias)`, with any strides.
struct Epilogue {
  Strided c{};
  /// Whether each row of `c` is whole, aligned vectors of `result_vector` elements.
  bool has_vectors = false;
  double alpha = 1;
  double beta = 0;
  const void* bias = nullptr;
  bool has_bias_for_rows = false;
  Activation activation = Activation::none;
};

struct Gemm {
  /// Row-major.
  Strided a{};
  Strided b{};
  Epilogue epilogue{};
  int batches = 1;
  /// So many blocks share each sum, and write their parts as consecutive batches.
  int slices = 1;
  int processors = 0;
};

using Launch = void (*)(const Gemm&, cudaStream_t);

struct GemmKernel {
  [[nodiscard]] bool runs_on(int architecture) const {
    return architecture >= first_architecture && architecture <= last_architecture;
  }

  const char* name;
  Type factors;
  bool is_tf32 = false;
  int first_architecture = 0;
  int last_architecture = INT32_MAX;
  /// The addresses and strides of the factors must be multiples of so many elements,
  int alignment = 1;
  /// and the lengths of their lines of so many.
  int granule = 1;
  /// The elements of c that one block computes, or 0 if it takes neither slices nor a k of 0.
  int tile_rows = 0;
  int tile_cols = 0;
  /// For a row-major b, and for a column-major one. Either may be null.
  Launch by_rows = nullptr;
  Launch by_columns = nullptr;
};

/// TMA and wgmma.
std::vector<GemmKernel> hopper_kernels();
/// cp.async and mma.sync.
std::vector<GemmKernel> ampere_kernels();
/// No tensor cores, so floats keep all their bits.
std::vector<GemmKernel> simt_kernels();

/// Copies to a row-major `to`, which may have a wider type, and more rows or columns, which get zeros.
void repack(const Strided& from, const Strided& to, int batches, cudaStream_t stream);
/// Adds the parts that slices wrote, in order, and applies the epilogue.
void sum_slices(const Strided& parts, int slices, const Epilogue& epilogue, int batches, cudaStream_t stream);

std::string cutlass_version();

template <class T>
constexpr T pieces_of(T count, int size) {
  return (count / size) + (count % size != 0 ? 1 : 0);
}

}  // namespace gyre::providers
