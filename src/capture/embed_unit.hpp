// Adds to a module a `CapturedUnit` with its own unoptimised IR, and a constructor that registers it with Gyre.
#pragma once

namespace llvm {
class Module;
}

namespace gyre {

void embed_unit(llvm::Module& module);

}  // namespace gyre
