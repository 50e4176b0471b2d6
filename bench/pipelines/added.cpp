// Five pipelines of other kinds, in the same plain style, written without sight of the optimiser.

#include <gyre/reduce.hpp>

#include "pipelines/pipeline.hpp"

namespace bench::pipelines {
namespace {

using gyre::DeviceArray;
using gyre::matrix;
using gyre::parallel;
using std::span;

auto temp_matrix(gyre::TaskGraph& graph, int rows, int cols) {
  return matrix(graph.temp<float>(rows * cols), rows, cols);
}

void to_grey(gyre::Volume<const float> rgb, Output grey) {
  for (auto row : parallel(grey.rows()))
    for (auto col : parallel(grey.cols()))
      grey(row, col) = luminance(rgb(0, row, col), rgb(1, row, col), rgb(2, row, col));
}

void sobel_x(Input image, Output slope) {
  for (auto row : parallel(image.rows()))
    for (auto col : parallel(image.cols())) slope(row, col) = sobel_x_at(image, row, col);
}

void sobel_y(Input image, Output slope) {
  for (auto row : parallel(image.rows()))
    for (auto col : parallel(image.cols())) slope(row, col) = sobel_y_at(image, row, col);
}

void multiply(Input a, Input b, Output product) {
  for (auto row : parallel(a.rows()))
    for (auto col : parallel(a.cols())) product(row, col) = a(row, col) * b(row, col);
}

void box(Input image, Output sums) {
  for (auto row : parallel(image.rows()))
    for (auto col : parallel(image.cols())) sums(row, col) = box_at(image, row, col);
}

void respond(Input xx, Input yy, Input xy, Output response) {
  for (auto row : parallel(xx.rows()))
    for (auto col : parallel(xx.cols())) response(row, col) = cornerness(xx(row, col), yy(row, col), xy(row, col));
}

// Harris's corner detector on a 4K frame.
Pipeline harris(gyre::Device device) {
  constexpr int rows = 2160;
  constexpr int cols = 3840;
  const auto rgb = random(device, 3 * rows * cols, 1, 0.5F, 0.5F);
  const DeviceArray<float> response(device, rows * cols);
  gyre::TaskGraph graph("harris");
  const auto image = [&] { return temp_matrix(graph, rows, cols); };
  const auto summed_product = [&](const std::string& name, const auto& a, const auto& b) {
    const auto product = image();
    auto sums = image();
    graph.task(name, multiply, a, b, product).task("box_" + name, box, product, sums);
    return sums;
  };
  const auto grey = image();
  const auto dx = image();
  const auto dy = image();
  graph.task("grey", to_grey, gyre::volume(rgb, 3, rows, cols), grey)
      .task("sobel_x", sobel_x, grey, dx)
      .task("sobel_y", sobel_y, grey, dy);
  const auto xx = summed_product("xx", dx, dx);
  const auto yy = summed_product("yy", dy, dy);
  const auto xy = summed_product("xy", dx, dy);
  graph.task("respond", respond, xx, yy, xy, matrix(response, rows, cols));
  const auto peer = [=](CudaPeer& cuda) { return cuda.harris(rgb.address(), {response.address(), {rows, cols}}); };
  return {graph, peer, {response}, {.relative = 1e-4}};
}

void sum_squares(span<const float> x, gyre::Sum<float> total) {
  for (auto i : parallel(x.size())) total += square(x[i]);
}

void find_clip(float squares, span<float> factor) { factor[0] = Adam::clip(squares); }

void scale(span<const float> x, span<float> y, float factor) {
  for (auto i : parallel(y.size())) y[i] = factor * x[i];
}

void update_means(span<const float> old, span<const float> gradient, span<float> next) {
  for (auto i : parallel(next.size())) next[i] = Adam::mean(old[i], gradient[i]);
}

void update_variances(span<const float> old, span<const float> gradient, span<float> next) {
  for (auto i : parallel(next.size())) next[i] = Adam::variance(old[i], gradient[i]);
}

void update_weights(span<const float> old, span<const float> means, span<const float> variances, span<float> next) {
  for (auto i : parallel(next.size())) next[i] = Adam::weight(old[i], means[i], variances[i]);
}

// On as many weights as ResNet-50 has.
Pipeline adam(gyre::Device device) {
  constexpr int size = 25'557'032;
  const auto gradient = random(device, size, 1, 0x1p-8F);
  const auto weights = random(device, size, 2, 0x1p-4F);
  const auto means = random(device, size, 3, 0x1p-13F);
  const auto variances = random(device, size, 4, 0x1p-32F, 0x1p-31F);
  const DeviceArray<float> next_weights(device, size);
  const DeviceArray<float> next_means(device, size);
  const DeviceArray<float> next_variances(device, size);
  gyre::TaskGraph graph("adam");
  const auto squares = graph.temp<float>(1);
  const auto factor = graph.temp<float>(1);
  const auto clipped = graph.temp<float>(size);
  graph.task("norm", sum_squares, gradient, squares)
      .task("factor", find_clip, squares, factor)
      .task("clip", scale, gradient, clipped, factor)
      .task("means", update_means, means, clipped, next_means)
      .task("variances", update_variances, variances, clipped, next_variances)
      .task("weights", update_weights, weights, next_means, next_variances, next_weights);
  const auto peer = [=](CudaPeer& cuda) {
    return cuda.adam(gradient.address(), {weights.address(), means.address(), variances.address()},
                     {next_weights.address(), next_means.address(), next_variances.address()}, size);
  };
  return {graph, peer, {next_weights, next_means, next_variances}, {.relative = 1e-4}};
}

void add(span<const float> a, span<const float> b, span<float> sum) {
  for (auto i : parallel(sum.size())) sum[i] = a[i] + b[i];
}

void row_means(Input x, span<float> means) {
  for (auto row : parallel(x.rows())) {
    float sum = 0;
    for (auto col : parallel(x.cols())) sum += x(row, col);
    means[row] = sum / x.cols();
  }
}

void row_scales(Input x, span<const float> means, span<float> scales) {
  for (auto row : parallel(x.rows())) {
    float sum = 0;
    for (auto col : parallel(x.cols())) sum += square(x(row, col) - means[row]);
    scales[row] = inverse_deviation(sum / x.cols());
  }
}

void normalise(Input x, span<const float> means, span<const float> scales, Output y) {
  for (auto row : parallel(x.rows()))
    for (auto col : parallel(x.cols())) y(row, col) = (x(row, col) - means[row]) * scales[row];
}

void affine(Input x, span<const float> gain, span<const float> bias, Output y) {
  for (auto row : parallel(x.rows()))
    for (auto col : parallel(x.cols())) y(row, col) = (x(row, col) * gain[col]) + bias[col];
}

// The sum is a result too: it is the next layer's residual.
Pipeline layer_norm(gyre::Device device) {
  constexpr int rows = 16384;
  constexpr int cols = 768;
  const auto x = random(device, rows * cols, 1);
  const auto residual = random(device, rows * cols, 2, 2, 1);
  const auto gain = random(device, cols, 3, 0.5F, 1);
  const auto bias = random(device, cols, 4);
  const DeviceArray<float> sum(device, rows * cols);
  const DeviceArray<float> y(device, rows * cols);
  gyre::TaskGraph graph("layer_norm");
  const auto means = graph.temp<float>(rows);
  const auto scales = graph.temp<float>(rows);
  const auto normal = temp_matrix(graph, rows, cols);
  graph.task("add", add, x, residual, sum)
      .task("means", row_means, matrix(sum, rows, cols), means)
      .task("scales", row_scales, matrix(sum, rows, cols), means, scales)
      .task("normalise", normalise, matrix(sum, rows, cols), means, scales, normal)
      .task("affine", affine, normal, gain, bias, matrix(y, rows, cols));
  const auto peer = [=](CudaPeer& cuda) {
    return cuda.layer_norm({x.address(), {rows, cols}}, residual.address(), gain.address(), bias.address(),
                           sum.address(), y.address());
  };
  return {graph, peer, {sum, y}, {.relative = 1e-5}};
}

void measure(Input points, Input centres, Output distances) {
  for (auto point : parallel(points.rows()))
    for (auto centre : parallel(centres.rows()))
      distances(point, centre) = squared_distance(&points(point, 0), &centres(centre, 0), points.cols());
}

void nearest(Input distances, span<int> labels) {
  for (auto point : parallel(distances.rows())) {
    gyre::Indexed<float> best{};
    const gyre::ArgMin<float> search(best);
    for (auto centre : parallel(distances.cols())) search.combine(distances(point, centre), centre);
    labels[point] = static_cast<int>(best.index);
  }
}

void clear(Output sums, span<int> counts) {
  for (auto cluster : parallel(sums.rows())) {
    counts[cluster] = 0;
    for (auto d : parallel(sums.cols())) sums(cluster, d) = 0;
  }
}

void sum_members(Input points, span<const int> labels, Output sums) {
  for (auto point : parallel(points.rows()))
    for (auto d : parallel(points.cols())) sums(labels[point], d) += points(point, d);
}

void count_members(span<const int> labels, span<int> counts) {
  for (auto point : parallel(labels.size())) ++counts[labels[point]];
}

void average(Input sums, span<const int> counts, Output centres) {
  for (auto cluster : parallel(sums.rows()))
    for (auto d : parallel(sums.cols())) centres(cluster, d) = sums(cluster, d) / std::max(counts[cluster], 1);
}

// One iteration of Lloyd's algorithm.
Pipeline k_means(gyre::Device device) {
  constexpr int size = 500'000;
  constexpr int width = 16;
  constexpr int clusters = 64;
  const auto points = random(device, size * width, 1);
  const auto centres = random(device, clusters * width, 2, 0.5F);
  const DeviceArray<float> moved(device, clusters * width);
  gyre::TaskGraph graph("k_means");
  const auto distances = temp_matrix(graph, size, clusters);
  const auto labels = graph.temp<int>(size);
  const auto sums = temp_matrix(graph, clusters, width);
  const auto counts = graph.temp<int>(clusters);
  graph.task("measure", measure, matrix(points, size, width), matrix(centres, clusters, width), distances)
      .task("nearest", nearest, distances, labels)
      .task("clear", clear, sums, counts)
      .task("sum", sum_members, matrix(points, size, width), labels, sums)
      .task("count", count_members, labels, counts)
      .task("average", average, sums, counts, matrix(moved, clusters, width));
  const auto peer = [=](CudaPeer& cuda) {
    return cuda.k_means({points.address(), {size, width}}, {centres.address(), {clusters, width}}, moved.address());
  };
  // One rounding can move a point to another cluster.
  return {graph, peer, {moved}, {.relative = 3e-3}};
}

void row_peaks(Input x, span<float> peaks) {
  for (auto row : parallel(x.rows())) {
    float peak = -INFINITY;
    for (auto col : parallel(x.cols())) peak = std::max(peak, x(row, col));
    peaks[row] = peak;
  }
}

void exponentiate(Input x, span<const float> peaks, Output powers) {
  for (auto row : parallel(x.rows()))
    for (auto col : parallel(x.cols())) powers(row, col) = std::exp(x(row, col) - peaks[row]);
}

void row_sums(Input x, span<float> sums) {
  for (auto row : parallel(x.rows())) {
    float sum = 0;
    for (auto col : parallel(x.cols())) sum += x(row, col);
    sums[row] = sum;
  }
}

void divide_rows(Input x, span<const float> by, Output y) {
  for (auto row : parallel(x.rows()))
    for (auto col : parallel(x.cols())) y(row, col) = x(row, col) / by[row];
}

void mean_loss(Input chances, span<const int> labels, gyre::Sum<float> loss) {
  for (auto row : parallel(chances.rows())) loss += -std::log(chances(row, labels[row])) / chances.rows();
}

void loss_gradient(Input chances, span<const int> labels, Output gradient) {
  for (auto row : parallel(chances.rows()))
    for (auto col : parallel(chances.cols()))
      gradient(row, col) = (chances(row, col) - (col == labels[row] ? 1 : 0)) / chances.rows();
}

// The loss and its gradient, for 1,024 tokens and a vocabulary of 32,000.
Pipeline cross_entropy(gyre::Device device) {
  constexpr int rows = 1024;
  constexpr int cols = 32000;
  const auto logits = random(device, rows * cols, 1, 4);
  const auto labels = random<int>(device, rows, 2, 8192, 8192);
  const DeviceArray<float> loss(device, 1);
  const DeviceArray<float> gradient(device, rows * cols);
  gyre::TaskGraph graph("cross_entropy");
  const auto peaks = graph.temp<float>(rows);
  const auto powers = temp_matrix(graph, rows, cols);
  const auto sums = graph.temp<float>(rows);
  const auto chances = temp_matrix(graph, rows, cols);
  graph.task("peaks", row_peaks, matrix(logits, rows, cols), peaks)
      .task("exp", exponentiate, matrix(logits, rows, cols), peaks, powers)
      .task("sums", row_sums, powers, sums)
      .task("divide", divide_rows, powers, sums, chances)
      .task("loss", mean_loss, chances, labels, loss)
      .task("gradient", loss_gradient, chances, labels, matrix(gradient, rows, cols));
  const auto peer = [=](CudaPeer& cuda) {
    return cuda.cross_entropy({logits.address(), {rows, cols}}, labels.address(), loss.address(), gradient.address());
  };
  return {graph, peer, {loss, gradient}, {.relative = 1e-4}};
}

}  // namespace

std::vector<Recipe> added_pipelines() {
  return {{"harris", harris},
          {"adam", adam},
          {"layer_norm", layer_norm},
          {"k_means", k_means},
          {"cross_entropy", cross_entropy}};
}

}  // namespace bench::pipelines
