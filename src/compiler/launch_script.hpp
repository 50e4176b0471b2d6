// Moves a task's serial code to the host where it only does arithmetic on the arguments:
//
//     for (int t = 0; t < steps; ++t) { for (auto i : parallel(n)) ...; std::swap(from, to); }
//
// becomes a script that launches one kernel `steps` times, with `t`, `from` and `to` among its arguments.
#pragma once

#include "compiler/parallel_loops.hpp"
#include "compiler/pointer_origins.hpp"
#include "compiler/summary.hpp"

namespace gyre {

/// Adds a kernel to the summary for each nest, with its extents, and decides `summary.control`. `handed` has the
/// values that each nest is handed.
void write_launch_script(const llvm::Function& task, const TaskSignature& signature, const LoopStructure& structure,
                         const PointerOrigins& origins, llvm::ArrayRef<llvm::SmallVector<llvm::Instruction*>> handed,
                         TaskSummary& summary);

}  // namespace gyre
