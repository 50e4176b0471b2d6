#include "compiler/narrow_indices.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LazyValueInfo.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/llvm_passes.hpp"
#include "compiler/scalar_analysis.hpp"

namespace gyre {
namespace {

using namespace llvm;

bool is_costly_when_wide(const Instruction& instruction) {
  return (isa<ICmpInst, MinMaxIntrinsic, SIToFPInst, UIToFPInst>(instruction) || instruction.isIntDivRem()) &&
         instruction.getOperand(0)->getType()->isIntegerTy(64);
}

unsigned wide_operands(const Instruction& instruction) { return isa<CastInst>(instruction) ? 1 : 2; }

SetVector<Instruction*> find_narrowable(Function& function) {
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  ScalarAnalysis analysis(function, dominators, loops);
  LazyValueInfo branches(&analysis.assumptions, &function.getDataLayout());
  SetVector<Instruction*> found;
  for (Instruction& instruction : instructions(function)) {
    if (!is_costly_when_wide(instruction)) continue;
    // Sign extension keeps both orders, but not unsigned values. The one signed quotient that overflows is left out.
    const bool is_unsigned = isa<UIToFPInst>(instruction) || instruction.getOpcode() == Instruction::UDiv ||
                             instruction.getOpcode() == Instruction::URem;
    const ConstantRange allowed(APInt(64, is_unsigned ? 0 : -INT32_MAX, true), APInt(64, INT32_MAX) + 1);
    const auto fits = [&](const Use& operand) {
      return allowed.contains(
          branches.getConstantRangeAtUse(operand, false)
              .intersectWith(analysis.evolution.getSignedRange(analysis.evolution.getSCEV(operand))));
    };
    if (std::all_of(instruction.op_begin(), instruction.op_begin() + wide_operands(instruction), fits)) {
      found.insert(&instruction);
    }
  }
  return found;
}

// The low half of its result depends only on the low halves of its operands.
bool keeps_low_half(const Instruction& instruction) {
  if (!instruction.getType()->isIntegerTy(64)) return false;
  if (instruction.getOpcode() == Instruction::Shl) {
    const auto* amount = dyn_cast<ConstantInt>(instruction.getOperand(1));
    return amount != nullptr && amount->getZExtValue() < 32;
  }
  return isa<PHINode, SelectInst>(instruction) || instruction.isBitwiseLogicOp() ||
         is_contained({Instruction::Add, Instruction::Sub, Instruction::Mul}, instruction.getOpcode());
}

// Adds the arithmetic, loop counters included, of whose result nothing uses the high half.
void add_feeding_arithmetic(Function& function, SetVector<Instruction*>& narrowed) {
  SmallPtrSet<Instruction*, 32> candidates;
  for (Instruction& instruction : instructions(function)) {
    if (keeps_low_half(instruction)) candidates.insert(&instruction);
  }
  const auto uses_low_half = [&](User* user) {
    auto* instruction = cast<Instruction>(user);
    return narrowed.contains(instruction) || candidates.contains(instruction) ||
           (isa<TruncInst>(instruction) && instruction->getType()->getScalarSizeInBits() <= 32);
  };
  SmallVector<Value*> pending(candidates.begin(), candidates.end());
  while (!pending.empty()) {
    auto* instruction = dyn_cast<Instruction>(pending.pop_back_val());
    if (!candidates.contains(instruction) || all_of(instruction->users(), uses_low_half)) continue;
    candidates.erase(instruction);
    append_range(pending, instruction->operands());
  }
  for (Instruction& instruction : instructions(function)) {
    if (candidates.contains(&instruction)) narrowed.insert(&instruction);
  }
}

Value* in_32_bits(Instruction& instruction) {
  IRBuilder<> builder(&instruction);
  const auto operand = [&](unsigned index) {
    return builder.CreateTrunc(instruction.getOperand(index), builder.getInt32Ty());
  };
  if (auto* phi = dyn_cast<PHINode>(&instruction)) {
    PHINode* narrow = builder.CreatePHI(builder.getInt32Ty(), phi->getNumIncomingValues());
    for (const auto [index, from] : enumerate(phi->blocks())) {
      builder.SetInsertPoint(from->getTerminator());
      const int earlier = narrow->getBasicBlockIndex(from);
      narrow->addIncoming(earlier >= 0 ? narrow->getIncomingValue(earlier) : operand(index), from);
    }
    return narrow;
  }
  if (isa<CastInst>(instruction)) return builder.CreateSIToFP(operand(0), instruction.getType());
  const unsigned start = isa<SelectInst>(instruction) ? 1 : 0;
  Value* first = operand(start);
  Value* second = operand(start + 1);
  if (isa<SelectInst>(instruction)) return builder.CreateSelect(instruction.getOperand(0), first, second);
  if (const auto* comparison = dyn_cast<ICmpInst>(&instruction))
    return builder.CreateICmp(comparison->getPredicate(), first, second);
  const auto* extreme = dyn_cast<MinMaxIntrinsic>(&instruction);
  return extreme != nullptr ? builder.CreateBinaryIntrinsic(extreme->getIntrinsicID(), first, second)
                            : builder.CreateNAryOp(instruction.getOpcode(), {first, second});
}

}  // namespace

void narrow_indices(Function& function, Optimiser& optimiser) {
  SetVector<Instruction*> narrowed = find_narrowable(function);
  add_feeding_arithmetic(function, narrowed);
  for (Instruction* instruction : narrowed) {
    Value* result = in_32_bits(*instruction);
    IRBuilder<> builder(instruction->getParent(), isa<PHINode>(instruction)
                                                      ? instruction->getParent()->getFirstInsertionPt()
                                                      : instruction->getIterator());
    instruction->replaceAllUsesWith(builder.CreateSExt(result, instruction->getType()));
    instruction->eraseFromParent();
  }
  if (!narrowed.empty()) optimiser.run(function, "early-cse");  // Cancels each extension against its truncation.
}

}  // namespace gyre
