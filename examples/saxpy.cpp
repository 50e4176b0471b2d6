#include <gyre/gyre.hpp>
#include <iostream>
#include <span>
#include <vector>

void saxpy(std::span<const float> x, std::span<float> y, float a) {
  for (auto i : gyre::parallel(y.size())) y[i] += a * x[i];
}

int main() {
  std::vector<float> x(1'000'000, 3), y(x.size(), 1), expected = y;
  saxpy(x, expected, 2);  // It is an ordinary function...

  gyre::TaskGraph graph("example");
  graph.task("saxpy", saxpy, x, y, 2.0f);
  gyre::Plan plan(graph);  // ...which this compiles for the best device.
  plan.execute();

  std::cout << "y[0] = " << y[0] << " on " << plan.device().name() << '\n';
  return y == expected ? 0 : 1;
}
