// Telling the user where in their code something is.
#pragma once

#include <string>

namespace llvm {
class Instruction;
class Module;
}  // namespace llvm

namespace gyre {

/// Gives functions built without -g debug scopes with no lines, so that inlining records who called whom.
void track_call_chains(llvm::Module& module);

/// The calls from the task's function down to the instruction: "blur (filters.cpp:18) -> weight (filters.cpp:7)".
std::string call_chain(const llvm::Instruction& instruction);

/// The innermost function of the user's own that holds the instruction.
std::string user_frame(const llvm::Instruction& instruction);

/// Throws a `Refusal` with the instruction's call chain, followed by `callee` if there is one.
[[noreturn]] void refuse(const llvm::Instruction& instruction, const std::string& reason, const std::string& way_out,
                         const std::string& callee = "");

}  // namespace gyre
