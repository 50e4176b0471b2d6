#pragma once

#include <cstddef>

namespace gyre {

/// Visits each item of a list that `visit` may add to.
void for_each_growing(const auto& list, const auto& visit) {
  for (std::size_t next = 0; next < list.size(); ++next) {  // NOLINT(modernize-loop-convert): its end moves.
    const auto item = list.begin()[next];
    visit(item);
  }
}

}  // namespace gyre
