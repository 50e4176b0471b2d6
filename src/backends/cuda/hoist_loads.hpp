#pragma once

namespace llvm {
class Function;
}

namespace gyre::cuda {

/// Starts the loads of a block early where they would come after a division, a square root or a library call. Those
/// become branches, and the assembler moves no load across one.
void hoist_loads(llvm::Function& function);

}  // namespace gyre::cuda
