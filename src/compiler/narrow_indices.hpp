// Indices are 64 bits wide in the source, and a GPU takes several instructions to compare, divide or convert such a
// number. Where the operands are known to fit, this does those operations in 32 bits.
#pragma once

namespace llvm {
class Function;
}

namespace gyre {

class Optimiser;

/// Runs after LLVM's own simplifications, which would widen them again.
void narrow_indices(llvm::Function& function, Optimiser& optimiser);

}  // namespace gyre
