#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <numeric>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "problem.hpp"

namespace bench {

/// What Gyre's outputs hold before a run: NaN in a float, -1 in a signed integer.
inline constexpr std::byte poison{0xff};

template <class T>
bool is_poison(T value) {
  return std::ranges::all_of(std::as_bytes(std::span(&value, 1)), [](std::byte part) { return part == poison; });
}

/// Throws unless Gyre's `actual` matches the peer's `expected`. Poison and NaN never pass as outliers.
template <class T>
void compare(std::span<const T> actual, std::span<const T> expected, const Tolerance& tolerance) {
  const auto count = static_cast<double>(expected.size());
  const auto square = [](T value) { return static_cast<double>(value) * static_cast<double>(value); };
  const double typical =
      std::sqrt(std::transform_reduce(expected.begin(), expected.end(), 0.0, std::plus(), square) / count);
  if (!std::isfinite(typical) || typical == 0) throw std::runtime_error("the peer's result is all zero or not finite");

  const auto describe = [&](std::size_t i) {
    std::ostringstream text;
    text.precision(std::is_same_v<T, double> ? 17 : 9);
    text << "value " << i << " is " << +actual[i] << " where the peer has " << +expected[i];
    return text.str();
  };
  std::size_t outliers = 0;
  std::size_t last_outlier = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (actual[i] == expected[i]) continue;
    const auto wanted = static_cast<double>(expected[i]);
    const double error = std::abs(static_cast<double>(actual[i]) - wanted);
    if (error <= tolerance.absolute + (tolerance.relative * std::max(std::abs(wanted), typical))) continue;
    if (is_poison(actual[i])) throw std::runtime_error(describe(i) + ": it was not written");
    if (!std::isfinite(error)) throw std::runtime_error(describe(i));
    ++outliers;
    last_outlier = i;
  }
  if (static_cast<double>(outliers) > tolerance.outliers * count) {
    throw std::runtime_error(std::to_string(outliers) + " of " + std::to_string(expected.size()) +
                             " values are out of tolerance; " + describe(last_outlier));
  }
}

}  // namespace bench
