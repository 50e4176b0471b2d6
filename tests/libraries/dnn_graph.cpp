#include <numbers>

#include "libraries/dnn_fixture.hpp"

namespace gyre::test {
namespace {

using reference::tabulate;

class DnnGraph : public DnnTest {
 protected:
  LibraryCall biased_convolution(std::int64_t channels, Format format) {
    const dnn::ConvolutionOptions options{.padding = {1}};
    Sample& x = input({2, channels, 5, 7}, format);
    Sample& w = input({channels, channels, 3, 3}, format);
    Sample& bias = input({1, channels, 1, 1}, {format.type});
    Sample& y = output(x.shape, format);
    const Numbers sums = reference::convolution(x, w, x.shape, options);
    expect(y, tabulate(y.shape, [&](At at) { return reference::relu(sums[at] + bias[at]); }));
    dnn::Graph graph;
    const auto convolved = graph.convolution(graph.input(x), graph.input(w), options);
    graph.output(graph.relu(graph.add(convolved, graph.input(bias))), y);
    return graph.call();
  }
};

TEST_P(DnnGraph, FusesAConvolutionWithBiasAndRelu) {
  verify({biased_convolution(16, {Type::f16, Order::channels_last})
              .on(device().is_gpu() ? "nvidia/cudnn" : "onednn", {{"must_fuse", std::int64_t{1}}})});
}

TEST_P(DnnGraph, RunsTwoInFullPrecisionAtOnce) {
  verify({biased_convolution(3, {}), biased_convolution(16, {Type::f32, Order::channels_last})});
}

TEST_P(DnnGraph, ChainsProducts) {
  for (const auto& [type, width] : {std::pair(Type::f16, 32), std::pair(Type::f32, 13)}) {
    SCOPED_TRACE(name_of(type));
    Sample& x = input({7, width}, {type});
    Sample& up = input({width, 2 * width}, {type});
    Sample& down = input({2 * width, width}, {type});
    Sample& y = output(x.shape, {type});
    const auto gelu = [](double value) { return value * (1 + std::erf(value / std::numbers::sqrt2)) / 2; };
    expect(y, reference::matmul(reference::map(reference::matmul(x, up, {7, 2 * width}), gelu), down, y.shape));
    dnn::Graph graph;
    graph.output(graph.matmul(graph.gelu(graph.matmul(graph.input(x), graph.input(up))), graph.input(down)), y);
    verify({graph.call()});
  }
}

TEST_P(DnnGraph, RepeatsOneMatrixOfSmallFloats) {
  Sample& a = input({1, 24, 16}, {Type::f16});
  Sample& b = input({3, 16, 8}, {Type::f16});
  Sample& bias = input({3, 1, 8}, {Type::f16});
  Sample& c = output({3, 24, 8}, {Type::f16});
  const Numbers product = reference::matmul(a, b, c.shape);
  expect(c, tabulate(c.shape, [&](At at) { return reference::relu(product[at] - bias[at]); }));
  dnn::Graph graph;
  graph.output(graph.relu(graph.subtract(graph.matmul(graph.input(a), graph.input(b)), graph.input(bias))), c);
  verify({graph.call()});
}

TEST_P(DnnGraph, SquaresAValueAndReducesAnAxisOfOne) {
  Sample& x = input({5, 1, 7});
  Sample& y = output(x.shape);
  expect(y, reference::map(x, [](double value) { return value * value; }));
  dnn::Graph graph;
  const auto value = graph.input(x);
  graph.output(graph.sum(graph.multiply(value, value), {1}), y);
  verify({graph.call()});
}

TEST_P(DnnGraph, MultipliesABatchByOneTransposedMatrix) {
  Sample& a = input({3, 5, 67});
  Sample& b = input({1, 7, 67});
  Sample& c = output({3, 5, 7});
  expect(c, reference::matmul(a, tabulate({1, 67, 7}, [&](At at) { return b[{0, at[2], at[1]}]; }), c.shape));
  dnn::Graph graph;
  graph.output(graph.matmul(graph.input(a), graph.input(transposed(b))), c);
  verify({graph.call()});
}

TEST_P(DnnGraph, HasEveryPointwiseNode) {
  Sample& a = input({3, 5, 7});
  Sample& row = input({1, 1, 7}, {}, 1, 2);
  Sample& column = input({3, 5, 1});
  Sample& y = output(a.shape);
  expect(y, tabulate(y.shape, [&](At at) {
           const double left = std::max(std::tanh((a[at] - column[at]) * row[at]), column[at]);
           return std::min(std::exp(left) / row[at], reference::sigmoid(a[at]));
         }));
  dnn::Graph graph;
  const auto x = graph.input(a);
  const auto r = graph.input(row);
  const auto c = graph.input(column);
  const auto left = graph.maximum(graph.tanh(graph.multiply(graph.subtract(x, c), r)), c);
  graph.output(graph.minimum(graph.divide(graph.exp(left), r), graph.sigmoid(x)), y);
  verify({graph.call()});
}

TEST_P(DnnGraph, ReducesAValueThatIsAlsoAnOutput) {
  Sample& x = input({3, 5, 7});
  Sample& y = output(x.shape);
  Sample& sums = output({3, 5, 1});
  Sample& means = output({1, 5, 1});
  Sample& most = output({1, 1, 1});
  Sample& least = output({1, 1, 1});
  const Numbers right = reference::map(x, std::tanh);
  expect(y, right);
  expect(sums, reference::sum(right, sums.shape));
  expect(means, reference::map(reference::sum(right, means.shape), [](double sum) { return sum / 21; }));
  expect(most, tabulate(most.shape, [&](At) { return std::ranges::max(right.values); }));
  expect(least, tabulate(least.shape, [&](At) { return std::ranges::min(right.values); }));
  dnn::Graph graph;
  const auto value = graph.tanh(graph.input(x));
  graph.output(value, y);
  graph.output(graph.sum(value, {-1}), sums);
  graph.output(graph.mean(value, {0, 2}), means);
  graph.output(graph.max(value, {0, 1, 2}), most);
  graph.output(graph.min(value, {0, 1, 2}), least);
  verify({graph.call()});
}

// A fused reduction may add to its output, or take the maximum with it.
TEST_P(DnnGraph, ReductionsIgnoreWhatTheirOutputsHeld) {
  Sample& a = input({1, 64, 32}, {}, 0, 1);
  Sample& b = input({1, 32, 64}, {}, -1, 0);
  Sample& sums = output({1, 64, 1});
  Sample& most = output({1, 1, 1});
  Sample& total = output({1, 1, 1});
  const Numbers product = reference::matmul(a, b, {1, 64, 64});
  expect(sums, reference::sum(product, sums.shape), 3e-3);
  expect(most, tabulate(most.shape, [&](At) { return std::ranges::max(product.values); }), 3e-3);
  expect(total, reference::sum(reference::map(a, std::exp), total.shape));
  dnn::Graph summed;
  dnn::Graph searched;
  dnn::Graph plain;
  summed.output(summed.sum(summed.matmul(summed.input(a), summed.input(b), {.tf32 = true}), {2}), sums);
  searched.output(searched.max(searched.matmul(searched.input(a), searched.input(b), {.tf32 = true}), {1, 2}), most);
  plain.output(plain.sum(plain.exp(plain.input(a)), {1, 2}), total);
  verify({summed.call(), searched.call(), plain.call()});
}

TEST_P(DnnGraph, ReadsAReductionAgain) {
  Sample& x = input({5, 13});
  Sample& y = output(x.shape);
  expect(y, reference::softmax(x, 1));
  dnn::Graph graph;
  const auto powers = graph.exp(graph.input(x));
  graph.output(graph.divide(powers, graph.sum(powers, {1})), y);
  verify({graph.call()});
}

TEST_P(DnnGraph, RefusesMisspeltTuning) {
  if (!device().is_gpu()) GTEST_SKIP() << "only cuDNN has tuning";
  const LibraryCall call = biased_convolution(3, {}).on("nvidia/cudnn", {{"engine", 1}});
  EXPECT_TRUE(fails_with({R"("engines")", R"(not "engine")"}, [&] { run(TaskGraph("t").library_task("call", call)); }));
}

GYRE_ON_EVERY_DEVICE(DnnGraph);

class DnnRefusals : public testing::Test {
 protected:
  Operand floats(const Shape& shape) { return strided(floats_, shape, packed_strides(shape)); }
  Operand halves(const Shape& shape) { return strided(halves_, shape, packed_strides(shape)); }

 private:
  std::vector<float> floats_ = std::vector<float>(1000);
  std::vector<half> halves_ = std::vector<half>(1000);
};

#define EXPECT_REFUSED(call, ...) EXPECT_TRUE(fails_with({__VA_ARGS__}, [&] { (void)(call); }))

TEST_F(DnnRefusals, OfConvolutionsAndPools) {
  const Operand x = floats({2, 4, 5, 5});
  const Operand w = floats({6, 4, 3, 3});
  const Operand y = floats({2, 6, 3, 3});
  EXPECT_REFUSED(dnn::convolution(x, w, x), "dnn.convolution: y must be float[2 x 6 x 3 x 3]", "w is float[6 x 4");
  EXPECT_REFUSED(dnn::convolution(x, halves(w.shape()), y), "w must have the type and the rank of x");
  EXPECT_REFUSED(dnn::convolution(floats({2, 4, 5}), w, y), "2 or 3 spatial dimensions");
  EXPECT_REFUSED(dnn::convolution(x, w, y, {.groups = 0}), "groups must divide");
  EXPECT_REFUSED(dnn::convolution(x, w, y, {.groups = 2}), "w must have 2 channels");
  EXPECT_REFUSED(dnn::convolution(x, w, y, {.stride = {0}}), "stride must be at least 1");
  EXPECT_REFUSED(dnn::convolution(x, w, y, {.padding = {1, 1, 1}}), "padding must have one number");
  EXPECT_REFUSED(dnn::convolution_data_gradient(y, w, x, {.dilation = {3}}), "the window must fit within dx");
  EXPECT_REFUSED(dnn::convolution_filter_gradient(floats({0, 6, 3, 3}), floats({0, 4, 5, 5}), w),
                 "dy may be empty only");
  EXPECT_REFUSED(dnn::max_pool(x, y, {.padding = {2}}), "padding must be less than the window");
  EXPECT_REFUSED(dnn::mean_pool_gradient(y, x), "dy must be float[2 x 4 x 2 x 2]");
}

TEST_F(DnnRefusals, OfOtherLayers) {
  std::vector<double> doubles(3);
  const Operand x = floats({2, 3});
  const Operand c = floats({3});
  const Operand q = halves({1, 3, 5, 8});
  const Operand k = halves({1, 1, 4, 8});
  EXPECT_REFUSED(dnn::relu(doubles, doubles), "x must hold half, bfloat16 or float");
  EXPECT_REFUSED(dnn::softmax(x, x, {.axis = 2}), "x has no axis 2");
  EXPECT_REFUSED(dnn::batch_norm_inference(x, c, c, x, c, x), "mean must be a packed float for each channel");
  EXPECT_REFUSED(dnn::batch_norm_inference(x, c, c, c, c, x, {.epsilon = -1}), "epsilon must be at least 0");
  EXPECT_REFUSED(dnn::batch_norm_training(x, c, c, x, c, c, {.running_mean = c}), "must be given together");
  EXPECT_REFUSED(dnn::batch_norm_training(floats({1, 3}), c, c, x, c, c), "at least two values");
  EXPECT_REFUSED(dnn::attention(x, x, x, x), "q must hold half or bfloat16");
  EXPECT_REFUSED(dnn::attention(q, k, q, q), "v must be half[1 x 1 x 4 x 8]");
  EXPECT_REFUSED(dnn::attention(k, q, q, k), "the heads of k must divide those of q");
  EXPECT_REFUSED(dnn::attention(q, k, k, q, {.causal = true}), "at least as many keys as queries");
  EXPECT_REFUSED(dnn::attention_training(q, k, k, q, c), "log_sums must be a packed float for each query");
}

TEST_F(DnnRefusals, OfGraphs) {
  dnn::Graph graph;
  dnn::Graph other;
  const auto a = graph.input(floats({2, 3}));
  const auto b = graph.input(floats({2, 1}));
  EXPECT_REFUSED(graph.call(), "dnn.graph: the graph has no output");
  EXPECT_REFUSED(graph.input(halves({2})), "input 3 must be float[2]");
  EXPECT_REFUSED(graph.matmul(a, b), "input 1 and input 2 must have the same inner extent");
  EXPECT_REFUSED(graph.add(b, a), "input 1 must have each extent of input 2");
  EXPECT_REFUSED(graph.sum(a, {-3}), "input 1 has no axis -3");
  EXPECT_REFUSED(other.relu(a), "belongs to another graph");
  EXPECT_REFUSED(graph.output(a, floats({2, 3})), "must be the result of a node");
  const auto result = graph.relu(a);
  EXPECT_REFUSED(graph.output(result, floats({6})), "the output for relu 1 must be float[2 x 3]");
  graph.output(result, floats({2, 3}));
  EXPECT_REFUSED(graph.output(result, floats({2, 3})), "relu 1 has an output already");
  EXPECT_REFUSED(graph.call(), "input 2 is never used");
}

}  // namespace
}  // namespace gyre::test
