#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "problem.hpp"

namespace bench {

/// Searches for a^5 + b^5 + c^5 + d^5 = e^5 with a <= b <= c <= d. Each (e, a) gets its b, c and d as digits in base
/// n, or 0. The first true solution has e = 144, so the search starts from zero: then d = e gives the check something
/// to find.
struct Euler {
  static constexpr std::string_view name = "euler";
  static constexpr Sizes sizes{.gpu = 128, .cpu = 64, .small = 8};
  static constexpr Tolerance tolerance{};

  template <class Index>
  BENCH_HOST_DEVICE static void body(Index e, Index a, std::span<const std::int64_t> fifth, std::span<int> solutions,
                                     int n) {
    Index found = 0;
    for (Index b = a; b < n; ++b) {
      for (Index c = b; c < n; ++c) {
        for (Index d = c; d < n; ++d) {
          if (fifth[a] + fifth[b] + fifth[c] + fifth[d] == fifth[e]) found = (((b * n) + c) * n) + d;
        }
      }
    }
    solutions[(e * n) + a] = static_cast<int>(found);
  }

  static void fill_fifth_powers(std::span<std::int64_t> powers, std::uint32_t /*seed*/) {
    for (std::int64_t base = 0; std::int64_t& power : powers) {
      power = base * base * base * base * base;
      ++base;
    }
  }

  static auto problem(int n) {
    return Problem(Grid<2>{n, n}, Buffer<const std::int64_t>{.size = n, .fill = fill_fifth_powers},
                   Buffer<int>{.size = n * n}, n);
  }
};

}  // namespace bench
