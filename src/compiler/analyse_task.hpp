// The first half of the compiler, which is the same for every device, size and value: from captured IR to one function
// for each kernel, and a summary for the planner. The source file lists its passes in order.
#pragma once

#include <string>

#include "compiler/summary.hpp"
#include "compiler/task_signature.hpp"

namespace gyre {

struct AnalysedTask {
  TaskSummary summary{};
  std::string bitcode{};
  Digest key{};  // Of all that it was made from; the code cache sets it.

  void serialize(auto& archive) { archive(summary, bitcode); }
};

/// Throws a `Refusal` for code that no device can run.
AnalysedTask analyse_task(const TaskSignature& signature);

}  // namespace gyre
