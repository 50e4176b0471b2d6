// Runs a folded call on scratch memory. Both throw if there is no room for that.
#pragma once

#include "backends/backend.hpp"
#include "optimiser/libraries/fold_into_calls.hpp"

namespace gyre {

/// Whether its result is NaN, or else 0, where all that it reads is NaN. Libraries do not say.
bool treats_nan_alike(Backend& backend, const TaskPlan& folded, bool keeps_nan);

struct FoldTimes {
  double apart;
  double folded;
};

/// In seconds, beside the call and the map that it would replace.
FoldTimes time_fold(Backend& backend, const TaskPlan& folded, const Offer& offer);

}  // namespace gyre
