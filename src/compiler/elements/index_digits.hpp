// Integers that are sums over digits of an element's index, such as `4 * (index / 100 % 8)`: what broadcasts are made
// of.
#pragma once

#include <llvm/ADT/SmallVector.h>

#include <cstdint>
#include <gyre/call.hpp>
#include <optional>

namespace llvm {
class DataLayout;
class Value;
}  // namespace llvm

namespace gyre {

struct IndexDigits {
  /// `index / step % count * factor`
  struct Term {
    std::int64_t step = 1;
    std::int64_t count = 1;
    std::int64_t factor = 1;

    bool operator==(const Term&) const = default;
  };

  const llvm::Value* base = nullptr;  // Of an address.
  std::int64_t constant = 0;
  llvm::SmallVector<Term, 3> terms{};  // By step. No two overlap, or could be one.

  bool operator==(const IndexDigits&) const = default;

  /// What each dimension adds, where the index counts through the memory of a tensor that has no gaps.
  [[nodiscard]] std::optional<Shape> strides_in(const Tensor& tensor) const;
};

/// Of an integer or an address, in a function whose first parameter is an index below `count`.
std::optional<IndexDigits> read_digits(const llvm::Value* value, std::int64_t count, const llvm::DataLayout& layout);

}  // namespace gyre
