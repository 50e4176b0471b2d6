// Writes the call that does the work of a library task and of a map beside it.
#pragma once

#include <gyre/provider.hpp>

#include "optimiser/libraries/element_map.hpp"

namespace gyre {

/// Where a call can take a map in.
struct Opening {
  Fold fold;
  int tensor;
};

std::optional<Opening> find_opening(const Call& call, bool map_is_first);

struct FoldedCall {
  detail::TaskRecord record;
  std::vector<Place> buffers;
  /// For an activation: whether it must give NaN for NaN, or else 0.
  std::optional<bool> keeps_nan{};
};

/// Throws a `Refusal` if there is no such call.
FoldedCall rewrite_call(const BoundTask& task, const Opening& opening, const Meeting& meeting);

}  // namespace gyre
