// Stencils test or clamp their indices against the edges of the grid, and far from the edges the outcome is known:
//
//     x[std::clamp(i + k, 0, n - 1)]   for k in -4..4   is   x[i + k]   where 4 <= i < n - 4
//
// With the tests gone, neighbouring iterations share their loads and use vector accesses.
#pragma once

#include <llvm/ADT/ArrayRef.h>

#include "compiler/summary.hpp"

namespace llvm {
class Function;
class Value;
}  // namespace llvm

namespace gyre {

/// How many iterations at each end of each dimension are not in the interior.
struct Margins {
  Extents low{};
  Extents high{};

  bool operator==(const Margins&) const = default;
};

/// Removes the tests from `body`, which is then right only for the interior. `extents` are values in `body`, all below
/// `narrow_limit`.
Margins assume_interior(llvm::Function& body, llvm::ArrayRef<llvm::Value*> extents);

}  // namespace gyre
