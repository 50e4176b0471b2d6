// Gathers a task's code from the units that hold it, under one function with the parameters of `KernelAbi`:
//
//     void task(x, y, z, fields...) { pack = {fields...}; thunk(&pack); }
#pragma once

#include "compiler/task_signature.hpp"

namespace llvm {
class Function;
class Module;
}  // namespace llvm

namespace gyre {

/// That function, with no body.
llvm::Function& declare_task(llvm::Module& module, const TaskSignature& signature);

/// `module` starts empty.
llvm::Function& link_task(llvm::Module& module, const TaskSignature& signature);

}  // namespace gyre
