// Refuses, with the call chain and a way out, what is left in a flattened task that no device can run. The rules are
// the same for every device, so that a kernel that runs on one runs on all.
#pragma once

namespace llvm {
class Function;
}

namespace gyre {

/// Calls of code that the plugin stubbed. They end their blocks, so this comes before failures are rewritten.
void check_no_host_code(const llvm::Function& task);

void check_supported(const llvm::Function& task);

}  // namespace gyre
