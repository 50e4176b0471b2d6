// Refuses a task that overruns a buffer or whose iterations depend on each other. Only a witness counts as proof:
// particular iterations, for which the conditions hold and the addresses work out to the fault.
#pragma once

#include "planner/bound_task.hpp"
#include "planner/forms.hpp"

namespace gyre {

/// Throws a `Refusal`.
void check_hazards(const BoundTask& task, Forms& forms);

}  // namespace gyre
