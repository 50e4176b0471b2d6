// x86 passes a small struct as one integer or vector, and it is often stored that way too. Cutting such accesses back
// into members shows the updates in `cell[k] = cell[k] + other`, and lets members join into vectors with those of the
// neighbouring iterations.
#pragma once

namespace llvm {
class Function;
class Value;
}  // namespace llvm

namespace gyre {

void split_struct_accesses(llvm::Function& task);

/// Whether the pointer can only be to a local variable.
bool is_private(const llvm::Value* pointer);

}  // namespace gyre
