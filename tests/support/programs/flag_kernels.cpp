#include "support/programs/flag_kernels.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <stdexcept>
#include <vector>

#include "support/linked/helpers.hpp"

namespace gyre::test {
namespace {

struct Filter {
  std::array<int, 3> weights;
  bool is_on;
};

void blur(Matrix<const int> in, Matrix<int> out, Filter filter) {
  for (auto row : parallel(out.rows())) {
    for (auto col : parallel(out.cols())) {
      int sum = 0;
      for (int k = 0; k < 3; ++k) sum += filter.weights[k] * in(row, std::clamp<Index>(col + k - 1, 0, in.cols() - 1));
      out(row, col) = filter.is_on ? sum : 0;
    }
  }
}

void histogram(In<int> keys, Out<int> bins) {
  ++bins[0];
  for (auto i : parallel(keys.size())) bins[keys[i] % bins.size()] += std::popcount(static_cast<unsigned>(i));
}

void steps(Out<int> from, Out<int> to, int count) {
  for (int step = 0; step < count; ++step) {
    for (auto i : parallel(to.size())) {
      std::array<int, 4> window{};
      std::memcpy(window.data(), &from[i / 4 * 4], sizeof window);
      to[i] = from_shared_library(window[from[i] % 4]) + (*std::ranges::max_element(window) >> step);
    }
    std::swap(from, to);
  }
}

void waves(In<int> x, Out<std::complex<float>> y, float rate) {
  for (auto i : parallel(y.size())) {
    const std::complex<float> wave = std::polar(1.0F, rate * static_cast<float>(x[i] % 50));
    y[i] = (wave * wave / (wave + 3.0F)) + std::exp(wave) + std::pow(std::abs(wave + 2.0F), 1.5F);
  }
}

}  // namespace

void add_or_call_tasks(TaskGraph* graph, const FlagData& data) {
  const auto add_or_call = [graph](const char* name, auto kernel, auto... arguments) {
    if (graph == nullptr) return kernel(arguments...);
    graph->task(name, kernel, arguments...);
  };
  const Index rows = std::ssize(data.image) / flag_image_cols;
  add_or_call("blur", blur, matrix(data.image, rows, flag_image_cols), matrix(data.blurred, rows, flag_image_cols),
              Filter{.weights = {1, 2, 3}, .is_on = true});
  add_or_call("histogram", histogram, data.blurred, data.bins);
  add_or_call("steps", steps, data.blurred, data.image, 3);
  add_or_call("waves", waves, data.image, data.waves, 0.125F);
  add_or_call("lambda", [keys = data.image, y = data.reals, scale = 0.01F] {
    for (auto i : parallel(y.size()))
      y[i] = std::tanh(scale * static_cast<float>(keys[i])) + std::sqrt(static_cast<float>(i));
  });
}

void strict_arithmetic(Out<float> y) {
  y[0] = (y[0] + 1e10F) - 1e10F;
  const float not_a_number = y[1] - y[1];  // NOLINT(misc-redundant-expression)
  y[1] = not_a_number < 1 ? 0 : 1;
}

void fails_on_negative(Out<int> y) {
  for (auto i : parallel(y.size()))
    if (y[i] < 0) throw std::domain_error("negative");
}

void carries_a_dependence(Out<int> y) {
  for (auto i : parallel(1, y.size())) y[i] += y[i - 1];
}

void allocates(Out<int> y) { y[0] = std::vector(y.size(), 1).back(); }

}  // namespace gyre::test
