// Makes C++'s atomics mean on a GPU what they mean on the host.
#pragma once

namespace llvm {
class Function;
}

namespace gyre::cuda {

void lower_atomics(llvm::Function& entry);

}  // namespace gyre::cuda
