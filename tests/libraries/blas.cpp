// Dense products against sums in double.
#include <gyre/blas.hpp>
#include <numbers>

#include "support/library_fixture.hpp"

namespace gyre::test {
namespace {

using blas::Activation;
using Exact = std::complex<double>;

template <class T>
Exact exact(const T& value) {
  if constexpr (requires { value.imag(); }) {
    return {value.real(), value.imag()};
  } else {
    return static_cast<double>(static_cast<std::conditional_t<std::is_same_v<T, double>, double, float>>(value));
  }
}

double activate(Activation activation, double x) {
  const double logistic = 1 / (1 + std::exp(-x));
  const double gelu = 0.5 * x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + (0.044715 * std::pow(x, 3)))));
  return std::array{
      x, x > 0 ? x : 0, gelu, x * logistic, logistic, std::tanh(x), x * std::clamp((x / 6) + 0.5, 0.0, 1.0)}
      .at(static_cast<std::size_t>(activation));
}

struct Case {
  Index m = 37;
  Index n = 53;
  Index k = 29;
  Index batches = 0;          // For no such dimension.
  unsigned column_major = 0;  // A bit for each of a, b and c.
  Index padding = 0;
  bool shares_b = false;
  bool has_bias = false;
  blas::GemmOptions options{};
  Attributes cutlass{};  // Its tuning, which also pins it.
};

/// A batch of matrices with gaps between its lines, and one element in front if it has gaps.
template <class T>
struct Stored {
  std::vector<T> elements;
  Shape shape;
  Shape strides;
  Index offset;

  T& operator()(Index batch, Index row, Index col) {
    return elements[offset + (batch * strides[0]) + (row * strides[1]) + (col * strides[2])];
  }
  Operand operand(bool is_batch) {
    const int skipped = is_batch ? 0 : 1;
    return strided(elements, {shape.begin() + skipped, shape.end()}, {strides.begin() + skipped, strides.end()},
                   offset);
  }
};

class Blas : public LibraryTest {
 protected:
  void SetUp() override {
    LibraryTest::SetUp();
    if (!IsSkipped() && !missing("blas").empty()) GTEST_SKIP() << missing("blas");
  }

  template <class T>
  std::vector<T> numbers(Index count) {
    std::vector<T> values;
    for (const double value : random<double>(count, -1, 1)) {
      if constexpr (requires(T one) { one.imag(); }) {
        values.emplace_back(value, 0.5 - (value * value));
      } else {
        values.push_back(T(value));
      }
    }
    return values;
  }

  template <class T>
  Stored<T> stored(const Case& given, Index rows, Index cols, unsigned bit) {
    const bool by_columns = (given.column_major & bit) != 0;
    const Index pitch = (by_columns ? rows : cols) + given.padding;
    const Index size = pitch * (by_columns ? cols : rows);
    const Index batches = std::max<Index>(given.batches, 1);
    const Index offset = given.padding != 0 ? 1 : 0;
    return {numbers<T>((batches * size) + offset),
            {batches, rows, cols},
            {size, by_columns ? 1 : pitch, by_columns ? pitch : 1},
            offset};
  }

  template <class T, class Result = T>
  void expect_product(Case given, double tolerance) {
    auto a = stored<T>(given, given.m, given.k, 1);
    auto b = stored<T>(given, given.k, given.n, 2);
    auto c = stored<Result>(given, given.m, given.n, 4);
    const std::vector<Result> bias = numbers<Result>(given.n);
    const blas::GemmOptions& options = given.options;
    if (given.has_bias) given.options.bias = bias;
    std::vector<Exact> expected(c.elements.size());
    std::ranges::transform(c.elements, expected.begin(), exact<Result>);
    for (Index place = 0; place < c.shape[0] * given.m * given.n; ++place) {
      const auto [batch, row, col] = std::array{place / given.n / given.m, place / given.n % given.m, place % given.n};
      Exact sum = 0;
      for (Index k = 0; k < given.k; ++k) sum += exact(a(batch, row, k)) * exact(b(given.shares_b ? 0 : batch, k, col));
      Exact& result = expected[&c(batch, row, col) - c.elements.data()];
      result = (options.alpha * sum) + (options.beta * result) + (given.has_bias ? exact(bias[col]) : 0);
      result.real(activate(options.activation, result.real()));
      if (options.beta == 0) c(batch, row, col) = Result(std::numeric_limits<float>::quiet_NaN());
    }
    const std::vector<Result> before = c.elements;
    const bool is_batch = given.batches != 0;
    LibraryCall call =
        blas::gemm(a.operand(is_batch), b.operand(is_batch && !given.shares_b), c.operand(is_batch), options);
    if (!given.cutlass.empty()) call = call.on("nvidia/cutlass", given.cutlass);
    SCOPED_TRACE(describe(call.call()["a"]) + " by " + describe(call.call()["b"]) + " to " +
                 describe(call.call()["c"]));
    const auto check = [&] {
      for (std::size_t place = 0; place < expected.size(); ++place)
        ASSERT_LE(std::abs(exact(c.elements[place]) - expected[place]),
                  tolerance * std::max(1.0, std::abs(expected[place])))
            << place;
    };
    replay(TaskGraph("t").library_task("gemm", call), check, [&] { std::ranges::copy(before, c.elements.begin()); });
  }
};
GYRE_ON_EVERY_DEVICE(Blas);

TEST_P(Blas, EveryLayoutWithAndWithoutGaps) {
  // Every third beta is -0.0, which ignores NaN as 0 does.
  for (unsigned layout = 0; layout < 16; ++layout)
    expect_product<float>(
        {.column_major = layout, .padding = layout < 8 ? 0 : 3, .options = {.alpha = 2, .beta = layout % 3 * -0.5}},
        1e-5);
}

TEST_P(Blas, SizesOfOneAndZero) {
  for (const auto [m, n, k] :
       {std::array{1, 53, 29}, {37, 1, 29}, {1, 1, 301}, {5, 7, 1}, {5, 7, 0}, {5, 1, 0}, {0, 7, 3}}) {
    for (const unsigned layout : {0, 7})
      expect_product<float>(
          {.m = m, .n = n, .k = k, .column_major = layout, .padding = 2, .options = {.beta = layout * 0.25}}, 1e-5);
  }
}

TEST_P(Blas, Batches) {
  expect_product<float>({.batches = 3, .padding = 1}, 1e-5);
  expect_product<double>({.batches = 5, .column_major = 2, .shares_b = true, .options = {.beta = 1}}, 1e-13);
  expect_product<half>({.m = 64, .n = 40, .k = 24, .batches = 2}, 2e-3);
}

TEST_P(Blas, EveryType) {
  const Case scaled{.options = {.alpha = 0.5, .beta = 2}};
  expect_product<double>(scaled, 1e-13);
  expect_product<std::complex<float>>(scaled, 1e-5);
  expect_product<std::complex<double>>({.column_major = 1}, 1e-13);
  expect_product<half>(scaled, 2e-3);
  expect_product<half, float>({.padding = 1}, 1e-5);
  expect_product<bfloat16>(scaled, 2e-2);
  expect_product<bfloat16, float>(scaled, 1e-5);
}

TEST_P(Blas, Fp8) {
  if (device().is_gpu() && !has_dependent_launch()) GTEST_SKIP() << "it is tested on sm_90";
  expect_product<fp8_e4m3, half>({.m = 37, .n = 48, .k = 64, .column_major = 2}, 4e-3);
  expect_product<fp8_e4m3, bfloat16>({.m = 16, .n = 32, .k = 32, .column_major = 2, .has_bias = true}, 2e-2);
}

TEST_P(Blas, FloatsKeepTheirBitsUnlessTf32IsAskedFor) {
  expect_product<float>({.m = 128, .n = 128, .k = 128}, 2e-5);
  expect_product<float>({.m = 128, .n = 128, .k = 128, .options = {.tf32 = true}}, 2e-2);
}

TEST_P(Blas, Epilogues) {
  for (const Activation activation : {Activation::none, Activation::relu, Activation::gelu}) {
    expect_product<float>({.has_bias = true, .options = {.activation = activation}}, 1e-3);
    expect_product<half>({.m = 40,
                          .n = 64,
                          .k = 32,
                          .has_bias = activation != Activation::relu,
                          .options = {.beta = 1, .activation = activation}},
                         4e-3);
  }
}

TEST_P(Blas, EpiloguesThatCublasLacks) {
  if (device().is_gpu() && !missing("blas", "nvidia/cutlass").empty()) GTEST_SKIP() << "they need CUTLASS";
  for (const Activation activation : {Activation::relu, Activation::gelu, Activation::silu, Activation::sigmoid,
                                      Activation::tanh, Activation::hard_swish}) {
    const Case layer{.column_major = 4, .has_bias = true, .options = {.activation = activation}};
    expect_product<double>(layer, 1e-13);
    expect_product<float>(layer, 1e-5);
    expect_product<half>(layer, 2e-3);
  }
  const blas::GemmOptions silu{.alpha = 2, .beta = 0.5, .activation = Activation::silu};
  expect_product<bfloat16>({.m = 3, .n = 72, .k = 1024, .has_bias = true, .options = silu}, 2e-2);
  expect_product<fp8_e4m3, half>({.batches = 2, .options = silu}, 2e-3);
  expect_product<fp8_e4m3, bfloat16>({.column_major = 3, .has_bias = true, .options = silu}, 2e-2);
  expect_product<half>({.k = 0, .has_bias = true, .options = silu}, 2e-3);
  expect_product<float>({.options = {.alpha = 1e25, .activation = Activation::sigmoid}}, 1e-5);
}

TEST_P(Blas, EachKernelOfCutlassAtAnyShapeAndLayout) {
  if (!missing("blas", "nvidia/cutlass").empty()) GTEST_SKIP() << missing("blas", "nvidia/cutlass");
  const blas::GemmOptions scaled{.alpha = 0.5, .beta = -1, .activation = Activation::silu};
  std::vector<Case> cases{
      {.m = 264, .n = 328, .k = 136, .has_bias = true},
      {.m = 136, .n = 264, .k = 72, .batches = 2, .column_major = 2, .options = scaled},
      {.m = 131, .n = 259, .k = 67, .batches = 2, .has_bias = true, .options = scaled},
      {.m = 24, .n = 40, .k = 16, .batches = 3, .column_major = 7, .shares_b = true, .has_bias = true},
      {.m = 1, .k = 301, .column_major = 4, .padding = 2, .has_bias = true},
      {.m = 40, .n = 1, .k = 64, .has_bias = true, .options = scaled},
      {.m = 1, .n = 1, .k = 1}};
  for (unsigned layout = 0; layout < 8; ++layout)
    cases.push_back({.column_major = layout, .padding = 3, .has_bias = true});
  const int architecture = std::stoi(device().architecture().substr(3));
  const auto each = [&](const std::string& kernel, int slices, const std::function<void(Case)>& expect) {
    SCOPED_TRACE(kernel + " in " + std::to_string(slices));
    for (Case given : cases) {
      given.cutlass = {{"kernel", kernel}, {"slices", slices}};
      expect(given);
    }
  };
  const auto halves = [&](const Case& given) {
    expect_product<half>(given, 2e-3);
    expect_product<bfloat16, float>(given, 2e-5);
  };
  const auto floats = [&](const Case& given) { expect_product<float>(given, 2e-5); };
  const auto doubles = [&](const Case& given) { expect_product<double>(given, 1e-13); };
  each("simt", 1, floats);
  each("simt_small", 3, halves);
  each("simt_small", 1, doubles);
  if (architecture < 80) return;
  each("simt_async", 2, floats);
  each("mma", 1, halves);
  each("mma_small", 2, halves);
  each("mma_small", 2, doubles);
  if (architecture != 90) return;
  // The last has more tiles than there are multiprocessors.
  cases.push_back({.m = 136, .n = 8, .k = 8, .batches = 150, .has_bias = true});
  each("mma", 1, doubles);
  each("pingpong", 1, halves);
  each("cooperative", 1, halves);
  each("cooperative", 1, [&](Case given) {
    given.options.tf32 = true;
    expect_product<float>(given, 2e-2);
  });
}

TEST_P(Blas, MatrixTimesVectorWithIncrements) {
  const auto a = numbers<float>(101 * 67);
  const auto x = numbers<float>(101 * 3);
  const auto start = numbers<float>(67 * 2);
  std::vector<float> y = start;
  std::vector<float> expected = start;
  for (Index row = 0; row < 67; ++row) {
    double sum = 0;
    for (Index col = 0; col < 101; ++col) sum += double{a[(col * 67) + row]} * x[col * 3];
    expected[(row * 2) + 1] = static_cast<float>((3 * sum) - start[(row * 2) + 1]);
  }
  const LibraryCall call = blas::gemv(transposed(matrix(a, 101, 67)), strided(x, {101}, {3}), strided(y, {67}, {2}, 1),
                                      {.alpha = 3, .beta = -1});
  for (const char* provider : {"", "nvidia/cutlass"}) {
    if (!missing("blas", provider).empty()) continue;
    replay(
        TaskGraph("t").library_task("gemv", call.on(provider)),
        [&] { EXPECT_TRUE(same(y, expected, {.epsilons = 200})); }, [&] { y = start; });
  }
}

TEST_P(Blas, TwoAtOnceBetweenKernelsAndAfterASwap) {
  constexpr Index n = 96;
  const auto set = [](Out<float> values, float value) {
    for (auto i : parallel(values.size())) values[i] = value;
  };
  const std::array inputs{DeviceArray<float>(device(), n * n), DeviceArray<float>(device(), n * n)};
  inputs[0].copy_from(std::vector(n * n, 1.0F));
  inputs[1].copy_from(std::vector(n * n, 2.0F));
  std::vector<float> out(2 * n * n);
  TaskGraph graph("t");
  const auto ones = graph.temp<float>(n * n);
  const auto both = graph.temp<float>(2 * n * n);
  graph.task("ones", set, ones, 1.0F).task("clear", set, out, 0.0F).repeat(2, [&] {
    for (const int part : {0, 1}) {
      graph.library_task(std::to_string(part), blas::gemm(matrix(inputs[part], n, n), matrix(ones, n, n),
                                                          tensor(both.slice(part * n * n, n * n), {n, n})));
    }
    graph.task("sum", saxpy, both, out, 0.5F);
  });
  EXPECT_TRUE(has_no_hazard(list_steps(graph, 90)));
  Plan planned = plan(graph);
  for (int round = 0; round < 5; ++round) {
    planned.execute();
    EXPECT_EQ((std::array{out.front(), out.back()}),
              (round % 2 == 0 ? std::array{96.0F, 192.0F} : std::array{192.0F, 96.0F}));
    planned.swap(inputs[0], inputs[1]);
  }
  EXPECT_EQ(planned.stats().cuda_graphs, on_gpu(1));
}

TEST_P(Blas, BlocksOfOneMatrixAreApartButAnOverlapIsRefused) {
  std::vector<double> all{1, 2, 0, 0, 3, 4, 0, 0};
  const auto block = [&](Index col) { return strided(all, {2, 2}, {4, 1}, col); };
  run(TaskGraph("t").library_task("square", blas::gemm(block(0), block(0), block(2))));
  EXPECT_EQ(all, (std::vector<double>{1, 2, 7, 10, 3, 4, 15, 22}));
  for (const Index col : {0, 1})
    EXPECT_TRUE(fails_with({"t.gemm", "c overlaps a in blas.gemm"}, [&] {
      run(TaskGraph("t").library_task("gemm", blas::gemm(block(0), block(0), block(col))));
    }));
}

TEST_P(Blas, TuningIsCheckedAndGivesTheSame) {
  if (!device().is_gpu()) GTEST_SKIP() << "OpenBLAS has none";
  const std::vector a(64, 1.0F);
  std::vector<float> c(64);
  const auto with = [&](const Attributes& tuning, const std::string& provider = "nvidia/cublas") {
    run(TaskGraph("t").library_task(
        "gemm", blas::gemm(matrix(a, 8, 8), matrix(a, 8, 8), matrix(c, 8, 8)).on(provider, tuning)));
  };
  with({{"algorithm", 0}, {"workspace", 0}});
  EXPECT_EQ(c[63], 8);
  EXPECT_TRUE(fails_with({"t.gemm", "algorithms for this call"}, [&] { with({{"algorithm", 99}}); }));
  EXPECT_TRUE(fails_with({"\"tile\""}, [&] { with({{"tile", 1}}); }));
  if (!missing("blas", "nvidia/cutlass").empty()) return;
  EXPECT_TRUE(fails_with({"\"tile\""}, [&] { with({{"tile", 1}}, "nvidia/cutlass"); }));
  EXPECT_TRUE(fails_with({"from 1 to 64"}, [&] { with({{"slices", 0}}, "nvidia/cutlass"); }));
  EXPECT_TRUE(fails_with({"its kernels for", "simt"}, [&] { with({{"kernel", "mma"}}, "nvidia/cutlass"); }));
}

TEST(BlasCalls, AreCheckedWhenTheyAreMade) {
  std::vector<float> six(6);
  std::vector<float> four(4);
  const std::vector<float> constant(4);
  std::vector<double> doubles(4);
  const auto a = matrix(six, 2, 3);
  const auto c = matrix(four, 2, 2);
  EXPECT_TRUE(fails_with({"blas.gemm: a must be m x k", "b is float[2 x 3]"}, [&] { blas::gemm(a, a, c); }));
  EXPECT_TRUE(fails_with({"one floating-point", "double[2 x 2]"},
                         [&] { blas::gemm(a, transposed(a), matrix(doubles, 2, 2)); }));
  EXPECT_TRUE(fails_with({"c is written", "const"}, [&] { blas::gemm(a, transposed(a), matrix(constant, 2, 2)); }));
  EXPECT_TRUE(fails_with({"a matrix"}, [&] { blas::gemm(six, six, four); }));
  EXPECT_TRUE(fails_with({"stride of 1", "strides (3, 2)"}, [&] { blas::gemm(strided(six, {2, 2}, {3, 2}), c, c); }));
  EXPECT_TRUE(fails_with({"keep its elements apart"}, [&] { blas::gemm(c, c, strided(six, {2, 2}, {1, 1})); }));
  EXPECT_TRUE(fails_with({"bias"}, [&] { blas::gemm(c, c, c, {.bias = six}); }));
  EXPECT_TRUE(fails_with({"x have n elements"}, [&] { blas::gemv(a, four, four); }));
  EXPECT_TRUE(fails_with({"temporary"}, [&] { blas::gemv(a, std::vector<float>(3), std::span(four).first(2)); }));
}

}  // namespace
}  // namespace gyre::test
