// The one table of <cmath>'s functions, for every target.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/IR/Intrinsics.h>

namespace llvm {
class CallInst;
class Function;
class Instruction;
}  // namespace llvm

namespace gyre {

struct MathFunction {
  /// What computes it.
  enum class Cost : std::uint8_t {
    instruction,  // Every code generator has it built in.
    library,
    vector_library,  // glibc's libmvec has it too.
  };

  llvm::StringLiteral name;  // For double; that for float ends in "f".
  unsigned operands;
  Cost cost;
  llvm::Intrinsic::ID intrinsic = llvm::Intrinsic::not_intrinsic;
};

llvm::ArrayRef<MathFunction> math_functions();

/// Whether a math call is in single precision.
bool takes_float(const llvm::CallInst& call);

/// The function that a call computes, in any of its spellings: `expf`, `llvm.exp.f32` or `__expf_finite`.
const MathFunction* find_math_function(const llvm::CallInst& call);

/// Whether it calls a math function that no instruction computes.
bool is_library_call(const llvm::Instruction& instruction);

/// Gives each math call one spelling, an intrinsic if there is one, and makes it pure: kernels have no errno.
void normalise_math(llvm::Function& function);

/// Replaces a call or an instruction by a call of the pure function `name` with the same operands.
void replace_with_call(llvm::Instruction& instruction, const llvm::Twine& name);

}  // namespace gyre
