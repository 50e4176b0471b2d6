#include <cusparse.h>

#include <utility>

#include "common/cudart.hpp"
#include "common/sparse_call.hpp"
#include "common/tuning.hpp"

namespace gyre::providers {

template <>
std::string meaning_of(cusparseStatus_t status) {
  return cusparseGetErrorString(status);
}

namespace {

using providers::check;

void check(cusparseStatus_t status, const char* call) {
  if (status == CUSPARSE_STATUS_NOT_SUPPORTED) throw Declined(std::string(call) + " does not support this");
  providers::check(status, call);
}

// A number in the call's precision.
class Factor {
 public:
  Factor(double value, bool is_double) : wide_(value), narrow_(static_cast<float>(value)), is_double_(is_double) {}

  operator const void*() const { return is_double_ ? static_cast<const void*>(&wide_) : &narrow_; }

 private:
  double wide_;
  float narrow_;
  bool is_double_;
};

// Of the bytes in an attribute. The copy is queued on the null stream, where all preparation is done.
std::shared_ptr<void> upload(const Call& call, const char* name, ProviderContext& context) {
  const auto& bytes = std::get<std::string>(call.attributes.at(name));
  std::shared_ptr<void> memory = context.allocate(bytes.size());
  queue_copy(memory.get(), bytes.data(), bytes.size(), nullptr);
  return memory;
}

// The call's own tensors are not on the device until it runs, so what is analysed before that uses this copy.
struct Structure {
  Structure(const Call& call, ProviderContext& context)
      : offsets(upload(call, "offsets", context)), columns(upload(call, "columns", context)) {}

  std::shared_ptr<void> offsets;
  std::shared_ptr<void> columns;
};

void point(const Owned<cusparseDnVecDescr_t>& vector, void* address) {
  check(cusparseDnVecSetValues(vector.get(), address), "cusparseDnVecSetValues");
}

void point(const Owned<cusparseDnMatDescr_t>& matrix, void* address) {
  check(cusparseDnMatSetValues(matrix.get(), address), "cusparseDnMatSetValues");
}

bool is_row_major(const Dense& dense) { return dense.col_stride == 1; }

// Each has a handle of its own, since calls may run at once. Descriptors point at `placeholder` until the first run.
// cuSPARSE keeps its analysis in `buffer`, which therefore cannot be a workspace.
template <class Descriptor>
class Operation : public PreparedCall {
 protected:
  Operation(const SparseCall& asked, ProviderContext& context) : call(asked), placeholder(context.allocate(256)) {}

  void describe_matrix(void* offsets, void* columns, void* values) {
    const cusparseIndexType_t index = call.has_wide_indices ? CUSPARSE_INDEX_64I : CUSPARSE_INDEX_32I;
    matrix = own(cusparseCreateCsr, cusparseDestroySpMat, call.rows, call.cols, call.entries, offsets, columns, values,
                 index, index, CUSPARSE_INDEX_BASE_ZERO, type);
  }

  // Of the size that `ask` writes to its argument.
  void allocate_buffer(ProviderContext& context, const auto& ask) {
    std::size_t bytes = 0;
    check(ask(&bytes), "asking for the size of cuSPARSE's buffer");
    buffer = context.allocate(bytes);
  }

  static void finish_analysis(cusparseStatus_t status) {
    check(status, "cuSPARSE's analysis");
    check(cudaStreamSynchronize(nullptr), "cuSPARSE's analysis");
  }

  void begin(const RunArguments& arguments) const {
    check(cusparseSetStream(handle.get(), stream_of(arguments)), "cusparseSetStream");
    if (call.entries != 0)
      check(cusparseSpMatSetValues(matrix.get(), arguments.tensors[at_values]), "cusparseSpMatSetValues");
    point(in, arguments.tensors[at_in]);
    point(out, arguments.tensors[at_out]);
  }

  SparseCall call;
  std::shared_ptr<void> placeholder;
  std::shared_ptr<void> buffer;
  Owned<cusparseHandle_t> handle = own(cusparseCreate, cusparseDestroy);
  cudaDataType type = call.is_double ? CUDA_R_64F : CUDA_R_32F;
  cusparseOperation_t operation = call.transpose ? CUSPARSE_OPERATION_TRANSPOSE : CUSPARSE_OPERATION_NON_TRANSPOSE;
  Factor alpha{call.alpha, call.is_double};
  Factor beta{call.beta, call.is_double};
  Owned<cusparseSpMatDescr_t> matrix;
  Owned<Descriptor> in = describe(call.in);
  Owned<Descriptor> out = describe(call.out);

 private:
  // A matrix is in the order of the output. One of the other order is described as its transpose.
  [[nodiscard]] Owned<Descriptor> describe(const Dense& dense) const {
    if constexpr (std::is_same_v<Descriptor, cusparseDnVecDescr_t>) {
      return own(cusparseCreateDnVec, cusparseDestroyDnVec, dense.rows, placeholder.get(), type);
    } else {
      const bool is_same = is_row_major(dense) == is_row_major(call.out);
      const std::int64_t leading =
          is_row_major(dense) ? std::max(dense.row_stride, dense.cols) : std::max(dense.col_stride, dense.rows);
      return own(cusparseCreateDnMat, cusparseDestroyDnMat, is_same ? dense.rows : dense.cols,
                 is_same ? dense.cols : dense.rows, leading, placeholder.get(), type,
                 is_row_major(call.out) ? CUSPARSE_ORDER_ROW : CUSPARSE_ORDER_COL);
    }
  }
};

// It has no copy of the structure, which could be most of a program's memory. So the preprocessing, which is optional,
// is left to the first run that is not being captured.
class VectorProduct final : public Operation<cusparseDnVecDescr_t> {
 public:
  VectorProduct(const SparseCall& asked, ProviderContext& context, std::int64_t algorithm)
      : Operation(asked, context), algorithm_(algorithm == 2 ? CUSPARSE_SPMV_CSR_ALG2 : CUSPARSE_SPMV_CSR_ALG1) {
    if (algorithm == 3) throw Declined("a product with a vector has only the algorithms 1 and 2");
    describe_matrix(placeholder.get(), placeholder.get(), placeholder.get());
    allocate_buffer(context, [&](std::size_t* bytes) { return apply(cusparseSpMV_bufferSize, bytes); });
  }

  void run(const RunArguments& arguments) override {
    const std::pair structure(arguments.tensors[at_offsets], arguments.tensors[at_columns]);
    if (structure != std::exchange(structure_, structure)) {
      describe_matrix(structure.first, structure.second, arguments.tensors[at_values]);
      is_preprocessed_ = false;
    }
    begin(arguments);
    if (!arguments.is_capturing && !std::exchange(is_preprocessed_, true))
      check(apply(cusparseSpMV_preprocess, buffer.get()), "cusparseSpMV_preprocess");
    check(apply(cusparseSpMV, buffer.get()), "cusparseSpMV");
  }

 private:
  cusparseStatus_t apply(auto function, auto last) {
    return function(handle.get(), operation, alpha, matrix.get(), in.get(), beta, out.get(), type, algorithm_, last);
  }

  cusparseSpMVAlg_t algorithm_;
  std::pair<void*, void*> structure_;
  bool is_preprocessed_ = false;
};

class MatrixProduct final : public Operation<cusparseDnMatDescr_t> {
 public:
  MatrixProduct(const SparseCall& asked, ProviderContext& context, Structure structure, std::int64_t algorithm)
      : Operation(asked, context),
        structure_(std::move(structure)),
        algorithm_(std::array{CUSPARSE_SPMM_CSR_ALG1, CUSPARSE_SPMM_CSR_ALG2, CUSPARSE_SPMM_CSR_ALG3}[algorithm - 1]) {
    if (algorithm == 3 && (call.transpose || call.entries == 0))
      throw Declined("algorithm 3 takes no transposed or empty matrix");
    describe_matrix(structure_.offsets.get(), structure_.columns.get(), placeholder.get());
    allocate_buffer(context, [&](std::size_t* bytes) { return apply(cusparseSpMM_bufferSize, bytes); });
    finish_analysis(apply(cusparseSpMM_preprocess, buffer.get()));
  }

  void run(const RunArguments& arguments) override {
    begin(arguments);
    check(apply(cusparseSpMM, buffer.get()), "cusparseSpMM");
  }

 private:
  cusparseStatus_t apply(auto function, auto last) {
    const bool is_same = is_row_major(call.in) == is_row_major(call.out);
    return function(handle.get(), operation, is_same ? CUSPARSE_OPERATION_NON_TRANSPOSE : CUSPARSE_OPERATION_TRANSPOSE,
                    alpha, matrix.get(), in.get(), beta, out.get(), type, algorithm_, last);
  }

  Structure structure_;
  cusparseSpMMAlg_t algorithm_;
};

// The analysis keeps the values in an order of its own, so unless they are constant each run must pass them again.
class Solve final : public Operation<cusparseDnVecDescr_t> {
 public:
  Solve(const Call& whole, ProviderContext& context)
      : Operation(SparseCall::from(whole), context),
        structure_(whole, context),
        is_constant_(whole.attributes.contains("values")),
        values_(is_constant_ ? upload(whole, "values", context)
                             : context.allocate(call.entries * size_of(whole["values"].type))) {
    describe_matrix(structure_.offsets.get(), structure_.columns.get(), values_.get());
    set(CUSPARSE_SPMAT_FILL_MODE, call.upper ? CUSPARSE_FILL_MODE_UPPER : CUSPARSE_FILL_MODE_LOWER);
    set(CUSPARSE_SPMAT_DIAG_TYPE, call.unit_diagonal ? CUSPARSE_DIAG_TYPE_UNIT : CUSPARSE_DIAG_TYPE_NON_UNIT);
    allocate_buffer(context, [&](std::size_t* bytes) { return apply(cusparseSpSV_bufferSize, bytes); });
    finish_analysis(apply(cusparseSpSV_analysis, buffer.get()));
  }

  void run(const RunArguments& arguments) override {
    begin(arguments);
    if (!is_constant_ && call.entries != 0) {
      check(cusparseSpSV_updateMatrix(handle.get(), analysis_.get(), arguments.tensors[at_values],
                                      CUSPARSE_SPSV_UPDATE_GENERAL),
            "cusparseSpSV_updateMatrix");
    }
    check(apply(cusparseSpSV_solve), "cusparseSpSV_solve");
  }

 private:
  void set(cusparseSpMatAttribute_t attribute, auto value) {
    check(cusparseSpMatSetAttribute(matrix.get(), attribute, &value, sizeof value), "cusparseSpMatSetAttribute");
  }

  cusparseStatus_t apply(auto function, auto... last) {
    return function(handle.get(), operation, alpha, matrix.get(), in.get(), out.get(), type, CUSPARSE_SPSV_ALG_DEFAULT,
                    analysis_.get(), last...);
  }

  Structure structure_;
  bool is_constant_;
  std::shared_ptr<void> values_;
  Owned<cusparseSpSVDescr_t> analysis_ = own(cusparseSpSV_createDescr, cusparseSpSV_destroyDescr);
};

class Cusparse final : public Provider {
 public:
  [[nodiscard]] std::string name() const override { return "nvidia/cusparse"; }
  [[nodiscard]] std::string version() const override { return version_from(cusparseGetProperty); }

  std::unique_ptr<PreparedCall> prepare(const Call& call, ProviderContext& context) override {
    const SparseCall asked = SparseCall::from(call);
    check_tuning(call, {"algorithm"});
    if (asked.is_solve) return std::make_unique<Solve>(call, context);
    const auto algorithm = call.tuning.get<std::int64_t>("algorithm");
    if (algorithm < 0 || algorithm > 3) throw Declined("the algorithm must be 1, 2 or 3");
    if (asked.out.cols == 1 && asked.in.row_stride == 1 && asked.out.row_stride == 1)
      return std::make_unique<VectorProduct>(asked, context, algorithm);
    const Structure structure(call, context);
    const auto make = [&](std::int64_t number) {
      return std::make_unique<MatrixProduct>(asked, context, structure, number);
    };
    if (algorithm != 0) return make(algorithm);
    if (asked.entries == 0) return make(2);
    return context.fastest(3, [&](int candidate) { return make(candidate + 1); });
  }
};

}  // namespace
}  // namespace gyre::providers

extern "C" const gyre::ProviderModule gyre_provider = gyre::ProviderModule::of<gyre::providers::Cusparse>();
