// Rearranges loads and stores so that the GPU's code generators do better with them.
#pragma once

namespace llvm {
class Function;
}

namespace gyre::cuda {

/// Cuts each integer access that is wider than its alignment into pieces of that alignment, as a GPU would have to.
/// Pieces of one size can then join into vectors with those of neighbouring iterations.
void split_unaligned_accesses(llvm::Function& function);

/// Starts the loads of a block early where they would come after a division, a square root or a library call. Those
/// become branches, and the assembler moves no load across one.
void hoist_loads(llvm::Function& function);

}  // namespace gyre::cuda
