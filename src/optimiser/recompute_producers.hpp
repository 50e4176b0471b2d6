// Spares a cheap task its stores and its launch, where one group alone reads what it makes: that group computes each
// value where it needs it. This is how fusion gets through neighbours, transposes and gathers.
#pragma once

#include "optimiser/group.hpp"
#include "optimiser/liveness.hpp"

namespace gyre {

/// `live` is what is live after the consumer. The groups that it takes in leave `earlier`.
void recompute_producers(Group& consumer, Groups& earlier, const Liveness& live, const DeviceTraits& device,
                         const Choices& choices);

}  // namespace gyre
