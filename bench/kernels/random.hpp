// Random numbers as a function of an index, which vectorises and so fills gigabytes quickly.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "problem.hpp"

namespace bench {

/// Two rounds of multiplying and folding the high bits down.
BENCH_HOST_DEVICE constexpr std::uint32_t scramble(std::uint32_t bits) {
  constexpr std::uint32_t golden_ratio = 0x9e3779b1U;
  bits = (bits ^ (bits >> 16U)) * golden_ratio;
  bits = (bits ^ (bits >> 15U)) * golden_ratio;
  return bits ^ (bits >> 16U);
}

/// A number in [0, 1) from the high 24 bits.
BENCH_HOST_DEVICE constexpr float unit_interval(std::uint32_t bits) {
  return static_cast<float>(bits >> 8U) * 0x1p-24F;
}

/// Fills a buffer with numbers from `low` to `high`.
inline auto uniform(float low, float high) {
  return [low, high]<class T>(std::span<T> values, std::uint32_t seed) {
    const std::uint32_t start = scramble(seed);
    for (std::size_t i = 0; i < values.size(); ++i) {
      const float fraction = unit_interval(scramble(start + static_cast<std::uint32_t>(i)));
      values[i] = static_cast<T>(low + ((high - low) * fraction));
    }
  };
}

}  // namespace bench
