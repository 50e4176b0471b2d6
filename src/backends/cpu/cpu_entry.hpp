// The functions through which the CPU back end runs a kernel.
#pragma once

#include <cstdint>
#include <string>

#include "compiler/summary.hpp"

namespace gyre {

class Kernel;

/// Writes the kernel's extents: zeros if it is not to run.
using MeasureFunction = void(const std::uint64_t* values, Extents* extents);
/// Runs the iterations from `begin` to before `end` along each dimension.
using RunFunction = void(const std::uint64_t* values, const Extents* begin, const Extents* end);

inline constexpr const char* measure_symbol = "gyre_measure";
inline constexpr const char* run_symbol = "gyre_run";

struct CpuCode {
  std::string object{};
  Extents tile{1, 1, 1};
  double iteration_work = 1;

  void serialize(auto& archive) { archive(object, tile, iteration_work); }
};

void add_cpu_entries(const Kernel& kernel);

}  // namespace gyre
