#include "compiler/separate_merged_indices.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

#include "compiler/scalar_analysis.hpp"

namespace gyre {

using namespace llvm;

bool separate_merged_indices(Function& function) {
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  ScalarAnalysis analysis(function, dominators, loops);
  SCEVExpander expander(analysis.evolution, "");
  expander.disableCanonicalMode();
  bool has_changed = false;
  for (BasicBlock& block : function) {
    const Loop* loop = loops.getLoopFor(&block);
    if (loop == nullptr || !loop->isInnermost() || loop->getHeader() == &block) continue;
    Instruction* branch = dominators.getNode(&block)->getIDom()->getBlock()->getTerminator();
    for (PHINode& phi : block.phis()) {
      if (!analysis.evolution.isSCEVable(phi.getType())) continue;
      const SCEV* value = analysis.evolution.getSCEV(&phi);
      if (isa<SCEVUnknown, SCEVMinMaxExpr>(value) || !expander.isSafeToExpandAt(value, branch)) continue;
      phi.replaceAllUsesWith(expander.expandCodeFor(value, phi.getType(), branch));
      has_changed = true;
    }
  }
  return has_changed;
}

}  // namespace gyre
