// The values that one task's kernels are launched with, in the order of `KernelAbi`'s slots.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "planner/bound_task.hpp"
#include "planner/program.hpp"

namespace gyre {

class TaskArguments {
 public:
  TaskArguments(const BoundTask& task, std::uint32_t number);

  /// `regions` has the address on the device of each.
  void bind(std::span<std::byte* const> regions, const void* status);
  void read_params();
  std::span<std::uint64_t> for_launch(const Launch& launch);

  /// The fields as the task's script sees them, with each `Param` as it was last read.
  [[nodiscard]] std::span<const Known> fields() const { return fields_; }
  [[nodiscard]] const void* scratch() const { return buffers_.back(); }

  struct Failure {
    std::uint32_t task;
    std::uint32_t number;
  };
  /// What a status word other than 0 stands for.
  static Failure decode_status(std::uint64_t status);

 private:
  std::uint64_t& extra(Extra which) { return values_[extra_slot(fields_.size(), which)]; }

  const BoundTask& task_;
  std::vector<Known> fields_;
  std::vector<std::uint32_t> params_;
  std::vector<std::byte*> buffers_;
  std::vector<std::uint64_t> values_;
};

}  // namespace gyre
