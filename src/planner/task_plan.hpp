#pragma once

#include <memory>
#include <string>

#include "planner/plan_task.hpp"

namespace gyre {

class PreparedCall;
class TaskKernels;

struct ServedCall {
  std::string provider;
  std::shared_ptr<PreparedCall> prepared;
  std::uint64_t held_bytes = 0;  // From `ProviderContext::allocate`.
};

/// One task, ready to be scheduled.
struct TaskPlan {
  std::shared_ptr<TaskKernels> code;  // Null for what is no kernel.
  BoundTask task;
  PlannedTask steps;
  ServedCall call{};
  std::shared_ptr<const detail::TaskRecord> record{};  // Owns the task's, if it is none of the user's.
};

}  // namespace gyre
