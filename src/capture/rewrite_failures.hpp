// Turns every path that can only end in a throw, a failed assertion or an abort into one call:
//
//     if (bad) throw std::runtime_error("row " + std::to_string(i));
//     if (bad) gyre.fail("it threw std::runtime_error: row ");
//
// What such a path does on its way, allocation included, then no longer keeps the function off a device.
#pragma once

namespace llvm {
class BasicBlock;
class CallInst;
class Function;
class Instruction;
}  // namespace llvm

namespace gyre {

/// Also removes all unwinding.
void rewrite_failures(llvm::Function& function);

bool is_failure(const llvm::Instruction& instruction);

/// Whether the function has a catch block after which it can go on.
bool catches_exceptions(const llvm::Function& function);

}  // namespace gyre
