// Takes one tile at a time through all the parts of a recipe: in a group of a `Grid`, with what they write in shared
// memory, or in one iteration of a parallel loop, with local arrays. Each part spoils a rim of the tile, so tiles
// overlap, and only their cores are stored.
//
// A tile is a window on flat memory: a column beyond the end of a row is the start of the next row.
#pragma once

#include "compiler/fusion/link_parts.hpp"
#include "compiler/llvm_passes.hpp"

namespace gyre {

void write_shared_tiles(llvm::Function& task, llvm::ArrayRef<LinkedPart> parts, const TaskSignature& signature,
                        Optimiser& optimiser);

}  // namespace gyre
