// Loops and conditions for generated code.
#pragma once

#include <llvm/IR/IRBuilder.h>

namespace gyre {

/// Emits `for (i = begin; i < end; i += step) body(i)`, and returns the branch of its back edge.
llvm::BranchInst* emit_loop(llvm::IRBuilder<>& builder, llvm::Value* begin, llvm::Value* end, llvm::Value* step,
                            llvm::function_ref<void(llvm::Value*)> body);

void emit_if(llvm::IRBuilder<>& builder, llvm::Value* condition, llvm::function_ref<void()> body);

}  // namespace gyre
