#include <algorithm>
#include <cmath>
#include <gyre/gyre.hpp>
#include <span>
#include <vector>

#include "checks.hpp"

namespace cli {
namespace {

// The sine brings in the device's math library.
void wave(std::span<float> y) {
  for (auto i : gyre::parallel(y.size())) y[i] = std::sin(0.01f * static_cast<float>(i));
}

}  // namespace

gyre::Diagnosis try_device(gyre::Device device) {
  using enum gyre::Diagnosis::Status;
  std::vector<float> result(1000);
  std::vector<float> expected(result.size());
  wave(expected);
  try {
    gyre::TaskGraph graph("doctor");
    gyre::Plan(graph.task("wave", wave, result), {.device = device}).execute();
  } catch (const gyre::Error& error) {
    return {.subject = device.id(), .status = broken, .detail = error.what()};
  }
  const bool is_right = std::ranges::equal(result, expected, [](float a, float b) { return std::abs(a - b) < 1e-5f; });
  return {.subject = device.id(),
          .status = is_right ? ok : broken,
          .detail = device.name() + (is_right ? " ran a kernel" : " ran a kernel and got a wrong result")};
}

}  // namespace cli
