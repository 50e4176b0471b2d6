// The eight baseline pipelines, as a user would write them: a plain function for each step, and nothing fused.

#include <complex>
#include <gyre/blas.hpp>
#include <gyre/dnn.hpp>
#include <gyre/fft.hpp>
#include <gyre/reduce.hpp>

#include "pipelines/pipeline.hpp"

namespace bench::pipelines {
namespace {

using gyre::DeviceArray;
using gyre::half;
using gyre::matrix;
using gyre::parallel;
using std::span;
using Complex = std::complex<float>;

void scale(span<const float> x, span<float> y, float factor, float offset) {
  for (auto i : parallel(y.size())) y[i] = (factor * x[i]) + offset;
}

template <class T>
void gelu(span<const T> x, span<T> y) {
  for (auto i : parallel(y.size())) y[i] = gelu_of(x[i]);
}

Pipeline gelu_chain(gyre::Device device) {
  constexpr int size = 1 << 26;
  const auto x = random(device, size, 1, 2);
  const DeviceArray<float> y(device, size);
  gyre::TaskGraph graph("gelu_chain");
  const auto a = graph.temp<float>(size);
  const auto b = graph.temp<float>(size);
  const auto c = graph.temp<float>(size);
  graph.task("scale", scale, x, a, 2.0F, 0.5F)
      .task("gelu", gelu<float>, a, b)
      .task("scale_again", scale, b, c, 3.0F, 0.5F)
      .task("gelu_again", gelu<float>, c, y);
  const auto peer = [=](CudaPeer& cuda) { return cuda.gelu_chain(x.address(), y.address(), size); };
  return {graph, peer, {y}, {.relative = 1e-5}};
}

void sweep(Input u, Output next) {
  for (auto row : parallel(u.rows()))
    for (auto col : parallel(u.cols())) next(row, col) = relaxed(u, row, col);
}

Pipeline jacobi(gyre::Device device) {
  constexpr int side = 256;
  constexpr int sweeps = 50;
  const auto start = random(device, side * side, 1);
  const DeviceArray<float> end(device, side * side);
  gyre::TaskGraph graph("jacobi");
  const auto a = matrix(graph.temp<float>(side * side), side, side);
  const auto b = matrix(graph.temp<float>(side * side), side, side);
  graph.task("first", sweep, matrix(start, side, side), a)
      .repeat((sweeps - 2) / 2, [&] { graph.task("there", sweep, a, b).task("back", sweep, b, a); })
      .task("last", sweep, a, matrix(end, side, side));
  const auto peer = [=](CudaPeer& cuda) { return cuda.jacobi({start.address(), {side, side}}, end.address(), sweeps); };
  return {graph, peer, {end}, {.relative = 1e-5}};
}

void start_from_zero(span<const float> b, span<float> x, span<float> r, span<float> p) {
  for (auto i : parallel(b.size())) {
    x[i] = 0;
    r[i] = b[i];
    p[i] = b[i];
  }
}

void laplacian(Input u, Output result) {
  for (auto row : parallel(u.rows()))
    for (auto col : parallel(u.cols())) result(row, col) = laplacian_at(u, row, col);
}

void dot(span<const float> x, span<const float> y, gyre::Sum<float> total) {
  for (auto i : parallel(x.size())) total += x[i] * y[i];
}

void find_alpha(float rr, float pap, span<float> alpha) { alpha[0] = rr / pap; }

void find_beta(float next_rr, span<float> rr, span<float> beta) {
  beta[0] = next_rr / rr[0];
  rr[0] = next_rr;
}

void axpy(float sign, float a, span<const float> x, span<float> y) {
  for (auto i : parallel(y.size())) y[i] += sign * a * x[i];
}

void xpay(span<const float> x, float a, span<float> y) {
  for (auto i : parallel(y.size())) y[i] = x[i] + (a * y[i]);
}

Pipeline conjugate_gradient(gyre::Device device) {
  constexpr int side = 512;
  constexpr int size = side * side;
  constexpr int iterations = 20;
  const auto b = random(device, size, 1);
  const DeviceArray<float> x(device, size);
  gyre::TaskGraph graph("cg");
  const auto r = graph.temp<float>(size);
  const auto p = graph.temp<float>(size);
  const auto ap = graph.temp<float>(size);
  const auto rr = graph.temp<float>(1);
  const auto next_rr = graph.temp<float>(1);
  const auto pap = graph.temp<float>(1);
  const auto alpha = graph.temp<float>(1);
  const auto beta = graph.temp<float>(1);
  graph.task("start", start_from_zero, b, x, r, p).task("first_rr", dot, r, r, rr).repeat(iterations, [&] {
    graph.task("laplacian", laplacian, matrix(p, side, side), matrix(ap, side, side))
        .task("pap", dot, p, ap, pap)
        .task("alpha", find_alpha, rr, pap, alpha)
        .task("update_x", axpy, 1.0F, alpha, p, x)
        .task("update_r", axpy, -1.0F, alpha, ap, r)
        .task("rr", dot, r, r, next_rr)
        .task("beta", find_beta, next_rr, rr, beta)
        .task("update_p", xpay, r, beta, p);
  });
  const auto peer = [=](CudaPeer& cuda) {
    return cuda.conjugate_gradient({b.address(), {side, side}}, x.address(), iterations);
  };
  return {graph, peer, {x}, {.relative = 1e-4}};
}

void apply_mask(gyre::Matrix<Complex> spectrum, span<const float> mask) {
  for (auto row : parallel(spectrum.rows()))
    for (auto col : parallel(spectrum.cols())) spectrum(row, col) *= mask[col];
}

void rescale(span<const Complex> x, span<Complex> y, float factor) {
  for (auto i : parallel(y.size())) y[i] = x[i] * factor;
}

Pipeline fft_filter(gyre::Device device) {
  constexpr int rows = 256;
  constexpr int cols = 65536;
  const auto parts = random(device, 2 * rows * cols, 1);
  const auto x = DeviceArray<Complex>::borrow(device, reinterpret_cast<Complex*>(parts.address()), rows * cols);
  const auto mask = random(device, cols, 2);
  const DeviceArray<Complex> y(device, rows * cols);
  gyre::TaskGraph graph("fft_filter");
  const auto spectrum = matrix(graph.temp<Complex>(rows * cols), rows, cols);
  const auto unscaled = graph.temp<Complex>(rows * cols);
  graph.library_task("forward", gyre::fft::forward(matrix(x, rows, cols), spectrum))
      .task("mask", apply_mask, spectrum, mask)
      .library_task("inverse", gyre::fft::inverse(spectrum, matrix(unscaled, rows, cols)))
      .task("scale", rescale, unscaled, y, 1.0F / cols);
  const auto peer = [=](CudaPeer& cuda) {
    return cuda.fft_filter(parts.address(), mask.address(), y.address(), rows, cols);
  };
  return {graph, peer, {y}, {.relative = 1e-5}};
}

void add_channel_bias(gyre::Volume<float> x, span<const float> bias) {
  for (auto image : parallel(x.layers()))
    for (auto channel : parallel(x.rows()))
      for (auto i : parallel(x.cols())) x(image, channel, i) += bias[channel];
}

template <class T>
void relu(span<const T> x, span<T> y) {
  for (auto i : parallel(y.size())) y[i] = std::max<float>(x[i], 0);
}

void max_pool(gyre::Volume<const float> x, gyre::Volume<float> y) {
  for (auto plane : parallel(y.layers()))
    for (auto row : parallel(y.rows()))
      for (auto col : parallel(y.cols())) {
        y(plane, row, col) = std::max({x(plane, 2 * row, 2 * col), x(plane, 2 * row, (2 * col) + 1),
                                       x(plane, (2 * row) + 1, 2 * col), x(plane, (2 * row) + 1, (2 * col) + 1)});
      }
}

Pipeline convolution_layer(gyre::Device device, bool tf32) {
  constexpr int batch = 8;
  constexpr int channels = 64;
  constexpr int side = 56;
  constexpr int size = batch * channels * side * side;
  const gyre::Shape shape{batch, channels, side, side};
  const auto x = random(device, size, 1);
  const auto w = random(device, channels * channels * 9, 2, 0.125F);
  const auto bias = random(device, channels, 3);
  const DeviceArray<float> y(device, size / 4);
  gyre::TaskGraph graph("convolution");
  const auto sums = graph.temp<float>(size);
  const auto active = graph.temp<float>(size);
  graph
      .library_task("convolve",
                    gyre::dnn::convolution(gyre::tensor(x, shape), gyre::tensor(w, {channels, channels, 3, 3}),
                                           gyre::tensor(sums, shape), {.padding = {1}, .tf32 = tf32}))
      .task("bias", add_channel_bias, gyre::volume(sums, batch, channels, side * side), bias)
      .task("relu", relu<float>, sums, active)
      .task("pool", max_pool, gyre::volume(active, batch * channels, side, side),
            gyre::volume(y, batch * channels, side / 2, side / 2));
  const auto peer = [=](CudaPeer& cuda) {
    return cuda.convolution_layer(x.address(), w.address(), bias.address(), y.address(), {batch, channels, side, side},
                                  tf32);
  };
  return {graph, peer, {y}, {.relative = tf32 ? 1e-2 : 1e-4}};
}

void add_bias(gyre::Matrix<half> x, span<const half> bias) {
  for (auto row : parallel(x.rows()))
    for (auto col : parallel(x.cols())) x(row, col) += bias[col];
}

Pipeline feed_forward(gyre::Device device) {
  constexpr int tokens = 512;
  constexpr int width = 1024;
  constexpr int hidden = 4096;
  const auto x = random<half>(device, tokens * width, 1, 2);
  const auto up = random<half>(device, hidden * width, 2, 1.0F / 16);
  const auto up_bias = random<half>(device, hidden, 3);
  const auto down = random<half>(device, width * hidden, 4, 1.0F / 32);
  const auto down_bias = random<half>(device, width, 5);
  const DeviceArray<half> y(device, tokens * width);
  gyre::TaskGraph graph("ffn");
  const auto wide = graph.temp<half>(tokens * hidden);
  const auto active = graph.temp<half>(tokens * hidden);
  const auto narrow = graph.temp<half>(tokens * width);
  graph
      .library_task("up", gyre::blas::gemm(matrix(x, tokens, width), gyre::transposed(matrix(up, hidden, width)),
                                           matrix(wide, tokens, hidden)))
      .task("up_bias", add_bias, matrix(wide, tokens, hidden), up_bias)
      .task("relu", relu<half>, wide, active)
      .library_task("down",
                    gyre::blas::gemm(matrix(active, tokens, hidden), gyre::transposed(matrix(down, width, hidden)),
                                     matrix(narrow, tokens, width)))
      .task("down_bias", add_bias, matrix(narrow, tokens, width), down_bias)
      .task("gelu", gelu<half>, narrow, y);
  const auto peer = [=](CudaPeer& cuda) {
    return cuda.feed_forward(x.address(), up.address(), up_bias.address(), down.address(), down_bias.address(),
                             y.address(), tokens, width, hidden);
  };
  return {graph, peer, {y}, {.relative = 1e-2}};
}

Pipeline attention(gyre::Device device) {
  constexpr Extents shape{4, 32, 2048, 128};
  constexpr std::size_t size = shape[0] * shape[1] * shape[2] * shape[3];
  const auto q = random<half>(device, size, 1, 2);
  const auto k = random<half>(device, size, 2, 2);
  const auto v = random<half>(device, size, 3, 2);
  const DeviceArray<half> o(device, size);
  const auto heads = [&](const DeviceArray<half>& array) { return gyre::tensor(array, {shape.begin(), shape.end()}); };
  gyre::TaskGraph graph("attention");
  graph.library_task("attend", gyre::dnn::attention(heads(q), heads(k), heads(v), heads(o), {.causal = true}));
  const auto peer = [=](CudaPeer& cuda) {
    return cuda.attention(q.address(), k.address(), v.address(), o.address(), shape);
  };
  return {graph, peer, {o}, {.relative = 1e-2}};
}

}  // namespace

std::vector<Recipe> baseline_pipelines() {
  return {{"gelu_chain", gelu_chain},
          {"jacobi", jacobi},
          {"cg", conjugate_gradient},
          {"fft_filter", fft_filter},
          {"conv_fp32", [](gyre::Device device) { return convolution_layer(device, false); }},
          {"conv_tf32", [](gyre::Device device) { return convolution_layer(device, true); }},
          {"ffn", feed_forward},
          {"attention", attention}};
}

}  // namespace bench::pipelines
