#include "backends/cuda/native/dependent.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <llvm/ADT/SetVector.h>
#include "backends/cuda/hoist_loads.hpp"
#include "backends/cuda/native/native.hpp"
#include "compiler/dependent_calls.hpp"
#include "support/worklist.hpp"

namespace gyre::cuda {
namespace {

using namespace llvm;

Value* emit_wait(IRBuilder<>& builder) { return builder.CreateIntrinsic(Intrinsic::nvvm_griddepcontrol_wait, {}); }

Value* emit_trigger(IRBuilder<>& builder) {
  return builder.CreateIntrinsic(Intrinsic::nvvm_griddepcontrol_launch_dependents, {});
}

constexpr std::array operations{
    NativeOperation{.name = wait_operation, .lower = [](NativeCall& call) { return emit_wait(call.builder); }},
    NativeOperation{.name = trigger_operation, .lower = [](NativeCall& call) { return emit_trigger(call.builder); }},
};

bool is_call_of(const Instruction& instruction, Intrinsic::ID intrinsic) {
  const auto* call = dyn_cast<IntrinsicInst>(&instruction);
  return call != nullptr && call->getIntrinsicID() == intrinsic;
}

bool needs_wait(const Instruction& instruction) {
  if (is_call_of(instruction, Intrinsic::assume) || is_call_of(instruction, Intrinsic::experimental_noalias_scope_decl))
    return false;
  // Only buffers that no kernel of the plan writes are still marked so.
  if (const auto* load = dyn_cast<LoadInst>(&instruction); load != nullptr && load->isSimple()) {
    const auto* buffer = dyn_cast<Argument>(getUnderlyingObject(load->getPointerOperand()));
    if (buffer != nullptr && buffer->hasNoAliasAttr() && buffer->onlyReadsMemory()) return false;
  }
  return instruction.mayReadOrWriteMemory() || instruction.mayHaveSideEffects() || isa<ReturnInst>(instruction);
}

bool differs_by_thread(const Value* address) {
  SetVector<const Value*> sources;
  sources.insert(address);
  for_each_growing(sources, [&](const Value* value) {
    if (isa<GetElementPtrInst, BinaryOperator, CastInst>(value))
      sources.insert_range(cast<User>(value)->operand_values());
  });
  return any_of(sources, [](const Value* value) {
    return isa<Instruction>(value) && is_call_of(*cast<Instruction>(value), Intrinsic::nvvm_read_ptx_sreg_tid_x);
  });
}

// The cache that it fills is the one that all kernels agree on. What it gains is the address's translation. Unlike
// loads, prefetches of one address by many threads queue up, for microseconds.
void prefetch_for(Instruction& first) {
  IRBuilder<> builder(&first);
  SmallPtrSet<const Value*, 4> seen;
  for (Instruction& access : make_range(first.getIterator(), first.getParent()->end())) {
    Value* address = getLoadStorePointerOperand(&access);
    const Value* buffer = address != nullptr ? getUnderlyingObject(address) : nullptr;
    if (!isa_and_nonnull<Argument>(buffer) || !differs_by_thread(address) || !seen.insert(buffer).second ||
        !make_available(address, first))
      continue;
    builder.CreateIntrinsic(Intrinsic::nvvm_prefetch_global_L2,
                            builder.CreateAddrSpaceCast(address, builder.getPtrTy(1)));
  }
}

}  // namespace

ArrayRef<NativeOperation> dependent_operations() { return operations; }

OwnCalls::OwnCalls(const Function& body)
    : waits(calls_native(body, wait_operation)), triggers(calls_native(body, trigger_operation)) {}

void add_dependent_calls(Function& entry, const Kernel& kernel, OwnCalls own) {
  IRBuilder<> builder(&entry.getEntryBlock(), entry.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  if (!own.triggers) emit_trigger(builder);
  // Whether an earlier kernel has failed is the first thing that it reads.
  if (!own.waits || kernel.request().facts.after_failure) emit_wait(builder);
  // The next kernel waits for this one alone, so this one must not end before those that it follows.
  for (BasicBlock& block : entry) {
    if (!own.waits || !isa<ReturnInst>(block.getTerminator())) continue;
    builder.SetInsertPoint(block.getTerminator());
    emit_wait(builder);
  }
}

void postpone_wait(Function& entry, bool prefetches) {
  const auto is_wait = [](const Instruction& one) { return is_call_of(one, Intrinsic::nvvm_griddepcontrol_wait); };
  const auto wait = find_if(entry.getEntryBlock(), is_wait);
  if (wait == entry.getEntryBlock().end()) return;
  SmallVector<Instruction*> pending{&*wait->eraseFromParent()};
  while (!pending.empty()) {
    Instruction* start = pending.pop_back_val();
    BasicBlock* block = start->getParent();
    auto first = std::find_if(start->getIterator(), block->end(), needs_wait);
    // It stops where ways join, so that no thread waits twice, and none in a loop.
    const auto* branch = dyn_cast<BranchInst>(block->getTerminator());
    const bool forks =
        branch != nullptr && branch->isConditional() && branch->getSuccessor(0) != branch->getSuccessor(1);
    if (first == block->end() && forks) {
      for (BasicBlock* next : to_vector(successors(block)))
        pending.push_back(&(next->getSinglePredecessor() != nullptr ? next : SplitEdge(block, next))->front());
      continue;
    }
    Instruction& point = first != block->end() ? *first : block->back();
    if (prefetches) prefetch_for(point);
    IRBuilder<> builder(&point);
    emit_wait(builder);
  }
}

}  // namespace gyre::cuda
