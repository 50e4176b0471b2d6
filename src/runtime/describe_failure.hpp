// Puts into words what a running kernel has reported.
#pragma once

#include <gyre/error.hpp>
#include <span>
#include <string>

#include "backends/conflict.hpp"
#include "compiler/status.hpp"
#include "runtime/planned_graph.hpp"

namespace gyre {

Error task_failure(const GraphSnapshot& graph, const BoundTask& task, const std::string& cause);

std::string describe_failure(const BoundTask& task, std::uint32_t number, const Status& status);

/// `buffers` has the address on the device of each of the task's.
std::string describe_conflict(const BoundTask& task, std::uint32_t kernel, std::span<std::byte* const> buffers,
                              const Conflict& conflict);

}  // namespace gyre
