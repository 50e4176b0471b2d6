// Folding every size and scalar into the code would recompile for ever in a program where they vary. So a kernel gets a
// few variants with everything folded, and after that takes as arguments the fields that have been seen to change.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace gyre {

class FoldingHistory {
 public:
  using Values = std::vector<std::optional<std::uint64_t>>;

  /// Which of `values` to fold.
  Values choose(Values values);

 private:
  std::vector<Values> whole_variants_;
  std::vector<bool> has_changed_;
};

}  // namespace gyre
