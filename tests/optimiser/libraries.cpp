// Each epilogue that must be folded into a product or a convolution, and each that must not.

#include <gyre/blas.hpp>
#include <gyre/dnn.hpp>
#include <gyre/provider.hpp>

#include "optimiser/fold_fixture.hpp"

namespace gyre::test {
namespace {

constexpr Index rows = 24;
constexpr Index inner = 16;
constexpr Index cols = 40;
constexpr Index size = rows * cols;
constexpr Tolerance to_16_bits{.epsilons = 1 << 18};

template <class T>
void add_bias(Matrix<T> x, In<T> bias) {
  for (auto row : parallel(x.rows()))
    for (auto col : parallel(x.cols())) x(row, col) += bias[col];
}

template <class T>
void relu(In<T> x, Out<T> y) {
  for (auto i : parallel(y.size())) y[i] = std::max<float>(x[i], 0);
}

float gelu(float x) { return 0.5F * x * (1 + std::tanh(0.7978845608F * (x + (0.044715F * x * x * x)))); }

template <class T>
struct Layer {
  std::vector<T> a;
  std::vector<T> b;
  std::vector<T> bias;
  std::vector<T> y = std::vector<T>(size, T(1));
};

class Epilogue : public FoldTest {
 protected:
  void SetUp() override {
    FoldTest::SetUp();
    if (IsSkipped()) return;
    if (const std::string why = missing("blas"); !why.empty()) GTEST_SKIP() << why;
    if (const std::string why = missing("blas", "nvidia/cutlass"); device().is_gpu() && !why.empty())
      GTEST_SKIP() << why;
  }

  /// One row of the product is NaN.
  template <class T>
  Layer<T> make_layer() {
    Layer<T> layer{random<T>(rows * inner, -1, 1), random<T>(inner * cols, -1, 1), random<T>(size, -1, 1)};
    layer.a[3 * inner] = std::numeric_limits<T>::quiet_NaN();
    return layer;
  }

  template <class T>
  void multiply(Layer<T>& layer, auto& result, const blas::GemmOptions& how = {}) {
    graph.library_task("gemm", blas::gemm(matrix(layer.a, rows, inner), matrix(layer.b, inner, cols),
                                          matrix(result, rows, cols), how));
  }

  template <class T>
  Temp<T> product(Layer<T>& layer, const blas::GemmOptions& how = {}) {
    const Temp<T> sums = graph.temp<T>(size);
    multiply(layer, sums, how);
    return sums;
  }

  template <class T, class Function>
  void add_layer(Layer<T>& layer, Function activate) {
    const Temp<T> sums = product(layer);
    graph.task("bias", add_bias<T>, matrix(sums, rows, cols), layer.bias)
        .task("map", map_of<T>(activate), sums, layer.y);
  }

  template <class Function>
  void expect_activation(Function activate, const std::string& name) {
    add_layer(f, activate);
    expect_folded(f.y, R"(folded "g.bias", "g.map" into "g.gemm": an epilogue of bias and )" + name, {.epsilons = 256});
  }

  template <class Function>
  void expect_no_activation(Function function) {
    graph.task("map", map_of<float>(function), product(f), f.y);
    expect_apart(f.y, "its formula is no", to_16_bits);
  }

  Layer<float> f = make_layer<float>();
};
GYRE_ON_EVERY_DEVICE(Epilogue);

TEST_P(Epilogue, IsAnyActivationHoweverItIsWritten) {
  expect_activation([](float x) { return x < 0 ? 0 : x; }, "relu");
  expect_activation([](float x) { return gelu(x); }, "gelu");
  expect_activation([](float x) { return x / (1 + std::exp(-1.5957691216 * x * (1 + (0.044715 * x * x)))); }, "gelu");
  expect_activation([](float x) { return x / (std::exp(-x) + 1); }, "silu");
  expect_activation([](float x) { return 1 / (1 + std::exp(-x)); }, "sigmoid");
  expect_activation([](float x) { return std::tanh(x); }, "tanh");
  expect_activation([](float x) { return x * std::clamp(x + 3, 0.0F, 6.0F) / 6; }, "hard_swish");
}

TEST_P(Epilogue, IsNothingThatOnlyResemblesOne) {
  expect_no_activation([](float x) { return std::max(x, 1e-3F); });
  expect_no_activation([](float x) { return x < 0 ? 0.01F * x : x; });
  expect_no_activation([](float x) { return 0.5F * x * (1 + std::tanh(0.7978845608F * (x + (0.0447F * x * x * x)))); });
  expect_no_activation([](float x) { return (x + 12582912.0F) - 12582912.0F; });
  expect_no_activation([](float x) -> float { return half(x); });
  expect_no_activation([](float x) { return std::fmin(std::fmax(x, 0.0F), x * x); });
}

TEST_P(Epilogue, KeepsWhatReluMakesOfNan) {
  const auto expect_zero = [&](auto activate) {
    add_layer(f, activate);
    const std::string explanation = check(f.y);
    EXPECT_EQ(f.y[3 * cols], 0);
    EXPECT_TRUE(says(explanation, {kernels == 1 ? "bias and relu" : "its activation does not give 0 for NaN"}));
  };
  expect_zero([](float x) { return std::fmax(x, 0.0F); });
  expect_zero([](float x) { return x > 0 ? x : 0; });
}

TEST_P(Epilogue, TakesEveryRealType) {
  Layer<half> h = make_layer<half>();
  const Temp<half> sums = product(h);
  graph.task("bias", add_bias<half>, matrix(sums, rows, cols), h.bias).task("relu", relu<half>, sums, h.y);
  expect_folded(h.y, "bias and relu", to_16_bits);
  add_layer(h, [](float x) { return gelu(x); });
  expect_folded(h.y, "bias and gelu", to_16_bits);
  Layer<bfloat16> b = make_layer<bfloat16>();
  add_layer(b, [](float x) { return std::max(x, 0.0F); });
  expect_folded(b.y, "bias and relu", to_16_bits);
  Layer<double> d = make_layer<double>();
  add_layer(d, [](double x) { return std::tanh(x); });
  expect_folded(d.y, "bias and tanh");
  add_layer(d, [](double x) { return std::tanh(static_cast<float>(x)); });
  expect_apart(d.y, "its formula is no");
}

TEST_P(Epilogue, HasAFactorAndABiasByAnyIndex) {
  const auto flat = [](In<float> x, In<float> bias, Out<float> y, float factor, Index width) {
    for (auto i : parallel(y.size())) y[i] = (factor * x[i]) + bias[(i % width) + 4];
  };
  graph.task("map", flat, product(f, {.alpha = 3}), f.bias, f.y, -0.5F, cols);
  expect_folded(f.y, "an epilogue of bias");
  graph.task("map", flat, product(f), f.bias, f.y, 1.0F, cols / 2);
  expect_apart(f.y, "what it adds does not follow the dimensions");
  graph.task("map", flat, product(f), f.bias, f.y, Param(2.0F), cols);
  expect_apart(f.y, "it depends on a Param");
  const auto by_row = [](Matrix<float> y, In<float> bias) {
    for (auto row : parallel(y.rows()))
      for (auto col : parallel(y.cols())) y(row, col) += bias[row];
  };
  multiply(f, f.y);
  graph.task("map", by_row, matrix(f.y, rows, cols), f.bias);
  expect_apart(f.y, "not one number for each column");
}

TEST_P(Epilogue, WorksInPlaceAndOnTopOfTheCallsOwn) {
  const auto two_loops = [](Out<float> y) {
    for (auto i : parallel(y.size())) y[i] *= 2;
    for (auto i : parallel(y.size())) {
      if (y[i] < 0) y[i] = 0;  // NOLINT(readability-use-std-min-max): the store is conditional.
    }
  };
  multiply(f, f.y, {.beta = 0.5});
  graph.task("map", two_loops, f.y);
  expect_folded(f.y, "an epilogue of relu");
  const std::span bias(f.bias.data(), cols);
  graph.task("relu", relu<float>, product(f, {.bias = bias}), f.y);
  expect_folded(f.y, "bias and relu");
  add_layer(f, [](float x) { return x; });
  expect_folded(f.y, "an epilogue of bias");
  multiply(f, f.y, {.activation = blas::Activation::gelu});
  graph.task("bias", add_bias<float>, matrix(f.y, rows, cols), f.bias);
  expect_apart(f.y, "such an epilogue already");
}

TEST_P(Epilogue, KeepsWhatIsSeenOrReadLater) {
  std::vector<float> seen(size);
  multiply(f, seen);
  graph.task("relu", relu<float>, seen, f.y);
  expect_apart(seen, "needed elsewhere too");

  const Temp<float> sums = product(f);
  graph.task("relu", relu<float>, sums, f.y)
      .library_task("again",
                    blas::gemv(matrix(sums, rows, cols), std::span(f.bias.data(), cols), std::span(seen.data(), rows)));
  expect_apart(seen, "needed elsewhere too");

  const auto add = [](In<float> x, Out<float> y) {
    for (auto i : parallel(y.size())) y[i] += x[i];
  };
  graph.task("add", add, product(f), f.y);
  expect_apart(f.y, "it needs what its result held before");
  graph.task("relu", relu<float>, product(f), std::span(f.y).first(size - 1));
  expect_apart(f.y, "each of the library's elements once");
}

TEST_P(Epilogue, NeverWritesOverAFactorOrPassesItsBias) {
  f.a.resize(size);
  const Temp<float> sums = graph.temp<float>(size);
  graph
      .library_task("gemm", blas::gemm(strided(f.a, {rows, inner}, {inner, 1}), matrix(f.b, inner, cols),
                                       matrix(sums, rows, cols)))
      .task("relu", relu<float>, sums, f.a);
  expect_apart(f.a, "overlaps");

  f = make_layer<float>();
  const Temp<float> bias = graph.temp<float>(cols);
  multiply(f, f.y);
  graph.library_task("make_bias", blas::gemv(matrix(f.bias, cols, rows), std::span(f.b.data(), rows), bias))
      .task("bias", add_bias<float>, matrix(f.y, rows, cols), bias);
  expect_apart(f.y, R"("g.make_bias" must come between them)");
}

TEST_P(Epilogue, FollowsRepeatsAndNewBuffers) {
  const Temp<float> sums = graph.temp<float>(size);
  const std::vector<float> square = random<float>(cols * cols, -0.3, 0.3);
  f.y = random<float>(size, -1, 1);
  graph.repeat(20, [&] {
    graph
        .library_task("gemm", blas::gemm(matrix(f.y, rows, cols), matrix(square, cols, cols), matrix(sums, rows, cols)))
        .task("bias", add_bias<float>, matrix(sums, rows, cols), f.bias)
        .library_task("back", blas::gemm(matrix(sums, rows, cols), matrix(square, cols, cols), matrix(f.y, rows, cols)))
        .task("relu", relu<float>, f.y, f.y);
  });
  EXPECT_TRUE(says(check(f.y, to_16_bits), {R"(into "g.gemm": an)", R"(into "g.back": an)"}));

  add_layer(f, [](float x) { return std::max(x, 0.0F); });
  Plan first = plan(graph);
  Plan second = plan(graph);
  for (int execution = 0; execution < 2; ++execution) first.execute();
  std::vector<float> other_bias(size, 100.0F);
  std::vector<float> other(size + 1);
  first.rebind(f.bias, other_bias);
  first.rebind(f.y, std::span(other).subspan(1));
  first.execute();
  second.execute();
  EXPECT_GT(other.back(), 50);
  EXPECT_LT(f.y.back(), 50);
}

TEST_P(Epilogue, IsTimedUnlessTheEnvironmentDecides) {
  const auto explain = [&](const char* setting) {
    set_folding(setting);
    add_layer(f, [](float x) { return std::max(x, 0.0F); });
    return check(f.y);
  };
  const std::string timed = explain("");
  EXPECT_TRUE(says(timed, {kernels == 1 ? "bias and relu" : "it is slower, at"}));
  EXPECT_EQ(explain(""), timed);
  EXPECT_TRUE(says(explain("never"), {"GYRE_FOLD is never"}));
  EXPECT_TRUE(fails_with({"GYRE_FOLD", "always"}, [&] { explain("sometimes"); }));
}

void add_channel_bias(Volume<float> x, In<float> bias) {
  for (auto image : parallel(x.layers()))
    for (auto channel : parallel(x.rows()))
      for (auto i : parallel(x.cols())) x(image, channel, i) += bias[channel];
}

/// While it is on it takes every call and keeps the last. Its result stays as it was, which passes for keeping NaN.
struct Spy final : Provider {
  struct Idle final : PreparedCall {
    void run(const RunArguments& /*arguments*/) override {}
  };

  [[nodiscard]] std::string name() const override { return "spy"; }
  [[nodiscard]] std::string version() const override { return "1"; }
  [[nodiscard]] bool takes(Fold /*fold*/) const override { return is_on && takes_folds; }
  std::unique_ptr<PreparedCall> prepare(const Call& call, ProviderContext& /*context*/) override {
    if (!is_on) throw Declined("it is off");
    last = call;
    return std::make_unique<Idle>();
  }

  bool is_on = true;
  bool takes_folds = false;
  Call last;
};

class ConvolutionGraph : public FoldTest {
 protected:
  static constexpr Index channels = 8;
  static constexpr Index count = 2 * channels * 36;

  Temp<float> convolve(bool has_channels_last) {
    const auto lay_out = has_channels_last ? dnn::channels_last
                                           : +[](const Operand& all, const Shape& shape) { return tensor(all, shape); };
    const Shape shape{2, channels, 6, 6};
    const Temp<float> sums = graph.temp<float>(count);
    graph.library_task("conv", dnn::convolution(lay_out(x, shape), lay_out(w, {channels, channels, 3, 3}),
                                                lay_out(sums, shape), {.padding = {1}}));
    has_channels_last ? graph.task("bias", add_bias<float>, matrix(sums, count / channels, channels), bias)
                      : graph.task("bias", add_channel_bias, volume(sums, 2, channels, 36), bias);
    return sums;
  }

  void add_residual_and_silu(bool has_channels_last) {
    const auto finish = [](In<float> sums, In<float> skipped, Out<float> result) {
      for (auto i : parallel(result.size())) {
        const float sum = sums[i] + skipped[i];
        result[i] = sum / (1 + std::exp(-sum));
      }
    };
    graph.task("finish", finish, convolve(has_channels_last), x, y);
  }

  std::vector<float> x = random<float>(count, -1, 1);
  std::vector<float> w = random<float>(channels * channels * 9, -1, 1);
  std::vector<float> bias = random<float>(channels, -1, 1);
  std::vector<float> y = std::vector<float>(count);
};
GYRE_ON_EVERY_DEVICE(ConvolutionGraph);

TEST_P(ConvolutionGraph, IsOfferedOnlyToAProviderThatAsks) {
  const auto spy = std::make_shared<Spy>();
  register_provider(device().is_gpu() ? "cuda" : "cpu", "dnn", spy);
  add_residual_and_silu(true);
  EXPECT_TRUE(says(plan(graph).explain(), {"spy takes no epilogue"}));
  spy->takes_folds = true;
  EXPECT_TRUE(says(plan(graph).explain(), {"on spy"}));
  spy->is_on = false;
  const Call& call = spy->last;
  std::string nodes;
  for (const CallNode& node : call.nodes) {
    nodes += call.tensors[node.outputs[0]].name + " = " + node.operation;
    for (const int input : node.inputs)
      nodes += " " + (call.tensors[input].use == Use::none ? call.tensors[input].name : describe(call.tensors[input]));
    nodes += "\n";
  }
  EXPECT_TRUE(says(nodes, {"add 2 = add convolution 1 float[1 x 8 x 1 x 1]\n",
                           "add 3 = add add 2 float[2 x 8 x 6 x 6] with strides (288, 1, 48, 8)\n",
                           "sigmoid 4 = sigmoid add 3\ny = multiply sigmoid 4 add 3\n"}));
}

TEST_P(ConvolutionGraph, RunsOnCudnn) {
  if (const std::string why = missing("dnn", "nvidia/cudnn"); !why.empty()) GTEST_SKIP() << why;
  constexpr Tolerance tolerance{.epsilons = 1024};
  graph.task("copy", map_of<float>([](float sum) { return sum; }), convolve(false), y);
  expect_folded(y, "a graph of convolution, add, on nvidia/cudnn", tolerance);
  add_residual_and_silu(true);
  expect_folded(y, "a graph of convolution, add, add, sigmoid, multiply", tolerance);
  graph.task("gelu", map_of<float>([](float sum) { return gelu(sum); }), convolve(false), y);
  expect_apart(y, "a graph has no node for this gelu", tolerance);

  bias[1] = std::numeric_limits<float>::quiet_NaN();
  graph.task("relu", relu<float>, convolve(false), y);
  const std::string keeping = check(y, tolerance);
  const bool keeps = kernels == 1;
  graph.task("relu", map_of<float>([](float sum) { return std::fmax(sum, 0.0F); }), convolve(false), y);
  const std::string dropping = check(y, tolerance);
  EXPECT_NE(keeps, kernels == 1) << keeping << dropping;
}

}  // namespace
}  // namespace gyre::test
