#include "compiler/mask_loops.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include "compiler/variation.hpp"

namespace gyre {
namespace {

using namespace llvm;

constexpr const char* vote_name = "gyre.any";

bool is_harmless(const BasicBlock* block) {
  return all_of(*block, [](const Instruction& instruction) {
    return isa<PHINode, BranchInst>(instruction) ||
           (!instruction.mayReadOrWriteMemory() && isSafeToSpeculativelyExecute(&instruction));
  });
}

Value* condition_for(IRBuilder<>& builder, const BranchInst& branch, const BasicBlock* target) {
  return branch.getSuccessor(0) == target ? branch.getCondition() : builder.CreateNot(branch.getCondition());
}

// Sends every iteration into the loop, and gives the condition under which it would have gone.
Value* remove_guard(BranchInst& guard, const Loop& loop) {
  BasicBlock* preheader = loop.getLoopPreheader();
  BasicBlock* join = loop.getExitBlock()->getSingleSuccessor();
  IRBuilder<> builder(&guard);
  Value* enters = condition_for(builder, guard, preheader);
  builder.CreateBr(preheader);
  builder.SetInsertPoint(loop.getExitBlock()->getTerminator());
  for (PHINode& phi : join->phis()) {
    Value* if_skipped = phi.removeIncomingValue(guard.getParent());
    phi.setIncomingValueForBlock(
        loop.getExitBlock(),
        builder.CreateSelect(enters, phi.getIncomingValueForBlock(loop.getExitBlock()), if_skipped));
  }
  guard.eraseFromParent();
  return enters;
}

BranchInst* removable_guard(const Loop& loop) {
  const BasicBlock* preheader = loop.getLoopPreheader();
  BasicBlock* above = loop.getLoopPreheader()->getSinglePredecessor();
  const BasicBlock* join = loop.getExitBlock()->getSingleSuccessor();
  auto* guard = above != nullptr ? dyn_cast<BranchInst>(above->getTerminator()) : nullptr;
  const bool skips_loop = guard != nullptr && join != nullptr && is_contained(successors(above), join);
  return skips_loop && is_harmless(preheader) && is_harmless(loop.getExitBlock()) ? guard : nullptr;
}

void mask(const Loop& loop) {
  BasicBlock* block = loop.getHeader();
  auto* back_edge = cast<BranchInst>(block->getTerminator());
  IRBuilder<> builder(back_edge);
  const auto carry = [&](Value* initial) {
    PHINode* phi = PHINode::Create(initial->getType(), 2, "", block->begin());
    phi->addIncoming(initial, loop.getLoopPreheader());
    return phi;
  };
  BranchInst* guard = removable_guard(loop);
  PHINode* active = carry(guard != nullptr ? remove_guard(*guard, loop) : builder.getTrue());
  for (PHINode& result : loop.getExitBlock()->phis()) {
    PHINode* kept = carry(Constant::getNullValue(result.getType()));
    Value* latest = builder.CreateSelect(active, result.getIncomingValue(0), kept);
    kept->addIncoming(latest, block);
    result.setIncomingValue(0, latest);
  }
  Value* goes_on = builder.CreateAnd(active, builder.CreateFreeze(condition_for(builder, *back_edge, block)));
  active->addIncoming(goes_on, block);
  CallInst* vote = builder.CreateCall(
      block->getModule()->getOrInsertFunction(vote_name, builder.getInt1Ty(), builder.getInt1Ty()), goes_on);
  vote->setDoesNotAccessMemory();
  if (back_edge->getSuccessor(0) != block) back_edge->swapSuccessors();
  back_edge->setCondition(vote);
  for (Instruction& instruction : *block) instruction.dropUBImplyingAttrsAndMetadata();
}

}  // namespace

bool is_vote(const Value* value) {
  const auto* call = dyn_cast<CallInst>(value);
  return call != nullptr && call->getCalledOperand()->getName() == vote_name;
}

void mask_divergent_loops(Function& body) {
  const DominatorTree dominators(body);
  const LoopInfo loops(dominators);
  const Variation variation(body, 1);
  SmallVector<Loop*, 4> chosen = loops.getLoopsInPreorder();
  erase_if(chosen, [&](const Loop* loop) {
    return loop->getNumBlocks() != 1 || !is_harmless(loop->getHeader()) || !variation.diverges(*loop->getHeader());
  });
  for (const Loop* loop : chosen) mask(*loop);
}

}  // namespace gyre
