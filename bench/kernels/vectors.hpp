#pragma once

#include <cstdint>

namespace bench {

struct Float3 {
  using Scalar = float;
  float x, y, z;
};

/// Aligned like CUDA's float4, so that it moves in one instruction.
struct alignas(16) Float4 {
  using Scalar = float;
  float x, y, z, w;
};

struct Rgb {
  using Scalar = std::uint8_t;
  std::uint8_t red, green, blue;
};

}  // namespace bench
