#pragma once

namespace llvm {
class Function;
}  // namespace llvm

namespace gyre {

/// Computes afresh each value that merges at the end of a branch and yet follows a loop's counter, such as
/// `i == 0 ? 0 : i`. LLVM 22 vectorises an access at such an index from its first lane's value, which is wrong when
/// that lane took neither way. Returns whether anything changed.
bool separate_merged_indices(llvm::Function& function);

}  // namespace gyre
