// Cleans up a flattened task for analysis, while keeping what the analyses look for: parallel loops keep their shape,
// and a value stored to a buffer is never forwarded to a later load, so that each `y[k] += v` remains a load and a
// store.
#pragma once

namespace llvm {
class Function;
}

namespace gyre {

class Optimiser;
struct TaskSignature;

void simplify_task(llvm::Function& task, const TaskSignature& signature, Optimiser& optimiser);

}  // namespace gyre
