#pragma once

#include <cmath>
#include <numbers>
#include <span>
#include <string_view>

#include "kernels/random.hpp"
#include "problem.hpp"

namespace bench {

/// The discrete Fourier transform by its definition.
struct Dft {
  static constexpr std::string_view name = "dft";
  static constexpr Sizes sizes{.gpu = 1 << 16, .cpu = 2048, .small = 32};
  static constexpr Tolerance tolerance{.relative = 1e-4};

  template <class Index>
  BENCH_HOST_DEVICE static void body(Index k, std::span<const float> in_real, std::span<const float> in_imag,
                                     std::span<float> out_real, std::span<float> out_imag) {
    constexpr float turn = 2 * std::numbers::pi_v<float>;
    const auto n = static_cast<Index>(in_real.size());
    float real = 0;
    float imag = 0;
    for (Index t = 0; t < n; ++t) {
      const float angle = turn * static_cast<float>(t) * static_cast<float>(k) / static_cast<float>(n);
      const float cosine = std::cos(angle);
      const float sine = std::sin(angle);
      real += (in_real[t] * cosine) + (in_imag[t] * sine);
      imag += (in_imag[t] * cosine) - (in_real[t] * sine);
    }
    out_real[k] = real;
    out_imag[k] = imag;
  }

  static auto problem(int n) {
    const Buffer<const float> signal{.size = n, .fill = uniform(-1, 1)};
    const Buffer<float> spectrum{.size = n};
    return Problem(Grid<1>{n}, signal, signal, spectrum, spectrum);
  }
};

}  // namespace bench
