// Lists every access of a task to a buffer, with its address and its condition as expressions of the loop indices.
// From these a plan infers what to copy, and finds overruns, dependences and updates that may collide.
#pragma once

#include "compiler/parallel_loops.hpp"
#include "compiler/pointer_origins.hpp"
#include "compiler/summary.hpp"

namespace gyre {

/// Fills `summary.accesses` and `summary.loops`, and marks the updates in `task`.
void describe_accesses(llvm::Function& task, const TaskSignature& signature, LoopStructure& structure,
                       const PointerOrigins& origins, TaskSummary& summary);

/// The loads and stores of a kernel, by the number of their access and by whether they store.
using LabelledAccesses = llvm::DenseMap<std::pair<std::uint32_t, unsigned>, llvm::SmallVector<llvm::Instruction*, 1>>;
LabelledAccesses find_accesses(llvm::Function& body);

}  // namespace gyre
