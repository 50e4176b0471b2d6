// Replaces the body of each function that allocates or catches, itself or through its callees, by a note of why no
// device can run it. Most of a program is such code, so this keeps the embedded IR small, and a task that reaches it
// still gets the whole explanation.
#pragma once

namespace llvm {
class Module;
}

namespace gyre {

/// Rewrites failures first, so that allocating an exception's message does not count.
void stub_host_code(llvm::Module& module);

}  // namespace gyre
