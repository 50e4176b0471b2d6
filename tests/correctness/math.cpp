// <cmath> and <complex>, in both precisions. One kernel applies a list of functions and gives each its own row.
#include <array>
#include <cmath>
#include <complex>
#include <limits>

#include "support/fixture.hpp"

namespace gyre::test {
namespace {

template <class T>
std::vector<T> with_special_values(std::vector<T> values) {
  using Limits = std::numeric_limits<T>;
  for (const T value : {T{0}, T{0.5}, T{1}, T{1.5}, T{2}, T{2.5}, Limits::infinity(), Limits::quiet_NaN()}) {
    values.push_back(value);
    values.push_back(-value);
  }
  return values;
}

class Math : public TargetTest {
 protected:
  Math() {
    target().include_oldest_gpu();
    set_tolerance({.epsilons = 16});
  }

  // A wrong element's number, divided by the size of `x`, tells which function it belongs to.
  template <class T, class Functions>
  void expect_functions(Functions functions, const std::vector<T>& x, const std::vector<T>& y) {
    constexpr std::size_t count = std::tuple_size_v<decltype(functions(T(), T()))>;
    SCOPED_TRACE(testing::Message() << "rows of " << x.size() << " elements of " << sizeof(T) << " bytes");
    const auto kernel = [functions](In<T> a, In<T> b, Matrix<T> out) {
      for (auto i : parallel(a.size())) {
        const auto results = functions(a[i], b[i]);
        for (std::size_t row = 0; row < count; ++row) out(row, i) = results[row];
      }
    };
    expect_as_direct(kernel, x, y, as_matrix(zeros<T>(count * x.size()), x.size()));
  }

  template <class Functions>
  void expect_real(Functions functions, double low, double high) {
    expect_functions(functions, random<float>(1000, low, high), random<float>(1000, low, high));
    expect_functions(functions, random<double>(1000, low, high), random<double>(1000, low, high));
  }

  // Every pair of some ordinary and some special values.
  template <class T, class Functions>
  void expect_pairs(Functions functions) {
    const std::vector<T> values = with_special_values(random<T>(34, -6, 6));
    std::vector<T> x;
    std::vector<T> y;
    for (const T value : values) {
      x.insert(x.end(), values.begin(), values.end());
      y.insert(y.end(), values.size(), value);
    }
    expect_functions(functions, x, y);
  }

  template <class Functions>
  void expect_real(Functions functions) {
    expect_pairs<float>(functions);
    expect_pairs<double>(functions);
  }

  // Includes both sides of the branch cuts on the axes.
  template <class T>
  std::vector<std::complex<T>> complex_numbers() {
    const std::vector<T> parts = random<T>(1968, -3, 3);
    std::vector<std::complex<T>> numbers;
    for (std::size_t i = 0; i < parts.size(); i += 2) numbers.emplace_back(parts[i], parts[i + 1]);
    for (const T along : {T{-2}, T{-0.5}, T{0.5}, T{2}}) {
      for (const T zero : {T{0}, -T{0}}) numbers.insert(numbers.end(), {{along, zero}, {zero, along}});
    }
    return numbers;
  }

  template <class Functions>
  void expect_complex(Functions functions) {
    set_tolerance({.epsilons = 64});
    expect_functions(functions, complex_numbers<float>(), complex_numbers<float>());
    expect_functions(functions, complex_numbers<double>(), complex_numbers<double>());
  }
};
GYRE_ON_EVERY_TARGET(Math);

template <class T, class... Result>
std::array<T, sizeof...(Result)> all(Result... results) {
  return {static_cast<T>(results)...};
}

TEST_P(Math, SincosOfFiveEighths) {
  std::vector<float> singles{0.625F, 0};
  std::vector<double> doubles{0.625, 0};
  run_task(
      [](Out<float> f, Out<double> d) {
        sincosf(f[0], f.data(), &f[1]);
        sincos(d[0], d.data(), &d[1]);
      },
      singles, doubles);
  EXPECT_NEAR(singles[0], 0.5851, 5e-5);
  EXPECT_NEAR(singles[1], 0.8110, 5e-5);
  EXPECT_NEAR(doubles[0], 0.5850972729404622, 1e-15);
  EXPECT_NEAR(doubles[1], 0.8109631195052179, 1e-15);
}

constexpr auto trigonometric = []<class T>(T x, T y) {
  return all<T>(std::sin(x), std::cos(x), std::tan(x), std::asin(x), std::acos(x), std::atan(x), std::atan2(x, y));
};

TEST_P(Math, Trigonometric) {
  expect_real(trigonometric);
  expect_real(trigonometric, -1, 1);
  expect_real(trigonometric, -1e9, 1e9);
}

TEST_P(Math, Hyperbolic) {
  expect_real([]<class T>(T x, T /*y*/) {
    return all<T>(std::sinh(x), std::cosh(x), std::tanh(x), std::asinh(x), std::acosh(x), std::atanh(x / 2));
  });
}

TEST_P(Math, ExponentialsAndLogarithms) {
  expect_real([]<class T>(T x, T /*y*/) {
    return all<T>(std::exp(x), std::exp2(x), std::expm1(x), std::log(x), std::log2(x), std::log10(x), std::log1p(x),
                  std::logb(x), exp10(x));
  });
}

TEST_P(Math, PowersAndRoots) {
  expect_real([]<class T>(T x, T y) {
    return all<T>(std::pow(x, y), std::pow(x, 2), std::pow(x, -3), std::pow(x, T{0.5}), std::pow(T{2}, x),
                  std::pow(T{10}, x), std::sqrt(x), 1 / std::sqrt(x), std::cbrt(x), std::hypot(x, y));
  });
}

TEST_P(Math, ErrorAndGammaFunctions) {
  set_tolerance({.epsilons = 64});
  expect_real([]<class T>(T x, T /*y*/) { return all<T>(std::erf(x), std::erfc(x), std::tgamma(x), std::lgamma(x)); });
}

TEST_P(Math, BesselFunctions) {
  set_tolerance({.epsilons = 64});
  const auto functions = []<class T>(T x, T /*y*/) {
    if constexpr (std::is_same_v<T, float>) {
      return all<T>(j0f(x), j1f(x), jnf(3, x), y0f(x), y1f(x), ynf(3, x));
    } else {
      return all<T>(j0(x), j1(x), jn(3, x), y0(x), y1(x), yn(3, x));
    }
  };
  expect_real(functions, 0.5, 7);
}

TEST_P(Math, RoundingAndRemaindersAreExact) {
  set_tolerance({.epsilons = 0});
  const auto functions = []<class T>(T x, T y) {
    return all<T>(std::ceil(x), std::floor(x), std::trunc(x), std::round(x), std::rint(x), std::nearbyint(x),
                  std::fmod(x * 1024, y), std::remainder(x, y), std::fabs(x), std::copysign(T{3}, x), std::fdim(x, y),
                  std::fmin(x, y), std::fmax(x, y), std::fma(x, y, T{1}), std::nextafter(x, y), x / y, std::sqrt(x));
  };
  expect_real(functions);
  expect_real(functions, -1e8, 1e8);
}

TEST_P(Math, IntegerResultsAndExponents) {
  set_tolerance({.epsilons = 0});
  const auto functions = []<class T>(T x, T y) {
    int exponent = 0;
    int quotient = 0;
    T whole = 0;
    const T mantissa = std::frexp(x, &exponent);
    const T rest = std::remquo(x, y, &quotient);
    const T fraction = std::modf(x, &whole);
    const auto n = static_cast<int>(y);
    return all<T>(mantissa, exponent, rest, quotient % 8, fraction, whole, std::lround(x), std::llround(x),
                  std::lrint(x), std::llrint(x), std::ilogb(x), std::ldexp(x, n), std::scalbn(x, n),
                  std::scalbln(x, long{n}));
  };
  expect_real(functions, -40, 40);
}

TEST_P(Math, Classification) {
  expect_real([]<class T>(T x, T y) {
    return all<T>(std::isnan(x), std::isinf(x), std::isfinite(x), std::isnormal(x), std::signbit(x), std::fpclassify(x),
                  std::isgreater(x, y), std::isgreaterequal(x, y), std::isless(x, y), std::islessequal(x, y),
                  std::islessgreater(x, y), std::isunordered(x, y), std::min(x, y), std::max(x, y));
  });
}

TEST_P(Math, FunctionsThatTheLibraryDefinesInline) {
  expect_real(
      []<class T>(T x, T y) { return all<T>(std::lerp(x, y, T{0.25}), std::hypot(x, y, T{2}), std::midpoint(x, y)); },
      -3, 3);
}

TEST_P(Math, NanWithAnEmptyPayload) {
  expect_real([]<class T>(T x, T /*y*/) { return all<T>(x > 0 ? std::nan("") : x, x < 0 ? std::nanf("") : x); });
}

TEST_P(Math, SubnormalsAreKept) {
  set_tolerance({.epsilons = 0});
  expect_real(
      []<class T>(T x, T y) {
        const T tiny = x * std::numeric_limits<T>::min();
        return all<T>(tiny, tiny / 2, tiny / y, std::sqrt(tiny), std::fpclassify(tiny));
      },
      0.01, 2);
}

TEST_P(Math, SumsAreNotReordered) {
  set_tolerance({.epsilons = 0});
  expect_real([]<class T>(T x, T y) { return all<T>((x + T{1e17}) - T{1e17}, (x + y) - x, x / 3, x * 0); });
}

TEST_P(Math, LargeMapThroughTheMathLibrary) {
  const auto functions = []<class T>(T x, T y) { return all<T>(x > 0 ? std::exp(y) : std::tanh(x)); };
  expect_functions(functions, random<float>(600'001, -3, 3), random<float>(600'001, -3, 3));
}

TEST_P(Math, FastMathStaysClose) {
  use_fast_math();
  const auto functions = []<class T>(T x, T y) {
    return all<T>(x / y, std::sqrt(x), 1 / std::sqrt(x), std::exp(x), std::exp2(x), std::log(x), std::log2(x),
                  std::log10(x), std::sin(x), std::cos(x), std::tan(x / 3), std::tanh(x), std::pow(x, y),
                  std::pow(x, 3), std::pow(x, static_cast<int>(y)), std::pow(x, T{1} / 3), std::pow(T{10}, x),
                  std::erf(x));
  };
  set_tolerance({.epsilons = 256});
  expect_real(functions, 0.1, 3);
}

TEST_P(Math, ComplexArithmetic) {
  expect_complex([]<class T>(T x, T y) {
    return all<T>(x + y, x - y, x * y, x / y, x * y.real(), x.real() / y, -x, std::conj(x), std::proj(x), std::abs(x),
                  std::arg(x), std::norm(x), std::polar(std::abs(x), y.real()), x == y ? 1 : 0);
  });
}

TEST_P(Math, ComplexExponentialsAndPowers) {
  expect_complex([]<class T>(T x, T y) {
    return all<T>(std::exp(x), std::log(x), std::log10(x), std::sqrt(x), std::pow(x, y), std::pow(x, y.real()),
                  std::pow(std::abs(x), y), std::pow(x, 3));
  });
}

TEST_P(Math, ComplexTrigonometric) {
  expect_complex([]<class T>(T x, T /*y*/) {
    return all<T>(std::sin(x), std::cos(x), std::tan(x), std::sinh(x), std::cosh(x), std::tanh(x));
  });
}

TEST_P(Math, ComplexInverses) {
  expect_complex([]<class T>(T x, T /*y*/) {
    return all<T>(std::asin(x), std::acos(x), std::atan(x), std::asinh(x), std::acosh(x), std::atanh(x));
  });
}

TEST_P(Math, ComplexExtremes) {
  using Complex = std::complex<double>;
  constexpr double infinity = std::numeric_limits<double>::infinity();
  set_tolerance({.epsilons = 64, .floor = 0});
  expect_functions(
      [](Complex x, Complex y) {
        return all<Complex>(x * y, x / y, std::abs(x), std::sqrt(x), std::log(x), std::proj(x));
      },
      std::vector<Complex>{{1e300, 1e300}, {1e-300, 2e-300}, {1, 1}, {infinity, infinity}, {1, 2}, {0, 0}},
      std::vector<Complex>{{1e-5, 2e-5}, {2e-300, 1e-300}, {0, 0}, {1, 0}, {infinity, 0}, {1, 1}});
}

}  // namespace
}  // namespace gyre::test
