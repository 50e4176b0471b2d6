// Removes from a copy of the user's module whatever came from their compiler flags or belongs to the host: target and
// optimisation attributes, sanitizer checks, profile counters, floating-point modes and all debug data but lines.
#pragma once

namespace llvm {
class Module;
}

namespace gyre {

void make_portable(llvm::Module& module);

}  // namespace gyre
