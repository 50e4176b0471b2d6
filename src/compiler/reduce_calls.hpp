// Turns the steps of `gyre::Reduce`, which work on memory, into a variable that its loop carries:
//
//     for (...) gyre_reduce(&total, &v, op);      t = total; for (...) t = step(t, v); total = t;
//
// From there on it is treated as `s += v` is. `step` is the operator as a pure function of values.
#pragma once

#include <llvm/IR/Function.h>

#include "compiler/llvm_passes.hpp"
#include "compiler/task_signature.hpp"

namespace gyre {

/// False if the task has none.
bool lower_reduce_calls(llvm::Function& task, const TaskSignature& signature, Optimiser& optimiser);

/// The operator of a `gyre::Reduce`.
struct UserOperator {
  llvm::Function* step;
  llvm::Constant* identity;
  bool commutes;
};

/// Keeps its calls whole, so that they are found again.
void mark_as_operator(const UserOperator& op);
std::optional<UserOperator> operator_called_by(const llvm::Value* value);

}  // namespace gyre
