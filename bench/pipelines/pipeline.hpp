#pragma once

#include <cstdint>
#include <functional>
#include <gyre/device_array.hpp>
#include <gyre/floats.hpp>
#include <gyre/parallel.hpp>
#include <gyre/plan.hpp>
#include <string_view>
#include <vector>

#include "compare.hpp"
#include "pipelines/cuda_peer.hpp"

namespace bench::pipelines {

/// An array that a pipeline writes, of halves, floats or complex floats.
class Result {
 public:
  template <class T>
  Result(const gyre::DeviceArray<T>& array)
      : bytes_(gyre::DeviceArray<std::byte>::borrow(array.device(), reinterpret_cast<std::byte*>(array.address()),
                                                    array.size() * sizeof(T))),
        is_half_(std::same_as<T, gyre::half>) {}

  void spoil() const;
  [[nodiscard]] std::vector<float> read() const;

 private:
  gyre::DeviceArray<std::byte> bytes_;
  bool is_half_;
};

/// The graph and the peer read the same inputs, which they leave unchanged, and write the same results.
struct Pipeline {
  gyre::TaskGraph graph;
  std::function<Run(CudaPeer&)> peer;
  std::vector<Result> results;
  Tolerance tolerance;
};

struct Recipe {
  std::string_view name;
  Pipeline (*make)(gyre::Device device);
};

/// The eight that the optimiser was written for.
std::vector<Recipe> baseline_pipelines();
/// Five of other kinds.
std::vector<Recipe> added_pipelines();

/// From -1 to 1. torch_peer.py makes the same numbers.
inline float noise(std::uint32_t index, std::uint32_t seed) {
  std::uint32_t bits = index + (seed * 0x9e3779b9U);
  for (int round = 0; round < 2; ++round) bits = (bits ^ (bits >> 16U)) * 0x45d9f3bU;
  return (static_cast<float>(bits >> 8U) * 0x1p-23F) - 1;
}

template <class T = float>
gyre::DeviceArray<T> random(gyre::Device device, std::size_t size, std::uint32_t seed, float scale = 1,
                            float centre = 0) {
  const gyre::DeviceArray<T> array(device, size);
  const auto fill = [=](std::span<T> values) {
    for (auto i : gyre::parallel(values.size())) values[i] = static_cast<T>((noise(i, seed) * scale) + centre);
  };
  gyre::Plan(gyre::TaskGraph("data").task("fill", fill, array), {.device = device}).execute();
  return array;
}

}  // namespace bench::pipelines
