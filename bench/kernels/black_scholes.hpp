#pragma once

#include <cmath>
#include <numbers>
#include <span>
#include <string_view>

#include "kernels/random.hpp"
#include "problem.hpp"

namespace bench {

/// Prices European options. One random number places all the terms of an option within their ranges.
struct BlackScholes {
  static constexpr std::string_view name = "black_scholes";
  static constexpr Sizes sizes{.gpu = 1 << 25, .cpu = 1 << 22, .small = 1024};
  // A put is the small difference of two terms the size of the strike.
  static constexpr Tolerance tolerance{.relative = 1e-5, .absolute = 5e-5};

  /// Formula 26.2.17 of Abramowitz and Stegun.
  BENCH_HOST_DEVICE static float normal_cdf(float x) {
    constexpr float peak = std::numbers::inv_sqrtpi_v<float> / std::numbers::sqrt2_v<float>;
    const float t = 1 / (1 + (0.2316419F * std::fabs(x)));
    const float series =
        t * (0.319381530F + (t * (-0.356563782F + (t * (1.781477937F + (t * (-1.821255978F + (t * 1.330274429F))))))));
    const float tail = peak * std::exp(-0.5F * x * x) * series;
    return x < 0 ? tail : 1 - tail;
  }

  template <class Index>
  BENCH_HOST_DEVICE static void body(Index i, std::span<const float> random, std::span<float> call,
                                     std::span<float> put) {
    const float fraction = random[i];
    const float spot = 10 + (90 * fraction);
    const float strike = 20 + (70 * fraction);
    const float years = 1 + (9 * fraction);
    const float rate = 0.01F + (0.04F * fraction);
    const float volatility = 0.01F + (0.09F * fraction);

    const float spread = volatility * std::sqrt(years);
    const float d1 = (std::log(spot / strike) + ((rate + (0.5F * volatility * volatility)) * years)) / spread;
    const float d2 = d1 - spread;
    const float discounted = strike * std::exp(-rate * years);
    call[i] = (spot * normal_cdf(d1)) - (discounted * normal_cdf(d2));
    put[i] = (discounted * normal_cdf(-d2)) - (spot * normal_cdf(-d1));
  }

  static auto problem(int n) {
    const Buffer<float> prices{.size = n};
    return Problem(Grid<1>{n}, Buffer<const float>{.size = n, .fill = uniform(0, 1)}, prices, prices);
  }
};

}  // namespace bench
