#pragma once

#include <gyre/detail/task_record.hpp>
#include <span>
#include <string>
#include <vector>

#include "compiler/summary.hpp"
#include "planner/evaluator.hpp"
#include "planner/placement.hpp"

namespace gyre {

struct AnalysedTask;

/// A task with the sizes and values that it has in one plan.
struct BoundTask {
  const detail::TaskRecord* record = nullptr;
  const TaskSummary* summary = nullptr;
  std::vector<Place> buffers{};  // Its arguments, and then its scratch.
  std::vector<Known> fields{};   // Empty for a `Param` and for an address.
  bool checked = false;
  bool may_fail = false;                   // Its kernels, on the plan's device.
  const AnalysedTask* analysed = nullptr;  // If Gyre compiles it.
  bool is_fused = false;                   // Then its parts have been checked, and their updates made atomic.
};

}  // namespace gyre
