// Comparing a plan's results and errors with the right ones.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <concepts>
#include <functional>
#include <limits>
#include <string>
#include <vector>

namespace gyre::test {

/// How far floating-point results may be off, in units of epsilon times the larger of the right value and `floor`.
struct Tolerance {
  double epsilons = 8;
  double floor = 1;
};

template <class T>
bool is_close(T actual, T expected, Tolerance /*tolerance*/) {
  return actual == expected;
}

template <std::floating_point T>
bool is_close(T actual, T expected, Tolerance tolerance) {
  if (actual == expected || (std::isnan(actual) && std::isnan(expected))) return true;
  const double scale = std::max<double>(std::abs(expected), tolerance.floor);
  return std::isfinite(expected) &&
         std::abs(actual - expected) <= tolerance.epsilons * std::numeric_limits<T>::epsilon() * scale;
}

template <std::floating_point T>
bool is_close(std::complex<T> actual, std::complex<T> expected, Tolerance tolerance) {
  if (std::isfinite(std::abs(expected))) tolerance.floor = std::max<double>(std::abs(expected), tolerance.floor);
  return is_close(actual.real(), expected.real(), tolerance) && is_close(actual.imag(), expected.imag(), tolerance);
}

template <class T>
testing::AssertionResult same(const std::vector<T>& actual, const std::vector<T>& expected, Tolerance tolerance = {}) {
  if (actual.size() != expected.size()) return testing::AssertionFailure() << "the sizes differ";
  std::size_t wrong = 0;
  std::size_t first = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (!is_close(actual[i], expected[i], tolerance) && wrong++ == 0) first = i;
  }
  if (wrong == 0) return testing::AssertionSuccess();
  return testing::AssertionFailure() << wrong << " of " << actual.size() << " elements are wrong; element " << first
                                     << " is " << testing::PrintToString(actual[first]) << " and should be "
                                     << testing::PrintToString(expected[first]);
}

using Phrases = std::vector<std::string>;

testing::AssertionResult says(const std::string& text, const Phrases& phrases);

/// Whether `action` throws a `gyre::Error` that has each of the phrases.
testing::AssertionResult fails_with(const Phrases& phrases, const std::function<void()>& action);

}  // namespace gyre::test
