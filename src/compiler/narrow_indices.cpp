#include "compiler/narrow_indices.hpp"

#include <llvm/Analysis/LazyValueInfo.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/scalar_analysis.hpp"

namespace gyre {
namespace {

using namespace llvm;

bool is_costly_when_wide(const Instruction& instruction) {
  return (isa<ICmpInst, MinMaxIntrinsic, SIToFPInst, UIToFPInst>(instruction) || instruction.isIntDivRem()) &&
         instruction.getOperand(0)->getType()->isIntegerTy(64);
}

unsigned wide_operands(const Instruction& instruction) { return isa<CastInst>(instruction) ? 1 : 2; }

SmallVector<Instruction*> find_narrowable(Function& function) {
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  ScalarAnalysis analysis(function, dominators, loops);
  LazyValueInfo branches(&analysis.assumptions, &function.getDataLayout());
  SmallVector<Instruction*> found;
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
      found.push_back(&instruction);
    }
  }
  return found;
}

Value* in_32_bits(Instruction& instruction) {
  IRBuilder<> builder(&instruction);
  const auto operand = [&](unsigned index) {
    return builder.CreateTrunc(instruction.getOperand(index), builder.getInt32Ty());
  };
  Value* first = operand(0);
  if (isa<CastInst>(instruction)) return builder.CreateSIToFP(first, instruction.getType());
  if (const auto* comparison = dyn_cast<ICmpInst>(&instruction)) {
    return builder.CreateICmp(comparison->getPredicate(), first, operand(1));
  }
  const auto* extreme = dyn_cast<MinMaxIntrinsic>(&instruction);
  Value* result = extreme != nullptr ? builder.CreateBinaryIntrinsic(extreme->getIntrinsicID(), first, operand(1))
                                     : builder.CreateNAryOp(instruction.getOpcode(), {first, operand(1)});
  return builder.CreateSExt(result, instruction.getType());
}

}  // namespace

void narrow_indices(Function& function) {
  for (Instruction* instruction : find_narrowable(function)) {
    instruction->replaceAllUsesWith(in_32_bits(*instruction));
    instruction->eraseFromParent();
  }
}

}  // namespace gyre
