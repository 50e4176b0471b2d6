// Gives small groups that have nothing to do with each other one launch, in which each has a range of the grid.
#pragma once

#include "optimiser/group.hpp"

namespace gyre {

Groups put_side_by_side(Groups groups, const DeviceTraits& device);

}  // namespace gyre
