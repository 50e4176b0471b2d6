// A kernel linked into this process.
#pragma once

#include "backends/backend.hpp"
#include "backends/cpu/cpu_entry.hpp"

namespace gyre {

class CpuKernel final : public LoadedKernel {
 public:
  /// The code stays in memory until the process ends.
  explicit CpuKernel(const CpuCode& code);

  void run(const std::uint64_t* values) const;
  [[nodiscard]] std::string describe_launch(const std::optional<Extents>& extents) const override;

 private:
  /// The iterations in a piece of work, the least that a thread is given.
  [[nodiscard]] Extents piece_of(const Extents& extents) const;

  MeasureFunction* measure_;
  RunFunction* run_;
  Extents tile_;
  std::int64_t piece_iterations_;
};

}  // namespace gyre
