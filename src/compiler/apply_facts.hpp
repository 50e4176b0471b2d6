// Tells LLVM what the plan knows: values become constants, and buffers get their alias and alignment attributes.
#pragma once

#include "compiler/kernel_request.hpp"

namespace llvm {
class Function;
}

namespace gyre {

/// `function` has the parameters of `KernelAbi`. It also gets the plan's floating-point mode.
void apply_facts(llvm::Function& function, const KernelRequest& request);

}  // namespace gyre
