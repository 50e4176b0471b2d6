#pragma once

#include <cmath>

#include "problem.hpp"

namespace bench {

inline constexpr int escape_limit = 1000;

/// How many steps of z = z^2 + c take z out of the circle of radius 2, up to `limit`.
///
/// Orbits are chaotic, so the fused operations are spelled out. Left to each compiler's choice, they change a tenth of
/// the Julia set's pixels, which is too many for a check to allow.
BENCH_HOST_DEVICE inline int escape_time(float z_real, float z_imag, float c_real, float c_imag, int limit) {
  int steps = 0;
  while (steps < limit && std::fma(z_real, z_real, z_imag * z_imag) <= 4) {
    const float next_real = std::fma(z_real, z_real, std::fma(-z_imag, z_imag, c_real));
    z_imag = std::fma(2 * z_real, z_imag, c_imag);
    z_real = next_real;
    ++steps;
  }
  return steps;
}

}  // namespace bench
