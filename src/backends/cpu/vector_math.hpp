// Vector versions of <cmath>'s functions, from glibc's libmvec.
#pragma once

#include <string>

namespace llvm {
class TargetLibraryInfoImpl;
}

namespace gyre {

inline constexpr const char* vector_math_library = "libmvec.so.1";

/// Tells LLVM of those that this machine's glibc has and that take vectors of at most `vector_bytes`.
void add_vector_math(llvm::TargetLibraryInfoImpl& library, int vector_bytes);

/// "glibc 2.36", which decides which functions there are.
std::string vector_math_version();

}  // namespace gyre
