// C expressions for LLVM's operations on single numbers. An integer lives in a `u32` or a `u64` with zeros above its
// bits, so that nothing overflows or is promoted, and a half lives in a `u32` as its bits.
#pragma once

#include <llvm/IR/Instructions.h>

#include <string>

#include "emitter/dialect.hpp"

namespace gyre::emitter {

struct Scalar {
  llvm::Type* type = nullptr;
  std::string code{};  // It needs no brackets as an operand.
};

[[noreturn]] void refuse(const llvm::Twine& what);

/// Of a variable that holds it.
const char* type_name(const llvm::Type* type);
unsigned width_of(const llvm::Type* type);

/// As an unsigned integer, and back from one that may have more bits.
std::string bits_of(const Scalar& value);
std::string from_bits(const llvm::Type* type, const std::string& bits);
std::string literal(const llvm::APInt& value);
std::string as_signed(const Scalar& value);

/// One element of the result of arithmetic, a comparison, a conversion, a select or a call of a math function.
std::string compute(const llvm::Instruction& instruction, llvm::ArrayRef<Scalar> operands, const Dialect& dialect);

}  // namespace gyre::emitter
