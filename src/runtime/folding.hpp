// Folding every size and scalar into the code would recompile for ever in a program where they vary. So a kernel gets a
// few variants with everything folded. After that it relies only on what has held in every plan so far: that a field
// has one value, equals another, or is small or round. Each of those can stop holding only once.
#pragma once

#include <vector>

#include "compiler/summary.hpp"

namespace gyre {

class FoldingHistory {
 public:
  /// What the next variant should rely on, of all that is true of the fields now.
  std::vector<FieldFact> choose(const std::vector<FieldFact>& now);

 private:
  std::vector<std::vector<FieldFact>> whole_variants_;
  std::vector<FieldFact> always_true_;
};

}  // namespace gyre
