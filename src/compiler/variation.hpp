// Which of a kernel's indices each value of its body is computed from.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include <cstdint>

namespace llvm {
class BasicBlock;
class Function;
class Value;
}  // namespace llvm

namespace gyre {

/// Bit d stands for the index of dimension d.
using DimensionSet = std::uint8_t;

class Variation {
 public:
  /// Only `dimensions` count. Private memory, and what has side effects, varies with all of them.
  Variation(const llvm::Function& body, DimensionSet dimensions);

  [[nodiscard]] DimensionSet of(const llvm::Value* value) const { return sets_.lookup(value); }
  /// Whether iterations may leave the block by different ways.
  [[nodiscard]] bool diverges(const llvm::BasicBlock& block) const;

 private:
  llvm::DenseMap<const llvm::Value*, DimensionSet> sets_;
};

}  // namespace gyre
