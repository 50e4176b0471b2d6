// Gives each block a copy of a kernel's `Bins` in shared memory, where atomics contend far less, and adds the copies to
// the buffer when the block is done.
#pragma once

#include "compiler/kernel.hpp"

namespace gyre::cuda {

class BlockBins {
 public:
  /// Takes those whose updates are all one operation that commutes, with no use for its result.
  explicit BlockBins(const Kernel& kernel);

  [[nodiscard]] bool empty() const { return copies_.empty(); }
  /// Every thread of the block must run both, before and after its iterations.
  void emit_clear(llvm::IRBuilder<>& builder, llvm::Value* thread, std::int64_t threads) const;
  void emit_add_up(llvm::IRBuilder<>& builder, llvm::Value* thread, std::int64_t threads) const;

 private:
  struct Copy {
    unsigned slot;
    llvm::GlobalVariable* memory;
    llvm::AtomicRMWInst::BinOp operation;
    llvm::Constant* identity;
  };

  void for_each_bin(llvm::IRBuilder<>& builder, llvm::Value* thread, std::int64_t threads,
                    llvm::function_ref<void(const Copy&, llvm::Value* bin, llvm::Value* address)> visit) const;

  const Kernel& kernel_;
  std::vector<Copy> copies_;
};

}  // namespace gyre::cuda
