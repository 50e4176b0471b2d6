// Heat spreading from the top edge of a plate, by Jacobi iteration. The plate stays on the device between executions,
// and the edge's temperature changes without recompiling.
#include <algorithm>
#include <cmath>
#include <gyre/gyre.hpp>
#include <iostream>
#include <span>
#include <utility>
#include <vector>

constexpr int side = 256;
constexpr int steps = 100;
static_assert(steps % 2 == 0, "An even number of swaps leaves the result in the plate.");

// The outer loop is sequential: each step sees all of the one before.
void diffuse(std::span<float> plate, std::span<float> next, float edge) {
  for (auto col : gyre::parallel(side)) plate[col] = next[col] = edge;
  for (int step = 0; step < steps; ++step) {
    for (auto row : gyre::parallel(1, side - 1)) {
      for (auto col : gyre::parallel(1, side - 1)) {
        const auto i = row * side + col;
        next[i] = 0.25f * (plate[i - side] + plate[i - 1] + plate[i + 1] + plate[i + side]);
      }
    }
    std::swap(plate, next);
  }
}

int main() {
  const gyre::Device device = gyre::default_device();
  const gyre::DeviceArray<float> plate(device, side * side), scratch(device, plate.size());
  const gyre::Param<float> edge;

  gyre::TaskGraph graph("heat");
  graph.task("diffuse", diffuse, plate, scratch, edge);
  gyre::Plan plan(graph, {.device = device});

  std::vector<float> result(plate.size()), expected(plate.size()), expected_scratch(plate.size());
  for (const float degrees : {100.0f, 60.0f, 20.0f}) {
    edge.set(degrees);
    plan.execute();
    plate.copy_to(result);
    std::cout << "With the edge at " << degrees << ", five cells in it is " << result[5 * side + side / 2] << '\n';
    diffuse(expected, expected_scratch, degrees);
  }

  const bool is_right = std::ranges::equal(result, expected, [](float a, float b) { return std::abs(a - b) < 1e-3f; });
  std::cout << device.name() << (is_right ? " agrees" : " DISAGREES") << " with the direct call\n";
  return is_right ? 0 : 1;
}
