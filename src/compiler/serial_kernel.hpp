// Turns what is left of a task, once its parallel loops are copied out, into a kernel for one thread that can stop at
// each of them and be resumed. See `Control::stepped`.
#pragma once

#include "compiler/outline_kernels.hpp"
#include "compiler/place_variables.hpp"

namespace gyre {

/// Gives a place in scratch to each value that is handed to a nest, or that may be needed after one.
SavedValues choose_saved_values(llvm::Function& task, const LoopStructure& structure,
                                llvm::ArrayRef<llvm::SmallVector<llvm::Instruction*>> handed, ScratchLayout& scratch);

/// Adds the kernel to the summary. `task` becomes its body.
void make_serial_kernel(llvm::Function& task, const KernelAbi& abi, const LoopStructure& structure,
                        const SavedValues& saved, TaskSummary& summary);

}  // namespace gyre
