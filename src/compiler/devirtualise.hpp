// Finds the targets of virtual calls on local objects. LLVM cannot, once an object has been passed to one such call,
// but only constructors and destructors change an object's type, and by now those have been inlined.
#pragma once

namespace llvm {
class Function;
}

namespace gyre {

/// Replaces loads of virtual tables by the tables, and says whether there were any. Simplifying the function then makes
/// the calls direct.
bool devirtualise(llvm::Function& task);

}  // namespace gyre
