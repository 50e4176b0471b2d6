// Hints for LLVM's unroller, whose own thresholds are made for code that is not specialised.
#pragma once

namespace llvm {
class Function;
}

namespace gyre {

/// Asks for short loops of constant length to be unrolled whole. True if there are any.
bool mark_short_loops(llvm::Function& body);

/// Asks for a tile's innermost loops to be unrolled a few times, so that their loads can join into vectors.
void mark_tile_loops(llvm::Function& tile);

}  // namespace gyre
