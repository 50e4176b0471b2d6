// std::sort calls itself for the upper part of each partition. The parts are disjoint, so the call can just as well
// wait on a stack until the lower part is done, and every element ends where it would on the host.
#pragma once

namespace llvm {
class Module;
}

namespace gyre {

class Optimiser;

void remove_sort_recursion(llvm::Module& module, Optimiser& optimiser);

}  // namespace gyre
