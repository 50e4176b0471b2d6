#pragma once

#include <cmath>
#include <span>
#include <string_view>

#include "kernels/random.hpp"
#include "kernels/vectors.hpp"
#include "problem.hpp"

namespace bench {

/// One time step of gravity between all pairs. The `w` of a position is the body's mass.
struct NBody {
  static constexpr std::string_view name = "nbody";
  static constexpr Sizes sizes{.gpu = 1 << 16, .cpu = 4096, .small = 32};
  static constexpr Tolerance tolerance{.relative = 2e-5};

  template <class Index>
  BENCH_HOST_DEVICE static void body(Index i, std::span<const Float4> positions, std::span<const Float4> velocities,
                                     std::span<Float4> next_positions, std::span<Float4> next_velocities, float step,
                                     float softening) {
    const auto count = static_cast<Index>(positions.size());
    const Float4 here = positions[i];
    Float3 pull{};
    for (Index j = 0; j < count; ++j) {
      const Float4 other = positions[j];
      const float dx = other.x - here.x;
      const float dy = other.y - here.y;
      const float dz = other.z - here.z;
      const float inverse_distance = 1 / std::sqrt((dx * dx) + (dy * dy) + (dz * dz) + softening);
      const float strength = other.w * inverse_distance * inverse_distance * inverse_distance;
      pull.x += strength * dx;
      pull.y += strength * dy;
      pull.z += strength * dz;
    }
    const Float4 before = velocities[i];
    const Float4 after{
        .x = before.x + (pull.x * step), .y = before.y + (pull.y * step), .z = before.z + (pull.z * step), .w = 0};
    next_velocities[i] = after;
    next_positions[i] = {.x = here.x + (0.5F * step * (before.x + after.x)),
                         .y = here.y + (0.5F * step * (before.y + after.y)),
                         .z = here.z + (0.5F * step * (before.z + after.z)),
                         .w = here.w};
  }

  static auto problem(int n) {
    constexpr float step = 0.005F;
    constexpr float softening = 0.01F;
    const Buffer<Float4> next{.size = n};
    return Problem(Grid<1>{n}, Buffer<const Float4>{.size = n, .fill = uniform(0, 1)},
                   Buffer<const Float4>{.size = n, .fill = uniform(-1, 1)}, next, next, step, softening);
  }
};

}  // namespace bench
