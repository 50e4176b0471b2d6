// Runs several stencil sweeps in one launch, with each tile in shared memory or in the cache throughout.
#pragma once

#include <deque>
#include "optimiser/group.hpp"
#include "optimiser/liveness.hpp"

namespace gyre {

/// Makes `last` take in groups from the end of `earlier`, if that is faster. `live` and `next` are what follows it.
void tile_sweeps(Group& last, Groups& earlier, const Liveness& live, const Group* next, const DeviceTraits& device,
                 const Choices& choices);

/// Whether these pieces, run again and again, are sweeps that tiles might speed up.
bool are_sweeps(const std::deque<Piece>& pieces);

}  // namespace gyre
