// Puts pieces that use the same data into one loop, where each iteration needs only what the same iteration of the
// earlier ones made. Failing that, it tries the same for whole rows.
#pragma once

#include <deque>

#include "optimiser/group.hpp"

namespace gyre {

Groups merge_loops(std::deque<Piece>& pieces, const DeviceTraits& device, const Choices& choices);

}  // namespace gyre
