#include <gyre/error.hpp>
#include <gyre/sparse.hpp>
#include <limits>
#include <span>

namespace gyre::sparse {
namespace {

using std::to_string;

[[noreturn]] void refuse(const CsrMatrix& a, const std::string& expected) {
  throw Error("sparse::CsrMatrix: " + expected + "\n  it is " + to_string(a.rows()) + " x " + to_string(a.cols()) +
              "\n  offsets is " + a.offsets().describe() + "\n  columns is " + a.columns().describe() +
              "\n  values is " + a.values().describe());
}

bool is_packed_vector(const Operand& operand) { return operand.rank() == 1 && operand.layout().is_packed(); }

bool is_temp(const Operand& operand) { return operand.buffer().buffer.storage.residence == detail::Residence::temp; }

// Gives whether each row has its element of the diagonal.
template <class Index>
bool check_structure(const CsrMatrix& a) {
  if (std::max(a.rows(), a.cols()) > std::numeric_limits<Index>::max())
    refuse(a, "so large a matrix needs int64 indices");
  const std::vector<std::byte> offset_bytes = a.offsets().read_bytes();
  std::vector<std::byte> column_bytes = a.columns().read_bytes();
  const std::span offsets(reinterpret_cast<const Index*>(offset_bytes.data()), a.rows() + 1);
  auto* const columns = reinterpret_cast<Index*>(column_bytes.data());

  if (offsets.front() != 0 || offsets.back() != a.values().extent(0)) {
    refuse(a, "offsets must go from 0 to the number of values, and go from " + to_string(offsets.front()) + " to " +
                  to_string(offsets.back()));
  }
  if (const auto fall = std::ranges::is_sorted_until(offsets); fall != offsets.end())
    refuse(a, "offsets must never fall, and do at element " + to_string(fall - offsets.begin()));

  bool has_diagonal = true;
  for (std::int64_t row = 0; row < a.rows(); ++row) {
    Index* const first = columns + offsets[row];
    Index* const last = columns + offsets[row + 1];
    if (!std::is_sorted(first, last)) std::sort(first, last);
    for (const Index* column = first; column != last; ++column) {
      const bool is_outside = *column < 0 || *column >= a.cols();
      if (is_outside || (column != first && *column == column[-1]))
        refuse(a, "row " + to_string(row) + " has column " + to_string(*column) +
                      (is_outside ? ", which is outside the matrix" : " twice"));
    }
    has_diagonal = has_diagonal && std::binary_search(first, last, row);
  }
  return has_diagonal;
}

LibraryCall call_on(const char* operation, const CsrMatrix& a, const Operand& in, const Operand& out, Use use,
                    std::size_t rank, double alpha, bool transpose) {
  LibraryCall call(operation);
  call.add("offsets", Use::read, a.offsets());
  call.add("columns", Use::read, a.columns());
  call.add("values", Use::read, a.values());
  call.add("in", Use::read, in);
  call.add("out", use, out);
  call.set("rows", a.rows());
  call.set("cols", a.cols());
  call.set("transpose", std::int64_t{transpose});
  call.set("alpha", alpha);
  call.trust_indices();

  call.require(in.type() == a.values().type() && out.type() == in.type(), "in and out must have the type of values");
  call.require(in.rank() == rank && out.rank() == rank,
               rank == 1 ? "in and out must be vectors" : "in and out must be matrices");
  const std::int64_t rows = transpose ? a.cols() : a.rows();
  const std::int64_t cols = transpose ? a.rows() : a.cols();
  call.require(in.extent(0) == cols && out.extent(0) == rows,
               std::string(transpose ? "the transposed" : "the") + " matrix is " + to_string(rows) + " x " +
                   to_string(cols) + ", so in must have " + to_string(cols) + " rows and out " + to_string(rows));
  call.require(rank == 2 || (is_packed_vector(in) && is_packed_vector(out)), "in and out must have no gaps");
  call.require(rank == 1 || in.extent(1) == out.extent(1), "in and out must have as many columns");
  return call;
}

LibraryCall product(const char* operation, std::size_t rank, const CsrMatrix& a, const Operand& in, const Operand& out,
                    const ProductOptions& options) {
  LibraryCall call = call_on(operation, a, in, out, options.beta == 0 ? Use::write : Use::update, rank, options.alpha,
                             options.transpose);
  call.set("beta", options.beta == 0 ? 0.0 : options.beta);  // A library might take -0.0 for a factor.

  return call;
}

void add_contents(LibraryCall& call, const std::string& name, const Operand& operand) {
  const std::vector<std::byte> bytes = operand.read_bytes();
  call.set(name, std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
}

void add_structure(LibraryCall& call, const CsrMatrix& a) {
  add_contents(call, "offsets", a.offsets());
  add_contents(call, "columns", a.columns());
}

}  // namespace

CsrMatrix::CsrMatrix(std::int64_t rows, std::int64_t cols, Operand offsets, Operand columns, Operand values)
    : rows_(rows), cols_(cols), offsets_(std::move(offsets)), columns_(std::move(columns)), values_(std::move(values)) {
  if (!is_packed_vector(offsets_) || !is_packed_vector(columns_) || !is_packed_vector(values_))
    refuse(*this, "offsets, columns and values must be vectors with no gaps");
  if ((offsets_.type() != Type::i32 && offsets_.type() != Type::i64) || columns_.type() != offsets_.type())
    refuse(*this, "offsets and columns must both be int32 or both int64");
  if (values_.type() != Type::f32 && values_.type() != Type::f64) refuse(*this, "values must be float or double");
  if (rows < 0 || cols < 0) refuse(*this, "its size must not be negative");
  if (offsets_.extent(0) - 1 != rows) refuse(*this, "offsets must have one element more than there are rows");
  if (columns_.extent(0) != values_.extent(0)) refuse(*this, "columns must have one element for each value");
  if (is_temp(offsets_) || is_temp(columns_))
    refuse(*this, "offsets and columns are checked now, so neither can be a temp");
  has_diagonal_ =
      offsets_.type() == Type::i32 ? check_structure<std::int32_t>(*this) : check_structure<std::int64_t>(*this);
}

LibraryCall spmv(const CsrMatrix& a, const Operand& in, const Operand& out, const ProductOptions& options) {
  return product("sparse.spmv", 1, a, in, out, options);
}

LibraryCall spmm(const CsrMatrix& a, const Operand& in, const Operand& out, const ProductOptions& options) {
  LibraryCall call = product("sparse.spmm", 2, a, in, out, options);
  call.require(in.layout().has_lines() && out.layout().has_lines(),
               "in and out must be row-major or column-major, and repeat no element");
  add_structure(call, a);
  return call;
}

LibraryCall solve_triangular(const CsrMatrix& a, const Operand& in, const Operand& out, const SolveOptions& options) {
  LibraryCall call = call_on("sparse.solve_triangular", a, in, out, Use::write, 1, options.alpha, options.transpose);
  call.require(a.rows() == a.cols(), "the matrix must be square");
  call.require(options.unit_diagonal || a.has_diagonal(),
               "each row must store its element of the diagonal, unless unit_diagonal is set");
  call.require(!options.constant_values || !is_temp(a.values()), "constant values cannot be a temp");
  call.set("upper", std::int64_t{options.upper});
  call.set("unit_diagonal", std::int64_t{options.unit_diagonal});
  add_structure(call, a);
  if (options.constant_values) add_contents(call, "values", a.values());
  call.allow_in_place(call.call().find("in"), call.call().find("out"));
  return call;
}

}  // namespace gyre::sparse
