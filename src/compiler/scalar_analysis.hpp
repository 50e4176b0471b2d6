#pragma once

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>

namespace gyre {

/// LLVM's scalar evolution, with what it is built on, for use outside a pass manager.
struct ScalarAnalysis {
  ScalarAnalysis(llvm::Function& function, llvm::DominatorTree& dominators, llvm::LoopInfo& loops)
      : no_library(llvm::Triple()),
        library(no_library),
        assumptions(function),
        evolution(function, library, assumptions, dominators, loops) {
    no_library.disableAllFunctions();
  }

  llvm::TargetLibraryInfoImpl no_library;
  llvm::TargetLibraryInfo library;
  llvm::AssumptionCache assumptions;
  llvm::ScalarEvolution evolution;
};

}  // namespace gyre
