// What the optimiser did, and what it did not, for people to read.
#pragma once

#include <deque>

#include "optimiser/optimise.hpp"

namespace gyre {

void explain_groups(const std::deque<Piece>& pieces, const Groups& groups, Notes& notes);

}  // namespace gyre
