// Fits any product to the few kernels that there are, by copying factors into the workspace where they do not suit.
#include <optional>

#include "common/cudart.hpp"
#include "common/product.hpp"
#include "cutlass/kernels.hpp"

namespace gyre::providers {
namespace {

constexpr int longest_side = INT32_MAX - 0x10000;  // Leaves room to round up to tiles and slices.
constexpr int most_slices = 64;
constexpr int shortest_slice = 128;

std::int64_t round_up(std::int64_t count, int size) { return pieces_of(count, size) * size; }

Activation activation_named(const std::string& name) {
  constexpr std::array names{"none", "relu", "gelu", "silu", "sigmoid", "tanh", "hard_swish"};
  const auto number = std::ranges::find(names, name) - names.begin();
  if (number == std::ssize(names)) throw Declined("it has no activation " + name);
  return static_cast<Activation>(number);
}

/// One of the call's matrices.
struct Given {
  Given(const Matrix& matrix, int place, bool is_transposed)
      : tensor(place),
        alignment(matrix.alignment),
        layout{.type = matrix.type,
               .rows = static_cast<int>(matrix.rows),
               .cols = static_cast<int>(matrix.cols),
               .row_stride = matrix.at(1, 0),
               .col_stride = matrix.at(0, 1),
               .batch_stride = matrix.batch_stride} {
    if (is_transposed) layout = layout.transposed();
  }

  int tensor;
  std::size_t alignment;
  Strided layout;
};

/// Whether its rows are each in one piece, and start at multiples of so many elements.
bool has_aligned_rows(const Strided& matrix, std::size_t alignment, int elements) {
  return (matrix.cols <= 1 || matrix.col_stride == 1) && (matrix.rows <= 1 || matrix.row_stride % elements == 0) &&
         matrix.batch_stride % elements == 0 && alignment >= elements * size_of(matrix.type);
}

/// The product with a row-major c. A c of one line becomes a row, since only b can have either layout.
struct Oriented {
  explicit Oriented(const Product& product)
      : is_transposed(product.c.rows != 1),
        a(is_transposed ? product.b : product.a, is_transposed ? product.b_tensor() : product.a_tensor(),
          is_transposed),
        b(is_transposed ? product.a : product.b, is_transposed ? product.a_tensor() : product.b_tensor(),
          is_transposed),
        c(product.c, Product::c_tensor, is_transposed),
        bias_tensor(product.bias_tensor),
        batches(static_cast<int>(product.batches)),
        epilogue{
            .c = c.layout,
            .has_vectors = c.layout.cols % result_vector == 0 && has_aligned_rows(c.layout, c.alignment, result_vector),
            .alpha = product.alpha,
            .beta = product.beta,
            .has_bias_for_rows = bias_tensor >= 0 && product.is_swapped != is_transposed,
            .activation = activation_named(product.activation)} {}

  bool is_transposed;
  Given a;
  Given b;
  Given c;
  int bias_tensor;
  int batches;
  Epilogue epilogue;
};

bool fits(const Strided& lines, std::size_t alignment, const GemmKernel& kernel) {
  return lines.type == kernel.factors && lines.cols % kernel.granule == 0 &&
         has_aligned_rows(lines, alignment, kernel.alignment);
}

/// The length of a copy's lines. Long ones load faster in whole lines of the cache.
int padded(int length, const GemmKernel& kernel) {
  return static_cast<int>(round_up(length, static_cast<int>((length >= 256 ? 128 : 16) / size_of(kernel.factors))));
}

class Multiply final : public PreparedCall {
 public:
  Multiply(const Oriented& product, const GemmKernel& kernel, int slices, int processors)
      : gemm_{.epilogue = product.epilogue, .batches = product.batches, .slices = slices, .processors = processors},
        bias_tensor_(product.bias_tensor) {
    const Strided& b = product.b.layout;
    const bool is_column_major = b.cols == 1 || (b.row_stride == 1 && b.col_stride != 1);
    is_b_by_columns_ = kernel.by_rows == nullptr || is_column_major;
    launch_ = is_b_by_columns_ ? kernel.by_columns : kernel.by_rows;
    a_ = {.tensor = product.a.tensor, .given = product.a.layout};
    b_ = {.tensor = product.b.tensor, .given = is_b_by_columns_ ? b.transposed() : b};
    const bool copies_a = !fits(a_.given, product.a.alignment, kernel);
    // A k that is no multiple of the granule is padded with zeros in both.
    const bool copies_b = !fits(b_.given, product.b.alignment, kernel) || b.rows % kernel.granule != 0;
    const int k = copies_a && copies_b ? padded(b.rows, kernel) : b.rows;
    settle(a_, copies_a, a_.given.rows, k, kernel);
    settle(b_, copies_b, is_b_by_columns_ ? b.cols : k, is_b_by_columns_ ? k : padded(b.cols, kernel), kernel);
    if (slices == 1) return;
    const Strided& c = product.c.layout;
    parts_ =
        reserve(std::max(c.type, Type::f32), c.rows, c.cols, round_up(c.cols, result_vector), product.batches * slices);
  }

  void run(const RunArguments& arguments) override {
    Gemm gemm = gemm_;
    gemm.a = bring(a_, arguments);
    gemm.b = is_b_by_columns_ ? bring(b_, arguments).transposed() : bring(b_, arguments);
    gemm.epilogue.c.data = arguments.tensors[Product::c_tensor];
    gemm.epilogue.bias = arguments.at<void>(bias_tensor_);
    const Epilogue last = gemm.epilogue;
    if (parts_) gemm.epilogue = {.c = parts_->in(arguments), .has_vectors = true};
    launch_(gemm, stream_of(arguments));
    if (parts_) sum_slices(gemm.epilogue.c, gemm.slices, last, gemm.batches, stream_of(arguments));
  }

 private:
  /// Matrices in the workspace.
  struct Scratch {
    [[nodiscard]] Strided in(const RunArguments& arguments) const {
      Strided placed = layout;
      placed.data = static_cast<std::byte*>(arguments.workspace) + offset;
      return placed;
    }

    Strided layout;
    std::size_t offset;
  };

  /// As the kernel reads it: row by row.
  struct Factor {
    int tensor = 0;
    Strided given{};
    std::optional<Scratch> copy{};
  };

  Scratch reserve(Type type, int rows, int cols, std::int64_t pitch, int batches) {
    const Scratch scratch{
        {.type = type, .rows = rows, .cols = cols, .row_stride = pitch, .batch_stride = batches > 1 ? rows * pitch : 0},
        workspace_bytes};
    workspace_bytes += aligned(rows * pitch * batches * size_of(type));
    return scratch;
  }

  void settle(Factor& factor, bool is_copied, int rows, int cols, const GemmKernel& kernel) {
    Strided& given = factor.given;
    if (given.rows == 0 || given.cols == 0) return;
    if (is_copied) {
      factor.copy =
          reserve(kernel.factors, rows, cols, padded(cols, kernel), given.batch_stride != 0 ? gemm_.batches : 1);
      return;
    }
    // The stride of a dimension of 1 can be anything, and the kernels check it all the same.
    given.col_stride = 1;
    if (given.rows == 1) given.row_stride = round_up(given.cols, kernel.alignment);
  }

  [[nodiscard]] Strided bring(const Factor& factor, const RunArguments& arguments) const {
    Strided given = factor.given;
    given.data = arguments.tensors[factor.tensor];
    if (!factor.copy) return given;
    const Strided copy = factor.copy->in(arguments);
    repack(given, copy, copy.batch_stride != 0 ? gemm_.batches : 1, stream_of(arguments));
    return copy;
  }

  Gemm gemm_;
  int bias_tensor_;
  bool is_b_by_columns_;
  Launch launch_;
  Factor a_;
  Factor b_;
  std::optional<Scratch> parts_;
};

struct Choice {
  GemmKernel kernel;
  int slices;
};

/// The kernels that give this product exactly, if need be on widened factors.
std::vector<GemmKernel> kernels_for(const Product& product, int architecture) {
  const Type type = product.a.type;
  std::vector<GemmKernel> kernels;
  for (const auto& family : {hopper_kernels(), ampere_kernels(), simt_kernels()}) {
    std::ranges::copy_if(family, std::back_inserter(kernels), [&](const GemmKernel& kernel) {
      const bool holds_them =
          kernel.factors == std::max(type, Type::f16) || kernel.factors == std::max(type, Type::f32);
      return holds_them && (product.tf32 || !kernel.is_tf32) && (product.a.cols != 0 || kernel.tile_rows != 0) &&
             kernel.runs_on(architecture);
    });
  }
  return kernels;
}

/// As many as give each multiprocessor two blocks.
int slices_to_fill(const Oriented& product, const GemmKernel& kernel, int processors) {
  if (kernel.tile_rows == 0) return 1;
  const Strided& c = product.c.layout;
  const std::int64_t tiles =
      std::int64_t{product.batches} * pieces_of(c.rows, kernel.tile_rows) * pieces_of(c.cols, kernel.tile_cols);
  return std::clamp(std::min(static_cast<int>(2 * processors / tiles), product.a.layout.cols / shortest_slice), 1,
                    most_slices);
}

void narrow_down(std::vector<GemmKernel>& kernels, const Attributes& tuning) {
  for (const auto& [name, value] : tuning) {
    if (name != "kernel" && name != "slices")
      throw std::invalid_argument(R"(its tuning is "kernel" and "slices", not ")" + name + "\"");
  }
  const auto slices = tuning.get<std::int64_t>("slices", 1);
  if (slices < 1 || slices > most_slices)
    throw std::invalid_argument("\"slices\" must be from 1 to " + std::to_string(most_slices));
  std::erase_if(kernels, [&](const GemmKernel& kernel) { return slices > 1 && kernel.tile_rows == 0; });
  if (!tuning.contains("kernel")) {
    std::erase_if(kernels, [narrowest = kernels.at(0).factors](const auto& one) { return one.factors != narrowest; });
    return;
  }
  std::string names;
  for (const GemmKernel& kernel : kernels) names += (names.empty() ? "" : ", ") + std::string(kernel.name);
  std::erase_if(kernels, [&](const GemmKernel& kernel) { return kernel.name != tuning.get<std::string>("kernel"); });
  if (kernels.empty()) throw std::invalid_argument("its kernels for this call and device are " + names);
}

class Cutlass final : public Provider {
 public:
  [[nodiscard]] std::string name() const override { return "nvidia/cutlass"; }
  [[nodiscard]] bool takes(Fold fold) const override { return fold == Fold::epilogue; }
  [[nodiscard]] std::string version() const override { return cutlass_version(); }

  std::unique_ptr<PreparedCall> prepare(const Call& call, ProviderContext& context) override {
    const Product product(call);
    if (product.a.type >= Type::c32) throw Declined("it takes no complex numbers");
    if (std::max({product.a.rows, product.a.cols, product.b.cols, product.batches * most_slices}) > longest_side)
      throw Declined("it takes sizes below 2^31 - 2^16, and fewer than 2^25 - 2^10 batches");
    const Oriented oriented(product);
    std::vector<GemmKernel> kernels = kernels_for(product, context.compute_capability);
    narrow_down(kernels, call.tuning);
    std::vector<Choice> choices;
    for (const GemmKernel& kernel : kernels) {
      choices.push_back({kernel, static_cast<int>(call.tuning.get<std::int64_t>("slices", 1))});
      const int slices = slices_to_fill(oriented, kernel, context.processors);
      if (slices > 1 && !call.tuning.contains("slices")) choices.push_back({kernel, slices});
    }
    return context.fastest(static_cast<int>(choices.size()), [&](int number) {
      return std::make_unique<Multiply>(oriented, choices[number].kernel, choices[number].slices, context.processors);
    });
  }
};

}  // namespace
}  // namespace gyre::providers

extern "C" const gyre::ProviderModule gyre_provider = gyre::ProviderModule::of<gyre::providers::Cutlass>();
