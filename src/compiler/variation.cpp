#include "compiler/variation.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

#include "compiler/kernel_abi.hpp"
#include "compiler/mask_loops.hpp"

namespace gyre {

using namespace llvm;

Variation::Variation(const Function& body, DimensionSet dimensions) {
  SmallVector<const Value*> pending;
  const auto widen = [&](const Value* value, DimensionSet more) {
    if (is_vote(value)) return;
    DimensionSet& set = sets_[value];
    if ((more & ~set) == 0) return;
    set |= more;
    pending.push_back(value);
  };
  for (unsigned dimension = 0; dimension < max_grid_rank; ++dimension) {
    widen(KernelAbi::index(body, dimension), dimensions & (1U << dimension));
  }
  for (const Instruction& instruction : instructions(body)) {
    if (isa<AllocaInst>(instruction) || instruction.mayHaveSideEffects()) widen(&instruction, dimensions);
  }
  while (!pending.empty()) {
    const Value* value = pending.pop_back_val();
    for (const User* user : value->users()) widen(user, of(value));
  }
}

bool Variation::diverges(const BasicBlock& block) const { return of(block.getTerminator()) != 0; }

}  // namespace gyre
