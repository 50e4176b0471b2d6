// Follows a recipe, and gives a flat task like any that a user wrote. The source file lists its passes in order.
#pragma once

#include "compiler/llvm_passes.hpp"
#include "compiler/task_signature.hpp"

namespace gyre {

/// `module` starts empty.
llvm::Function& fuse_parts(llvm::Module& module, const TaskSignature& signature, Optimiser& optimiser);

}  // namespace gyre
