// Makes a body run a whole tile of iterations in step:
//
//     for (k...) sum += a[y][k] * b[k][x];      for (k...) { s0 += a[y][k] * b[k][x]; s1 += a[y][k] * b[k][x + 1]; }
//
// Control flow that the iterations agree on is kept once, and so is every value that they share. Their accesses end
// up side by side, where LLVM joins them into vectors. Code that they may disagree on runs for one after another.
#pragma once

#include "compiler/choose_tile.hpp"

namespace llvm {
class Function;
}

namespace gyre {

/// Afterwards the indices of `body` are those of the tile's first iteration.
void interleave(llvm::Function& body, const Tiling& tiling);

}  // namespace gyre
