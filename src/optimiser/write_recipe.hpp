// Turns a group into a task: the recipe for its code, and the values and buffers that it is launched with.
#pragma once

#include "compiler/task_signature.hpp"
#include "optimiser/group.hpp"

namespace gyre {

struct Fusion {
  detail::TaskRecord record;
  TaskSignature signature;
  std::vector<Place> buffers;
};

Fusion write_recipe(const Group& group);

/// For one launch of a task that has several, as a task of its own.
Fusion write_recipe(const TaskPlan& task, const Launch& launch);

}  // namespace gyre
