#include "compiler/devirtualise.hpp"

#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

#include <map>

namespace gyre {
namespace {

using namespace llvm;

/// A local variable, and an offset in it.
using Slot = std::pair<const Value*, std::int64_t>;

Slot slot_of(const Instruction& access) {
  std::int64_t offset = 0;
  const Value* base =
      GetPointerBaseWithConstantOffset(getLoadStorePointerOperand(&access), offset, access.getDataLayout());
  return {base, offset};
}

LoadInst* table_load(const Instruction& instruction) {
  const auto* call = dyn_cast<CallInst>(&instruction);
  auto* entry = call != nullptr ? dyn_cast<LoadInst>(call->getCalledOperand()) : nullptr;
  return entry != nullptr ? dyn_cast<LoadInst>(entry->getPointerOperand()->stripInBoundsConstantOffsets()) : nullptr;
}

// The store that is always the last before the load.
StoreInst* last_store(ArrayRef<StoreInst*> stores, const LoadInst& load, const DominatorTree& dominators) {
  StoreInst* last = nullptr;
  for (StoreInst* store : stores) {
    if (dominators.dominates(store, &load) && (last == nullptr || dominators.dominates(last, store))) last = store;
  }
  if (last == nullptr || last->getParent() == load.getParent()) return last;
  const SmallPtrSet<BasicBlock*, 1> avoiding{last->getParent()};
  const auto may_come_between = [&](const StoreInst* other) {
    if (other->getParent() == last->getParent()) return false;
    return isPotentiallyReachable(other, &load, &avoiding);
  };
  return none_of(stores, may_come_between) ? last : nullptr;
}

}  // namespace

bool devirtualise(Function& task) {
  bool changed = false;
  const DominatorTree dominators(task);
  std::map<Slot, SmallVector<StoreInst*>> stores;
  for (Instruction& instruction : instructions(task)) {
    if (auto* store = dyn_cast<StoreInst>(&instruction)) stores[slot_of(*store)].push_back(store);
  }
  for (const Instruction& instruction : instructions(task)) {
    LoadInst* load = table_load(instruction);
    if (load == nullptr || !isa<AllocaInst>(slot_of(*load).first)) continue;
    StoreInst* store = last_store(stores[slot_of(*load)], *load, dominators);
    if (store == nullptr || !getUnderlyingObject(store->getValueOperand())->getName().starts_with("_ZTV")) continue;
    load->replaceAllUsesWith(store->getValueOperand());
    changed = true;
  }
  return changed;
}

}  // namespace gyre
