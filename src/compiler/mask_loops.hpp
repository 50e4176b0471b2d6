// Lets the iterations of a tile share an inner loop that each leaves at its own time, as the threads of a warp do:
//
//     while (norm(z) < 4) z = z * z + c;      do { next = z * z + c; if (active) z = next; ... } while (any(active));
//
// Only for loops of pure arithmetic, in which an iteration that has finished can go on harmlessly.
#pragma once

namespace llvm {
class Function;
class Value;
}  // namespace llvm

namespace gyre {

/// `body` is in LLVM's simplified and closed loop form, and must be interleaved afterwards.
void mask_divergent_loops(llvm::Function& body);

/// Whether the value is `any(condition)`, which holds if the condition does for some iteration of the tile.
bool is_vote(const llvm::Value* value);

}  // namespace gyre
