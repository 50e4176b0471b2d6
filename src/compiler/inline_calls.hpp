// Flattens a task into one function. Calls through pointers and virtual calls are inlined once their target is known,
// and a recursive call if its depth soon proves fixed. Any other call stays, for `check_supported` to refuse.
#pragma once

namespace llvm {
class Function;
}

namespace gyre {

class Optimiser;

/// False if it gave up on a recursive call.
bool inline_calls(llvm::Function& task, Optimiser& optimiser);

bool has_inlinable_calls(llvm::Function& function);

/// Inlines, to any depth, every call to a function that has a body and is not `noinline`. None of them may be
/// recursive.
void inline_all(llvm::Function& function);

}  // namespace gyre
