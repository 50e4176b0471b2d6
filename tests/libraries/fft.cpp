#include <gyre/fft.hpp>
#include <numbers>

#include "support/library_fixture.hpp"

namespace gyre::test {
namespace {

using Complex = std::complex<double>;

// By the definition, one dimension after another.
std::vector<Complex> dft(std::vector<Complex> values, const Shape& shape, int dimensions, double sign) {
  const Shape strides = packed_strides(shape);
  for (std::size_t axis = shape.size() - dimensions; axis < shape.size(); ++axis) {
    const Index n = shape[axis];
    std::vector<Complex> next(values.size());
    for (Index i = 0; i < std::ssize(values); ++i) {
      const Index k = i / strides[axis] % n;
      for (Index j = 0; j < n; ++j)
        next[i] +=
            values[i + ((j - k) * strides[axis])] * std::polar(1.0, sign * 2 * std::numbers::pi * (j * k % n) / n);
    }
    values = next;
  }
  return values;
}

// A tensor's elements in row-major order, spread over a buffer whose other elements must stay as they are.
template <class T>
struct Laid {
  Laid(const std::vector<Complex>& values, const Shape& shape, Shape steps, Index offset)
      : shape(shape), strides(steps.empty() ? packed_strides(shape) : std::move(steps)), offset(offset) {
    buffer.assign(offset + Tensor{.shape = shape, .strides = strides}.span() + 1, T(7));
    const Shape packed = packed_strides(shape);
    for (Index i = 0; i < std::ssize(values); ++i) {
      Index place = offset;
      for (std::size_t axis = 0; axis < shape.size(); ++axis) place += i / packed[axis] % shape[axis] * strides[axis];
      if constexpr (std::floating_point<T>) {
        buffer[place] = values[i].real();
      } else {
        buffer[place] = T(values[i]);
      }
    }
  }

  Operand operand() { return strided(buffer, shape, strides, offset); }

  Shape shape;
  Shape strides;
  Index offset;
  std::vector<T> buffer;
};

struct Case {
  Shape shape;
  int dimensions = 1;
  Shape signal_strides{};
  Shape spectrum_strides{};
  Index offset = 0;
};

class Fft : public LibraryTest {
 protected:
  void SetUp() override {
    LibraryTest::SetUp();
    if (const std::string why = IsSkipped() ? "" : missing("fft"); !why.empty()) GTEST_SKIP() << why;
  }

  // Both directions as independent tasks of one graph, which may run at once.
  template <class Signal, class Spectrum>
  void expect_right(const Case& one) {
    constexpr bool is_real = std::floating_point<Signal>;
    const Tensor whole{.shape = one.shape};
    SCOPED_TRACE(testing::PrintToString(one.shape) + " in " + std::to_string(one.dimensions) + "-D, " +
                 name_of(type_of<Signal>()));
    const std::vector<float> parts = random<float>(2 * whole.count(), -1, 1);
    std::vector<Complex> values(whole.count());
    for (Index i = 0; i < whole.count(); ++i) values[i] = {parts[2 * i], is_real ? 0 : parts[(2 * i) + 1]};
    const std::vector<Complex> full = dft(values, one.shape, one.dimensions, -1);
    const Index n = one.shape.back();
    Shape kept_shape = one.shape;
    if (is_real) kept_shape.back() = std::min(n, (n / 2) + 1);
    std::vector<Complex> kept;
    for (Index i = 0; i < whole.count(); ++i) {
      if (i % n < kept_shape.back()) kept.push_back(full[i]);
    }
    const auto as_signal = [&](const std::vector<Complex>& from) {
      return Laid<Signal>(from, one.shape, one.signal_strides, one.offset);
    };
    const auto as_spectrum = [&](const std::vector<Complex>& from) {
      return Laid<Spectrum>(from, kept_shape, one.spectrum_strides, one.offset);
    };

    auto signal = as_signal(values);
    auto spectrum = as_spectrum(kept);
    auto forward = as_spectrum({});
    auto inverse = as_signal({});
    const std::vector<Signal> back = as_signal(dft(full, one.shape, one.dimensions, 1)).buffer;
    const fft::Options options{.dimensions = one.dimensions};
    TaskGraph graph("test");
    graph.library_task("forward", fft::forward(signal.operand(), forward.operand(), options))
        .library_task("inverse", fft::inverse(spectrum.operand(), inverse.operand(), options));
    const double points = std::reduce(one.shape.end() - one.dimensions, one.shape.end(), 1.0, std::multiplies());
    const auto check = [&] {
      EXPECT_TRUE(same(forward.buffer, spectrum.buffer, {.epsilons = 32, .floor = std::sqrt(points)}));
      EXPECT_TRUE(same(inverse.buffer, back, {.epsilons = 32, .floor = points}));
    };
    EXPECT_NO_THROW(replay(graph, check));
  }

  void expect_right_in_each_type(std::initializer_list<Case> cases) {
    for (const Case& one : cases) {
      expect_right<std::complex<float>, std::complex<float>>(one);
      expect_right<Complex, Complex>(one);
      expect_right<float, std::complex<float>>(one);
      expect_right<double, Complex>(one);
    }
  }
};

TEST_P(Fft, OneDimension) {
  expect_right_in_each_type({{{131}}, {{64}}, {{1}}, {{2}}, {{5, 131}}, {{2, 3, 30}}, {{3, 1}}});
}

TEST_P(Fft, TwoAndThreeDimensions) {
  expect_right_in_each_type(
      {{{7, 13}, 2}, {{3, 16, 6}, 2}, {{1, 5}, 2}, {{5, 1}, 2}, {{3, 5, 7}, 3}, {{2, 4, 1, 6}, 3}});
}

TEST_P(Fft, Empty) { expect_right_in_each_type({{{0}}, {{0, 8}}, {{4, 0}, 2}}); }

TEST_P(Fft, Strides) {
  expect_right_in_each_type({{{5, 12}, 1, {1, 5}, {14, 1}},
                             {{11}, 1, {3}, {2}},
                             {{1, 6}, 1, {0, 1}, {0, 1}},
                             {{2, 5, 6}, 2, {100, 16, 2}, {50, 7, 1}},
                             {{2, 3, 4}, 3, {40, 8, 1}, {}},
                             {.shape = {3, 7}, .offset = 1}});
}

TEST_P(Fft, ALargePrime) {
  constexpr Index n = 100'003;
  std::vector<Complex> tone(n);
  for (Index i = 0; i < n; ++i) tone[i] = std::polar(1.0, 2 * std::numbers::pi * (i * 31'337 % n) / n);
  std::vector<Complex> peak(n);
  peak[31'337] = n;
  run(TaskGraph("test").library_task("forward", fft::forward(tone, tone)));
  EXPECT_TRUE(same(tone, peak, {.epsilons = 32, .floor = n}));
}

TEST_P(Fft, InPlace) {
  std::vector<Complex> values(3 * 131);
  for (Index i = 0; i < std::ssize(values); ++i) values[i] = std::polar(1.0, 0.1 * i * i);
  std::vector<Complex> data(values.size());
  replay(
      TaskGraph("test").library_task("forward",
                                     fft::forward(matrix(data, 3, 131), matrix(data, 3, 131), {.dimensions = 2})),
      [&] { EXPECT_TRUE(same(data, dft(values, {3, 131}, 2, -1), {.epsilons = 32, .floor = 20})); },
      [&] { std::ranges::copy(values, data.begin()); });
}

TEST_P(Fft, InverseToRealKeepsItsInput) {
  for (const int dimensions : {1, 2}) {
    const std::vector<Complex> values(64 * 4097, 1);
    const DeviceArray<Complex> spectrum(device(), values.size());
    const DeviceArray<double> signal(device(), 64 * 8192);
    spectrum.copy_from(values);
    const LibraryCall call =
        fft::inverse(matrix(spectrum, 64, 4097), matrix(signal, 64, 8192), {.dimensions = dimensions});
    replay(TaskGraph("test").library_task("inverse", call), [&] {
      EXPECT_TRUE(contents(spectrum) == values);
      EXPECT_NEAR(contents(signal)[0], dimensions == 1 ? 8192 : 64 * 8192, 1e-6);
    });
  }
}

TEST_P(Fft, Refusals) {
  std::vector<float> real(8);
  std::vector<std::complex<float>> narrow(8);
  std::vector<Complex> wide(8);
  EXPECT_TRUE(fails_with({"fft.forward: out must be complex", "out is float[8]"}, [&] { fft::forward(narrow, real); }));
  EXPECT_TRUE(fails_with({"fft.inverse: out must be real or complex, with the precision of in"},
                         [&] { fft::inverse(wide, real); }));
  EXPECT_TRUE(fails_with({"out must be complex<float>[5]"}, [&] { fft::forward(real, narrow); }));
  EXPECT_TRUE(fails_with({"at most the rank, and is 2"}, [&] { fft::forward(wide, wide, {.dimensions = 2}); }));
  const LibraryCall shifted = fft::forward(strided(wide, {4}, {1}), strided(wide, {4}, {1}, 2));
  EXPECT_TRUE(
      fails_with({"test.fft", "out overlaps in"}, [&] { run(TaskGraph("test").library_task("fft", shifted)); }));
  if (!device().is_gpu()) return;
  const LibraryCall columns_first = fft::forward(column_major(wide, 2, 4), column_major(wide, 2, 4), {.dimensions = 2});
  EXPECT_TRUE(fails_with({"nvidia/cufft", "row-major order"},
                         [&] { run(TaskGraph("test").library_task("fft", columns_first)); }));
}

GYRE_ON_EVERY_DEVICE(Fft);

}  // namespace
}  // namespace gyre::test
