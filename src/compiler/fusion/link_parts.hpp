// Gives each part of a recipe a function with the fused task's parameters, which runs one iteration at the part's own
// indices. What it contributes to a reduction it combines into its `Extra::accumulator`.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "compiler/kernel_abi.hpp"

namespace gyre {

struct LinkedPart {
  llvm::Function* body = nullptr;
  llvm::Function* finish = nullptr;    // Finds the total in its accumulator.
  llvm::Constant* identity = nullptr;  // If it reduces.
};

std::vector<LinkedPart> link_parts(llvm::Function& task, const TaskSignature& signature);

/// In a function with the fused task's parameters.
llvm::Value* value_of(const Quantity& quantity, const llvm::Function& function);

/// The parameters of the function being built, for a call of a part at other indices.
llvm::SmallVector<llvm::Value*> arguments_at(const llvm::IRBuilder<>& builder, llvm::ArrayRef<llvm::Value*> indices);

/// Whether the part has an iteration with these indices.
llvm::Value* emit_is_within(llvm::IRBuilder<>& builder, const Part& part, llvm::ArrayRef<llvm::Value*> indices);

}  // namespace gyre
