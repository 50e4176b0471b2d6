// Writes a function of LLVM's IR as C, for compilers that take no IR. Blocks become labels, and a vector or a struct
// becomes a variable for each of its numbers.
#pragma once

#include <string>

#include "emitter/dialect.hpp"

namespace llvm {
class Function;
}

namespace gyre::emitter {

/// The dialect's prelude, the constants that the function reads, and the function under its own name. It takes and
/// gives single numbers, and calls nothing but math functions. Throws a `Refusal` for atomics, markers and the like.
std::string emit_c(const llvm::Function& function, const Dialect& dialect);

}  // namespace gyre::emitter
